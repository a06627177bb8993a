"""A monitor's machines, or its tags and their groups, each with its state and a small trend.

A run stores them. What people have done since, and what has failed, is taken from the findings.
"""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Single
from pipelines.findings.book import ASSESSMENTS
from pipelines.findings.conditions import ALERT, DANGER
from pipelines.reports.findings import TONES
from pipelines.reports.journal import DEEDS
from pipelines.reports.pages import Badge, Link, Noted, Sparkline
from pipelines.site.monitor import Monitor

RECENT = 40  # points of a small trend
OK, LEARNING, AT_REST, UNKNOWN = "ok", "learning", "at rest", "not known"
BY_URGENCY = [DANGER, ALERT, UNKNOWN, "repaired", "dismissed", "accepted", LEARNING, AT_REST, OK]


def stored(monitor: Monitor) -> Single:
    return Single(monitor.folder, tables.SUBJECTS)


def named_by(monitor: Monitor, page: str | None) -> str | None:
    """The machine or the tag whose page that is."""
    table = stored(monitor)
    return next(iter(table.where(page=[page]).name), None) if page and table.path.exists() else None


def as_recent(values: Iterable[float]) -> str:
    known = [float(f"{value:.5g}") for value in values if np.isfinite(value)]
    return json.dumps(known[-RECENT:])


def current(monitor: Monitor, findings: pd.DataFrame) -> pd.DataFrame:
    """The most urgent first. `findings` are all of the monitor's, ranked."""
    rows, standing = stored(monitor).read(), findings[findings.state != "closed"]
    faults = findings[findings.scope == ASSESSMENTS].dropna(subset="owner")
    worst = faults.drop_duplicates("owner").set_index("owner")
    said = worst.severity.where(worst.state != "closed", worst.closed_by.map(DEEDS))
    said = rows.owner.map(said[said.isin(BY_URGENCY)]).astype("str")
    # A standing finding outranks a quiet recording, and a person's word outranks an alarm.
    state = rows.state.mask(said.notna() & (rows.state.isin(TONES) != said.isin(TONES)), said)

    blind = standing.subject[standing.category.isin(["quiet_feed", "set_aside"])]
    stale = rows.name.isin(blind) | (monitor.name in set(blind))
    stale |= (findings.ongoing & (findings.category == "failed")).any()
    urgency = state.mask(stale & state.isin([OK, LEARNING]), UNKNOWN).map(BY_URGENCY.index)
    of_groups = rows.name.map(urgency.groupby(rows.group).min())
    urgency = urgency.mask(rows.kind == "group", of_groups).fillna(urgency).astype(int)
    return ranked(rows.assign(state=np.array(BY_URGENCY)[urgency]))


def ranked(rows: pd.DataFrame) -> pd.DataFrame:
    by_name = rows.sort_values("name", key=lambda names: names.str.casefold(), kind="stable")
    return by_name.sort_values("state", key=lambda s: s.map(BY_URGENCY.index), kind="stable")


def badge(state: str) -> Badge:
    return Badge(state, (TONES | {OK: "good"}).get(state, "plain"))


def listed(rows: pd.DataFrame, now: pd.Timestamp | None = None) -> pd.DataFrame:
    """With `now`, it gives the data's age. Where they have a column `monitor`, each names that."""
    return pd.DataFrame(
        {
            "Name": Noted(
                Link(row["name"], row["page"]) if row["page"] else row["name"],
                [row.get("monitor"), row["description"]],
            ),
            "State": badge(row["state"]),
            "Verdict": Noted(row["summary"], [row["judged_at"]]),
            "Trend": Noted(
                Sparkline(json.loads(row["recent"]), (0, 1) * (row["kind"] != "tag")),
                [row["latest"]],
            ),
            "Data until": Noted(row["last"], [now and row["last"] and age(now - row["last"])]),
        }
        for row in tables.records(rows)
    )


def age(passed: pd.Timedelta) -> str:
    from babel.dates import format_timedelta

    return str(format_timedelta(-passed, threshold=2, add_direction=True, locale="en"))
