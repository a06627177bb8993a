"""One tag's readings with their evidence, as the report and `score --report` show them."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from ml_core.evaluation import Evaluation
from pipelines.reports import charts
from pipelines.reports.pages import Badge, Block, Chart, Facts, Table, Text
from pipelines.sensors.overview import thinned
from pipelines.sensors.wording import remedy, sentence

LATEST = pd.Timedelta(days=1)  # over which the present offset is taken
RECENT = pd.Timedelta(days=7)
MOST_SHADED = 200
ONSET_ROWS = 150  # before an alarm's onset, and twice as many after it, at full resolution
Rows = Callable[[pd.Timestamp, pd.Timestamp], pd.DataFrame]
"""One tag's estimates between two times."""


def offsets_now(latest: pd.DataFrame) -> pd.Series:
    """By tag, the median residual in these estimates."""
    medians = (latest.measured - latest.estimate).groupby(latest.tag).median()
    return medians.map(lambda median: float(f"{median:.4g}"))


def calibration(
    tag: str, offset: float | None, alarms: pd.DataFrame, evaluation: Evaluation
) -> dict[str, Any]:
    """A row of the calibration list. Sizes are in the tag's own units."""
    on = alarms[(alarms.tag == tag) & alarms.ongoing]
    scores = evaluation.tables["per_tag"].reindex([tag]).iloc[0]
    if len(on):
        action = remedy(on.kind.iloc[-1])
    elif any(tag in also for also in alarms.also[alarms.ongoing]):
        action = "check: suspect"
    else:
        vouched = pd.notna(scores.vouched_for) and scores.vouched_for
        action = "none" if vouched else "check: not vouched for"
    return {
        "tag": tag,
        "action": action,
        "fault": on.kind.iloc[-1] if len(on) else None,
        "since": on.start.iloc[-1] if len(on) else None,
        "offset_now": offset,
        "smallest_bias_caught": float(f"{scores.smallest_bias_in_units:.3g}"),
    }


def badge(action: str) -> Badge:
    tones = {"none": "good", "recalibrate": "bad", "repair": "bad", "check: suspect": "warn"}
    return Badge(action, tones.get(action, "plain"))


def exhibit(
    state: Mapping[str, Any],
    summary: pd.DataFrame,
    rows: Rows,
    alarms: pd.DataFrame,
    evaluation: Evaluation,
) -> list[Block]:
    """`state` is the tag's row of the calibration list, and `summary` its part of the overview."""
    tag = state["tag"]
    own = alarms[alarms.tag == tag]
    if not summary.measured_min.count() + summary.estimate_min.count():
        return [Text("It has no readings, and is not monitored.")]
    smallest = state["smallest_bias_caught"]
    blocks: list[Block] = [
        Facts(
            {
                "Action": badge(state["action"]),
                "Offset over its last day": state["offset_now"],
                "Smallest bias caught within a day": "none" if pd.isna(smallest) else smallest,
                "Readings": int(summary["count"].sum()),
            }
        ),
        *(Text(sentence(alarm)) for alarm in own[own.ongoing].itertuples()),
        *_charts(summary, own),
    ]
    if len(own):
        blocks += _onset(own.iloc[-1], summary, rows)
        listed = own[::-1].filter(["kind", "start", "end", "size", "also", "ongoing", "file"])
        blocks.append(Table(listed.rename(columns=str.capitalize), "Alarms"))
    leans = evaluation.tables.get("leans_on")
    if leans is not None and tag in leans.index:
        caption = "What its estimate leans on: how far it moves with each, in standard deviations"
        blocks.append(Table(leans.loc[[tag]].round(2).rename(columns=str.capitalize), caption))
    return blocks


def _onset(alarm: pd.Series, summary: pd.DataFrame, rows: Rows) -> list[Chart]:
    """For an alarm that is on or lately was, where the chart of all would not show its start."""
    count, last = summary["count"].sum(), summary.time.iloc[-1]
    if count < 12 * ONSET_ROWS or (not alarm.ongoing and alarm.end < last - RECENT):
        return []
    reach = ONSET_ROWS * summary.time.diff().median() / summary["count"].max()
    if (onset := rows(alarm.start - reach, alarm.start + 2 * reach)).empty:
        return []
    shaded = pd.DataFrame({"start": [alarm.start], "end": [min(alarm.end, onset.time.iloc[-1])]})
    return _charts(thinned(onset, 1), shaded, "Its latest alarm's onset")[:1]


def _charts(
    summary: pd.DataFrame, alarms: pd.DataFrame, caption: str = "Measured against estimated"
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
        return [charts.chart(readings, "", "reading", f"{caption}.", shaded)]
    note = " Alarms are shaded." * bool(shaded)
    return [
        charts.chart(readings, "", "reading", f"{caption}.{note}", shaded),
        charts.chart(residual, "", "residual", "The residual: measured less estimated.", shaded),
    ]
