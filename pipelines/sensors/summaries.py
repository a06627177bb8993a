"""How each tag and each group of tags stands, as rows of `tables.SUBJECTS`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from data_contracts import tables
from ml_core.evaluation import Evaluation
from pipelines.findings.conditions import INFO
from pipelines.reports import subjects
from pipelines.reports.pages import page_name
from pipelines.sensors import calibration
from pipelines.sensors.alarm_table import alarm_of
from pipelines.sensors.conditions import severity_of
from pipelines.sensors.legend import Legend

DAYS = 30  # of a group's small trend


def details(listed: pd.DataFrame, evaluation: Evaluation) -> dict[str, dict[str, Any]]:
    """By tag, what its page says: its row of the calibration list, and its place in the model."""
    types = evaluation.tables.get("types", pd.DataFrame())
    known = types.reindex(listed.tag, columns=["twins", "stops_with"]).set_axis(listed.index)
    leans: dict[str, dict[str, float]] = {}
    for row in evaluation.tables.get("leans_on", pd.DataFrame()).itertuples():
        leans.setdefault(row.Index, {})[row.tag] = round(row.weight, 2)
    rows = tables.records(listed.drop(columns="since").join(known))
    return {row["tag"]: row | {"leans_on": leans.get(row["tag"], {})} for row in rows}


def of_tags(
    details: Mapping[str, Mapping[str, Any]],
    overview: pd.DataFrame,
    latest: pd.DataFrame,
    alarms: pd.DataFrame,
    legend: Legend,
) -> Iterator[dict[str, Any]]:
    """`latest` are the last day's estimates."""
    standing = {
        part.tag: row
        for row in alarms[alarms.ongoing].itertuples()
        for part in alarm_of(row).parts
        if part.ongoing and severity_of(row) != INFO
    }
    read = latest.dropna(subset="measured").drop_duplicates("tag", keep="last")
    last = {row["tag"]: row for row in tables.records(read)}
    middles = (overview.measured_min + overview.measured_max).to_numpy() / 2
    places = overview.groupby("tag", observed=True).indices
    rest = "Other tags" if legend.settings.groups else "All tags"
    for tag, own in details.items():
        alarm, seen = standing.get(tag), last.get(tag)
        quiet = subjects.AT_REST if seen and seen["status"] == "stopped" else subjects.OK
        yield {
            "name": tag,
            "kind": "tag",
            "page": page_name("tag", tag),
            "description": own["description"],
            "group": legend.group_of([tag]) or rest,
            "state": severity_of(alarm) if alarm else quiet if seen else subjects.UNKNOWN,
            "owner": legend.monitor.name if alarm and pd.isna(alarm.tag) else tag,
            "summary": None if own["action"] == calibration.NONE else own["action"],
            "last": seen and seen["time"],
            "latest": seen and f"{seen['measured']:.6g} {own['unit'] or ''}".strip(),
            "recent": subjects.as_recent(middles[places[tag]][-subjects.RECENT :]),
            "details": json.dumps(own),
        }


def of_groups(tags: pd.DataFrame, alarms: pd.DataFrame, monitor: str) -> Iterator[dict[str, Any]]:
    """`tags` are the rows of `of_tags`. The trend is how many had an alarm on each day."""
    days = pd.date_range(end=tags["last"].max(), periods=DAYS) if tags["last"].count() else []
    alarms = alarms[~alarms.kind.isin(["spike", "ageing"])].explode("tags")
    alarmed = [
        alarms.tags[(alarms.start <= day) & (alarms.end > day - pd.Timedelta(days=1))]
        for day in days
    ]
    for group, own in tags.groupby("group"):
        count = np.isin(own.state, subjects.BY_URGENCY[:2]).sum()
        yield {
            "name": group,
            "kind": "group",
            "page": f"tags.html?{urlencode({'group': group})}",
            "state": subjects.OK,  # `subjects.current` gives it that of its worst tag
            "owner": f"{monitor} {group}",
            "summary": f"{count or 'none'} of {len(own):,} tags in alarm",
            "last": own["last"].max(),
            "latest": f"tags in alarm, {DAYS} days",
            "recent": subjects.as_recent(own.name.isin(on).sum() for on in alarmed),
        }
