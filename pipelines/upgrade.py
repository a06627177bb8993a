"""Brings a monitor that an earlier release wrote to the present formats, before its first use."""

from functools import partial
from typing import Any

import pandas as pd

from data_contracts import parquet, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake import migration
from data_contracts.lake.history import History
from data_contracts.lake.migration import Released, replace_all
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.stored import Partitioned
from pipelines.findings import book
from pipelines.findings.conditions import ALERT, INFO
from pipelines.findings.life import EVIDENCE
from pipelines.notices.memory import CLOSED, UNRATED, Memory
from pipelines.sensors.migration import migrate_assessments
from pipelines.site.monitor import Monitor
from pipelines.site.routes import webhook_key
from pipelines.vibration import data
from pipelines.vibration.assessor import UNJUDGED
from pipelines.vibration.states import UNDATED

SCOPES = {"quiet_feed": book.INBOX, "set_aside": book.INBOX, "model": book.MODEL}


def ensure(monitor: Monitor) -> None:
    if not migration.is_current(monitor.folder):
        with monitor.lock("upgrade"):
            migration.migrate(monitor.folder, partial(_convert, monitor))


def _convert(monitor: Monitor, released: Released) -> None:
    settings: Any = monitor.settings
    if released("catalogue"):
        _verdicts(monitor, released)
    if released("exports"):
        History(monitor.folder).update(
            getattr(settings, "interval", None), getattr(settings, "find_markers", True)
        )
        migrate_assessments(monitor, released)
    if findings := released("findings"):
        notified = released("notified")
        sent = parquet.read_table(notified) if notified else None
        _findings(monitor, parquet.read_table(findings), sent)


def _verdicts(monitor: Monitor, released: Released) -> None:
    """They stand as they were given. The next run works out the machines' states from them."""
    catalogue = RecordingStore(monitor.folder).catalogue()
    if not (path := released("assessments")):
        return
    old, source = parquet.read_table(path), ["file", "channel", "content_hash", "recorded_at"]
    known = catalogue[catalogue.label.isna()].assign(key=data.keys_of)
    known = known[[*source, "recording", "time", "arrived_at", "key"]]
    rows = old.drop(columns="key").drop_duplicates(source).merge(known, on=source)
    rows = rows.assign(proven=0, known=False, assessed_at=tables.now(), **UNJUDGED)
    # Stretches that are over were never findings, and do not become ones now.
    replace_all(Partitioned(monitor.folder, tables.VERDICTS), rows.assign(judged_again=True))


def _findings(monitor: Monitor, old: pd.DataFrame, sent: pd.DataFrame | None) -> None:
    """Each keeps the id of the notice that was sent for it."""
    now, rows, told = tables.now(), [], dict[str, str]()
    notices = tables.records(sent) if sent is not None else []
    for row in tables.records(old[old.category != "failed"]):
        start, ended = row["start"], row["category"] == "ended"
        posted = [
            notice
            for notice in notices
            if notice["identity"] == row["identity"]
            and not (start and (notice["start"] > row["end"] or notice["end"] < start))
        ]
        first = posted[0]["start"] if posted else start
        notice_id = fingerprint(monitor.name, row["identity"], first or pd.NaT)
        row |= _identified(monitor, row)
        told |= {notice_id: CLOSED if ended else UNRATED} if posted else {}
        severity = INFO if row["category"] == "model" or row["subject"] == "recorded_at" else ALERT
        rows.append(
            row
            | {
                "id": notice_id,
                "scope": SCOPES.get(row["category"], book.ASSESSMENTS),
                "severity": severity,
                "state": "closed" if ended else "open",
                "start": start or now,
                "end": None if row["category"] in SCOPES else row["end"] or now,
                "action": "",
                "page": row["page"] or None,
                "opened_at": now,
                "closed_at": now if ended else None,
                "closed_by": EVIDENCE if ended else None,
                "ongoing": not ended,
                "entries": 0,
            }
        )
    table = tables.FINDINGS.of(rows).sort_values("start", kind="stable")
    # A machine that had a finding for each of its verdicts now has one.
    again = table.ongoing & table.duplicated(["scope", "identity", "ongoing"])
    replace_all(Partitioned(monitor.folder, tables.FINDINGS), table[~again])
    if told:
        Memory(told={monitor.name: told}).save(monitor.root, webhook_key(monitor.name))


def _identified(monitor: Monitor, row: dict[str, Any]) -> dict[str, Any]:
    """What the finding is about, in today's terms."""
    if row["category"] in ("machine_fault", "unknown_condition"):
        if row["start"]:
            return {"identity": f"machine {row['subject']}", "owner": row["subject"]}
        machine = row["subject"].removesuffix(row["file"]).removesuffix(": ")
        identity = UNDATED + machine if machine else f"file {row['file']}"
        return {"identity": identity, "owner": machine or monitor.name}
    if row["identity"].startswith("alarm "):
        category = "process_change" if row["identity"] == "alarm " else "sensor_fault"
        return {"category": category, "owner": row["subject"]}
    return {"identity": "challenger"} if row["identity"].startswith("challenger ") else {}
