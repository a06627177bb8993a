"""A machine's course over time, with a line for each of its points."""

from collections.abc import Sequence

import pandas as pd

from ml_core.vibration.condition.state import ALERT, DANGER
from ml_core.vibration.train import Train
from pipelines.reports import charts
from pipelines.reports.pages import Chart

MARKED = {ALERT: "#e09000", DANGER: charts.RED}
LINES = (charts.BLUE, *charts.MARKS[1:-1])
CHARTS = {
    "health_index": ("health index", "The worst symptom. Higher is worse, and 1 is its threshold."),
    "rise_db": ("dB", "The overall level against the baseline."),
    "velocity_rms_mm_s": ("mm/s", "The velocity RMS."),
}


def of_machine(rows: pd.DataFrame, train: Train) -> list[Chart]:
    """`rows` are its assessments, in order of `time`."""
    zones, found = train.zones_mm_s or [], []
    levels = {"health_index": [1.0], "rise_db": [0.0], "velocity_rms_mm_s": zones}
    for column, (unit, caption) in CHARTS.items():
        known = rows[rows.grade.notna()].dropna(subset=["time", column])
        if len(known) > 1:
            zoned = bool(zones) and column == "velocity_rms_mm_s"
            caption += " The dashed lines are where zones B, C and D of ISO 20816-3 begin." * zoned
            found.append(
                charts.chart(_traces(known, column), "", unit, caption, _rules(levels[column]))
            )
    return found


def _traces(rows: pd.DataFrame, column: str) -> list[charts.Part]:
    times, values = rows.time.dt.tz_convert(None).to_numpy(), rows[column].to_numpy()
    sensors = (rows.point.fillna("") + " " + rows.own_channel).str.strip()
    traces = [
        charts.line(times[own], values[own], str(name) or "running", LINES[number % len(LINES)])
        | {"connectgaps": True}
        for number, (name, own) in enumerate(rows.groupby(sensors).indices.items())
    ]
    for state, own in rows.groupby("state").indices.items():
        if colour := MARKED.get(str(state)):
            own = own[:: -(-len(own) // charts.BUCKETS)]
            marks = {"mode": "markers", "marker": {"color": colour, "size": 6}}
            traces.append(charts.line(times[own], values[own], str(state), colour) | marks)
    return traces


def _rules(levels: Sequence[float]) -> list[charts.Part]:
    style = {"color": charts.GREY, "dash": "dash", "width": 1}
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": style}
    return [across | {"y0": level, "y1": level} for level in levels]
