"""What a monitor's alarms mean for its findings."""

from typing import Any

import pandas as pd

from ml_core.sensors.detection.episodes import EITHER, EQUIPMENT, SENSOR
from pipelines.findings.conditions import ALERT, DANGER, INFO, Condition
from pipelines.reports.pages import page_name
from pipelines.sensors import wording
from pipelines.sensors.alarm_table import alarm_of
from pipelines.sensors.legend import Legend

DANGER_SD = 3  # standard deviations of the tag: a reading so far off says nothing of the plant
ALARM = "alarm "  # with which the identity of an alarm's finding begins
SAME_ONSET = pd.Timedelta(hours=6)
CATEGORIES = {SENSOR: "sensor_fault", EITHER: "sensor_or_equipment", EQUIPMENT: "equipment_warning"}


def condition_of(row: Any, legend: Legend, joint: pd.DataFrame) -> Condition:
    """`row` is one of `tables.ALARMS`. `joint` are the findings so far that are on several tags."""
    alarm, monitor = alarm_of(row), legend.monitor.name
    category = "process_change" if alarm.kind in wording.OF_THE_PLANT else CATEGORIES[alarm.cause]
    identity = ALARM + (alarm.tag or f"{alarm.kind} at {alarm.start.isoformat()}")
    if not alarm.tag:  # late rows can move an onset a little, and it is still the same finding
        alike = joint[(joint.category == "process_change") == (category == "process_change")]
        apart = (alike.start - alarm.start).abs()
        if identity not in set(joint.identity) and apart.min() <= SAME_ONSET:
            identity = alike.identity[apart.idxmin()]
    return Condition(
        category,
        identity,
        alarm.tag or legend.group_of(alarm.tags) or monitor,
        wording.sentence(alarm, legend),
        wording.action(alarm, monitor),
        severity_of(row),
        alarm.start,
        alarm.end,
        alarm.ongoing,
        -alarm.start.timestamp(),  # the longest standing first
        page_name("tag", alarm.tags[0]) if alarm.tags else "index.html",
        owner=alarm.tag or monitor,
        file=None if pd.isna(row.file) else row.file,
    )


def severity_of(row: Any) -> str:
    severe = abs(row.size_sd) >= DANGER_SD or (row.kind == "limit" and row.cause != SENSOR)
    return INFO if row.kind in ("spike", "ageing") else DANGER if severe else ALERT


def of_alarms(findings: pd.DataFrame) -> pd.DataFrame:
    return findings[findings.identity.str.startswith(ALARM)]
