"""One tag's readings with their evidence, as the report and `score --report` show them."""

from typing import Any

import numpy as np
import pandas as pd

from ml_core.evaluation import Evaluation
from pipelines.reports import charts
from pipelines.reports.pages import Badge, Block, Chart, Facts, Table, Text

LATEST = pd.Timedelta(days=1)  # over which the present offset is taken
MOST_SHADED = 200
FAULTS = {
    "bias": "reading {size:.3g} too {side}",
    "drift": "drifting, to {size:.3g} too {side},",
    "stuck": "stuck at one value",
    "noise": "noisy, by {size:.3g},",
    "spike": "far off for a moment",
    "dropout": "silent",
    "process": "running in a new way, which no one sensor explains,",
}


def sentence(alarm: Any) -> str:
    size = 0 if pd.isna(alarm.size) else alarm.size
    what = FAULTS[alarm.kind].format(size=abs(size), side="high" if size > 0 else "low")
    start, end = f"{alarm.start:%Y-%m-%d %H:%M}", f"{alarm.end:%Y-%m-%d %H:%M}"
    if alarm.ongoing:
        state = f"has been {what} since {start}"
    else:
        state = f"was {what} " + (f"at {end}" if start == end else f"from {start} to {end}")
    also = f" It may instead be {' or '.join(alarm.also)}." if len(alarm.also) else ""
    return f"The {'process' if pd.isna(alarm.tag) else 'sensor'} {state}.{also}"


def by_tag(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The estimates' table has every tag at every time, in one order."""
    count = int(table.time.searchsorted(table.time.iloc[0], "right"))
    return {tag: table.iloc[n::count] for n, tag in enumerate(table.tag[:count])}


def condition(
    tag: str, rows: pd.DataFrame, alarms: pd.DataFrame, evaluation: Evaluation
) -> dict[str, Any]:
    """A row of the calibration list. Sizes are in the tag's own units."""
    on = alarms[(alarms.tag == tag) & alarms.ongoing]
    scores = evaluation.tables["per_tag"].reindex([tag]).iloc[0]
    latest = rows.iloc[rows.time.searchsorted(rows.time.iloc[-1] - LATEST) :]
    if len(on):
        action = "recalibrate" if on.kind.iloc[-1] in ("bias", "drift") else "repair"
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
        "offset_now": _median(latest.measured - latest.estimate),
        "smallest_bias_caught": float(f"{scores.smallest_bias_in_units:.3g}"),
    }


def badge(action: str) -> Badge:
    tones = {"none": "good", "recalibrate": "bad", "repair": "bad", "check: suspect": "warn"}
    return Badge(action, tones.get(action, "plain"))


def exhibit(
    tag: str, rows: pd.DataFrame, alarms: pd.DataFrame, evaluation: Evaluation
) -> list[Block]:
    state, own = condition(tag, rows, alarms, evaluation), alarms[alarms.tag == tag]
    if not rows.measured.count() + rows.estimate.count():
        return [Text("It has no readings, and is not monitored.")]
    smallest = state["smallest_bias_caught"]
    blocks: list[Block] = [
        Facts(
            {
                "Action": badge(state["action"]),
                "Offset over its last day": state["offset_now"],
                "Smallest bias caught within a day": "none" if pd.isna(smallest) else smallest,
                "Readings": int(rows.measured.count()),
            }
        ),
        *(Text(sentence(alarm)) for alarm in own[own.ongoing].itertuples()),
        *_charts(rows, own),
    ]
    if len(own):
        last = own.iloc[-1]
        reach = 150 * (rows.time.iloc[-1] - rows.time.iloc[0]) / len(rows)
        onset = rows[rows.time.between(last.start - reach, last.start + 2 * reach)]
        if len(onset) < len(rows) / 4:
            end = min(last.end, onset.time.iloc[-1])
            blocks.append(
                _charts(onset, own.tail(1).assign(end=end), "Its latest alarm's onset")[0]
            )
        listed = own[::-1].filter(["kind", "start", "end", "size", "also", "ongoing", "file"])
        blocks.append(Table(listed.rename(columns=str.capitalize), "Alarms"))
    leans = evaluation.tables.get("leans_on")
    if leans is not None and tag in leans.index:
        caption = "What its estimate leans on: how far it moves with each, in standard deviations"
        blocks.append(Table(leans.loc[[tag]].round(2).rename(columns=str.capitalize), caption))
    return blocks


def _charts(
    rows: pd.DataFrame, alarms: pd.DataFrame, caption: str = "Measured against estimated"
) -> list[Chart]:
    times = rows.time.dt.tz_convert(None).to_numpy()
    measured, estimate, low, high = rows[["measured", "estimate", "low", "high"]].to_numpy().T
    shaded = [
        charts.span(alarm.start.to_datetime64(), alarm.end.to_datetime64())
        for alarm in alarms.tail(MOST_SHADED).itertuples()
    ]
    readings = [
        charts.band(times, low, high, "95% interval"),
        charts.line(times, estimate, "estimate", charts.BLUE),
        charts.line(times, measured, "measured", charts.INK),
    ]
    residual = [
        charts.band(times, low - estimate, high - estimate, "95% interval"),
        charts.line(times, measured - estimate, "residual", charts.INK),
    ]
    if not np.isfinite(measured - estimate).any():
        return [charts.chart(readings, "", "reading", f"{caption}.", shaded)]
    note = " Alarms are shaded." * bool(shaded)
    return [
        charts.chart(readings, "", "reading", f"{caption}.{note}", shaded),
        charts.chart(residual, "", "residual", "The residual: measured less estimated.", shaded),
    ]


def _median(values: pd.Series) -> float:
    return float(f"{values.median():.4g}") if values.count() else np.nan
