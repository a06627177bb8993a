"""Findings as a page lists them."""

from collections.abc import Callable

import pandas as pd

from data_contracts import tables
from pipelines.findings.conditions import CATEGORIES, Finding
from pipelines.reports.pages import Badge, Link, Noted, Notice
from pipelines.site import addresses
from pipelines.site.monitor import Monitor

TONES = {"danger": "bad", "alert": "warn", "info": "plain"}
ENDINGS = {
    "evidence": "It has ended.",
    "dismiss": "It was dismissed.",
    "repaired": "It was repaired.",
    "accept": "It was accepted as the new baseline.",
}


def badge(finding: Finding) -> Noted:
    state = finding["state"]
    tone = "plain" if state == "closed" else TONES[finding["severity"]]
    note = finding["severity"] + f", {state}" * (state != "open")
    return Noted(Badge(CATEGORIES[finding["category"]], tone), [note])


def advice(finding: Finding) -> str:
    return str(ENDINGS[finding["closed_by"]] if finding["state"] == "closed" else finding["action"])


def in_the_app(finding: Finding) -> str:
    return f"/findings/{finding['id']}"


def for_outside(findings: pd.DataFrame, monitor: Monitor) -> pd.DataFrame:
    """With what a notice or a table must say beside them: whose they are, and each one's `link`."""
    app, simulated = addresses.of(monitor).app, monitor.settings.simulated
    links = [app + in_the_app({"id": id}) for id in findings.id]
    return findings.assign(monitor=monitor.name, simulated=simulated, link=links)


def listed(
    findings: pd.DataFrame,
    zone: str,
    address: Callable[[Finding], str | None] = lambda finding: finding["page"],
) -> pd.DataFrame:
    """Where they have a column `monitor`, each names that."""
    rows = []
    for row in tables.records(findings):
        subject = Link(row["subject"], to) if (to := address(row)) else row["subject"]
        since = f"{row['start'].tz_convert(zone):%Y-%m-%d}"
        rows.append(
            {
                "": badge(row),
                "What": Noted(subject, [row.get("monitor")]),
                "Why": Noted(row["sentence"], [advice(row)]),
                "Since": Noted(since, [f"id\N{NO-BREAK SPACE}{row['id']}"]),
            }
        )
    return pd.DataFrame(rows)


def failures(monitor: str, findings: pd.DataFrame) -> list[Notice]:
    """For each of a monitor's pages, which all grow old while a step fails."""
    failed = findings[(findings.category == "failed") & findings.ongoing]
    return [Notice(f"{monitor} is not up to date. {sentence}") for sentence in failed.sentence]
