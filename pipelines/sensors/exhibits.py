"""One tag's readings with their evidence, as the report and `score --report` show them."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from ml_core.evaluation import Evaluation
from pipelines.reports import charts
from pipelines.reports.pages import Block, Chart, Facts, Table, Text
from pipelines.sensors.alarm_table import alarm_of, naming
from pipelines.sensors.calibration import badge
from pipelines.sensors.legend import Legend
from pipelines.sensors.overview import thinned
from pipelines.sensors.wording import sentence

RECENT = pd.Timedelta(days=7)
MOST_SHADED = 200
ONSET_ROWS = 150  # before an alarm's onset, and twice as many after it, at full resolution
Rows = Callable[[pd.Timestamp, pd.Timestamp], pd.DataFrame]
"""One tag's estimates between two times."""


def exhibit(
    state: Mapping[str, Any],
    summary: pd.DataFrame,
    rows: Rows,
    alarms: pd.DataFrame,
    evaluation: Evaluation,
    legend: Legend,
) -> list[Block]:
    """`state` is the tag's row of the calibration list, and `summary` its part of the overview."""
    tag = state["tag"]
    own, unit = naming(alarms, tag), legend.unit(tag)
    if not summary.measured_min.count() + summary.estimate_min.count():
        return [Text("It has no readings, and is not monitored.")]
    offset, smallest = (
        "none" if pd.isna(size) else legend.amount(tag, size)
        for size in (state["offset_now"], state["smallest_bias_caught"])
    )
    known = evaluation.tables.get("types", pd.DataFrame()).reindex([tag]).iloc[0]
    facts = {
        "Action": badge(state["action"]),
        "Description": legend.of(tag).description,
        "Type": state["type"],
        "Measures the same as": known.get("twins") or None,
        "Its standstill shows in": known.get("stops_with") or None,
        "Offset now": offset,
        "Smallest bias caught within a day": smallest,
        "Readings": int(summary["count"].sum()),
    }
    blocks: list[Block] = [
        Facts({name: fact for name, fact in facts.items() if not pd.isna(fact)}),
        *(Text(sentence(alarm_of(row), legend)) for row in own[own.ongoing].itertuples()),
        *_charts(summary, own, unit),
    ]
    if len(own):
        blocks += _onset(own.iloc[-1], summary, rows, unit)
        shown = ["kind", "cause", "start", "end", "size", "unit", "also", "ongoing", "file"]
        listed = own[::-1].assign(unit=unit or "", also=own.also.map(", ".join))[shown]
        blocks.append(Table(listed.rename(columns=str.capitalize), "Alarms"))
    leans = evaluation.tables.get("leans_on")
    if leans is not None and tag in leans.index:
        caption = "What its estimate leans on: how far it moves with each, in standard deviations"
        blocks.append(Table(leans.loc[[tag]].round(2).rename(columns=str.capitalize), caption))
    return blocks


def _onset(alarm: pd.Series, summary: pd.DataFrame, rows: Rows, unit: str | None) -> list[Chart]:
    """For an alarm that is on or lately was, where the chart of all would not show its start."""
    count, last = summary["count"].sum(), summary.time.iloc[-1]
    if count < 12 * ONSET_ROWS or (not alarm.ongoing and alarm.end < last - RECENT):
        return []
    reach = ONSET_ROWS * summary.time.diff().median() / summary["count"].max()
    if (onset := rows(alarm.start - reach, alarm.start + 2 * reach)).empty:
        return []
    shaded = pd.DataFrame({"start": [alarm.start], "end": [min(alarm.end, onset.time.iloc[-1])]})
    return _charts(thinned(onset, 1), shaded, unit, "Its latest alarm's onset")[:1]


def _charts(
    summary: pd.DataFrame,
    alarms: pd.DataFrame,
    unit: str | None,
    caption: str = "Measured against estimated",
) -> list[Chart]:
    times = summary.time.dt.tz_convert(None).to_numpy()
    low, high, margin = summary[["interval_min", "interval_max", "margin_max"]].to_numpy().T

    def line(name: str, colour: str) -> charts.Part:
        extremes = summary[[f"{name}_min", f"{name}_max"]].to_numpy()
        if summary["count"].max() <= 1:
            return charts.line(times, extremes[:, 0], name, colour)
        return charts.line(times.repeat(2), extremes.ravel(), name, colour, len(times))

    shaded = [
        charts.span(alarm.start.to_datetime64(), alarm.end.to_datetime64())
        for alarm in alarms.tail(MOST_SHADED).itertuples()
    ]
    readings = [
        charts.band(times, low, high, "95% interval"),
        line("estimate", charts.BLUE),
        line("measured", charts.INK),
    ]
    residual = [charts.band(times, -margin, margin, "95% interval"), line("residual", charts.INK)]
    if not summary.residual_min.count():
        return [charts.chart(readings, "", unit or "reading", f"{caption}.", shaded)]
    note = " Alarms are shaded." * bool(shaded)
    return [
        charts.chart(readings, "", unit or "reading", f"{caption}.{note}", shaded),
        charts.chart(
            residual, "", unit or "residual", "The residual: measured less estimated.", shaded
        ),
    ]
