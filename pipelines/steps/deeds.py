"""What people do to findings and to the lake. Each deed goes into the journal."""

from collections.abc import Iterable

import pandas as pd

from data_contracts import tables
from data_contracts.errors import listing, suggestion
from data_contracts.lake.forgetting import Selection
from data_contracts.lake.spelling import spellings
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE
from pipelines.errors import SiteError
from pipelines.findings.book import ASSESSMENTS, Findings
from pipelines.findings.conditions import Finding
from pipelines.roles import Assessor, Inbox
from pipelines.site.monitor import Monitor
from pipelines.steps.announcing import announce

SHORTEST_ID = 4


def located(monitors: Iterable[Monitor], typed: str) -> tuple[Monitor, Finding]:
    """The finding whose id is, or starts with, what was typed."""
    start = typed.strip().lower()
    found = [
        (monitor, finding)
        for monitor in monitors
        if len(start) >= SHORTEST_ID
        for finding in tables.records(
            Findings(monitor).read().loc[lambda rows: rows.id.str.startswith(start)]
        )
    ]
    if len(found) > 1:
        raise SiteError(f'"{typed}" could be {listing(f["id"] for _, f in found)}.')
    if not found:
        raise SiteError(f'No finding has the id "{typed}". To list them: plantwatch findings --all')
    return found[0]


def judge(
    monitor: Monitor, finding: Finding, deed: str, who: str, note: str | None, label: str | None
) -> None:
    """`deed` is `ack`, `dismiss` or `confirm`."""
    if deed == "ack" and finding["state"] == "closed":
        raise SiteError(f"The finding {finding['id']} is closed already.")
    if label := " ".join((label or "").split()) or None:
        if not finding["recording"]:
            raise SiteError("Only a finding on a machine's recordings takes a label.")
        if label.lower() in (UNKNOWN, UNUSABLE):
            raise SiteError(f'"{label}" is a verdict and cannot be a label.')
    entry = {"note": note, "label": label, "recording": label and finding["recording"]}
    entry["since"] = finding["end"] if deed == "dismiss" else None
    Findings(monitor).record(deed, who, lambda each: each["id"] == finding["id"], **entry)
    announce(monitor, finding["subject"])


def repaired(
    monitor: Monitor, subject: str, at: pd.Timestamp | None, who: str, note: str | None
) -> list[str]:
    """Returns the ids of the findings that it closes."""
    if at and at > tables.now() + pd.Timedelta(days=1):
        raise SiteError(
            f"{at:%Y-%m-%d %H:%M} UTC is in the future. Record a repair once it is done."
        )
    with monitor.lock("judging"):
        latest = Assessor.of(monitor).latest()
        subject = (
            subject if subject in latest else spellings(latest).get(subject.casefold(), subject)
        )
        if subject not in latest:
            raise SiteError(
                f'"{subject}" is no machine or tag of {monitor.name}. {suggestion(subject, latest)}'
            )

        def concerns(finding: Finding) -> bool:
            return stands_on(finding, subject) and not (at and finding["start"] > at)

        entry = {"subject": subject, "since": at or latest[subject], "note": note}
        closed = Findings(monitor).record("repaired", who, concerns, **entry)
    announce(monitor, subject)
    return closed


def stands_on(finding: Finding, subject: str) -> bool:
    return bool(
        finding["scope"] == ASSESSMENTS and finding["ongoing"] and finding["owner"] == subject
    )


def forget(
    monitor: Monitor, selection: Selection, dry_run: bool, who: str, note: str | None
) -> pd.DataFrame:
    if not (selection.files or selection.machine or selection.has_period):
        raise SiteError("Say what to forget: files, a machine or a period.")
    inbox = Inbox.of(monitor)
    with monitor.lock("judging"):
        going = inbox.forget(selection, True)
        if len(going) and not dry_run:
            period = f", {selection.start or 'the start'} to {selection.end or 'the end'}"
            what = listing(going.file.unique()) + period * selection.has_period
            Findings(monitor).record("forget", who, lambda _: False, subject=what, note=note)
            inbox.forget(selection, False)
    return going.reset_index(drop=True)
