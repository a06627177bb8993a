"""An alarm in words, for the terminal, a finding and a page."""

from typing import Any

import pandas as pd

from pipelines.findings.conditions import ALERT, DANGER, INFO, Condition
from pipelines.reports.pages import page_name

DANGER_SD = 3  # standard deviations of the tag: a reading so far off says nothing of the plant
FAULTS = {
    "bias": "{size:.3g} {side} its estimate",
    "drift": "drifting, to {size:.3g} {side} its estimate,",
    "stuck": "stuck at one value",
    "noise": "noisy, with a standard deviation of {size:.3g},",
    "spike": "far from its estimate for a moment",
    "dropout": "without readings",
    "process": "running in a new way, which no one sensor explains,",
}


def sentence(alarm: Any) -> str:
    size = 0 if pd.isna(alarm.size) else alarm.size
    what = FAULTS[alarm.kind].format(size=abs(size), side="above" if size > 0 else "below")
    start, end = f"{alarm.start:%Y-%m-%d %H:%M}", f"{alarm.end:%Y-%m-%d %H:%M}"
    if alarm.ongoing:
        state = f"has been {what} since {start}"
    else:
        state = f"was {what} " + (f"at {end}" if start == end else f"from {start} to {end}")
    also = f" It may instead be {' or '.join(alarm.also)}." if len(alarm.also) else ""
    return f"{'The process' if pd.isna(alarm.tag) else alarm.tag} {state} UTC.{also}"


def describe(alarm: Any) -> str:
    return f"{alarm.kind}: {sentence(alarm)}"


def remedy(kind: str) -> str:
    return "recalibrate" if kind in ("bias", "drift") else "repair"


def condition_of(alarm: Any, monitor: str) -> Condition:
    """`alarm` is a row of `tables.ALARMS`."""
    process = pd.isna(alarm.tag)
    if process:
        action = (
            f"Check the plant. If this is the new normal: plantwatch accept {monitor} --note WHY"
        )
    else:
        action = f"Check the sensor, and {remedy(alarm.kind)} it if it is wrong."
    return Condition(
        "process_change" if process else "sensor_fault",
        f"alarm {'' if process else alarm.tag}",
        subject := monitor if process else alarm.tag,
        sentence(alarm),
        action,
        INFO if alarm.kind == "spike" else DANGER if abs(alarm.size_sd) >= DANGER_SD else ALERT,
        alarm.start,
        alarm.end,
        bool(alarm.ongoing),
        -alarm.start.timestamp(),  # the longest standing first
        "index.html" if process else page_name("tag", alarm.tag),
        owner=subject,
        file=None if pd.isna(alarm.file) else alarm.file,
    )
