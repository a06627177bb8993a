"""The calibration list: a row per tag, with what to do about it."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ml_core.evaluation import Evaluation
from ml_core.sensors.tags import ANGLE, MEASUREMENT
from pipelines.reports.pages import Badge
from pipelines.sensors import wording
from pipelines.sensors.alarm_table import alarm_of
from pipelines.sensors.legend import Legend

LATEST = pd.Timedelta(days=1)  # over which the present offset is taken
SUSPECT, UNVOUCHED, NONE = "check: suspect", "check: not vouched for", "none"
TONES = {
    wording.INSPECT: "bad",
    wording.COMPARE: "bad",
    wording.RECALIBRATE: "bad",
    wording.REPAIR: "bad",
    SUSPECT: "warn",
    UNVOUCHED: "plain",
    NONE: "good",
}


def listed(
    tags: Iterable[str],
    latest: pd.DataFrame,
    alarms: pd.DataFrame,
    evaluation: Evaluation,
    legend: Legend,
) -> pd.DataFrame:
    """The most urgent first. `latest` are the last day's estimates. Sizes are in `unit`."""
    standing = [alarm_of(row) for row in alarms[alarms.ongoing].itertuples()]
    standing.sort(key=lambda alarm: alarm.kind != "ageing")
    on = {part.tag: alarm for alarm in standing for part in alarm.parts if part.ongoing}
    suspects = {tag for alarm in standing for tag in alarm.also}
    # An offset that is younger than a day is measured from its onset.
    onsets = pd.to_datetime(latest.tag.map({t: a.start for t, a in on.items()}), utc=True)
    latest = latest[~(latest.time < onsets)]
    offsets = (latest.measured - latest.estimate).groupby(latest.tag).median()
    scores = evaluation.tables["per_tag"].reindex(tags := list(tags))
    types = evaluation.tables.get("types", pd.DataFrame({"type": []}))["type"]

    def row(tag: str) -> dict[str, Any]:
        alarm, judged = on.get(tag), types.get(tag, MEASUREMENT) in (MEASUREMENT, ANGLE)
        vouched = pd.notna(scores.vouched_for[tag]) and scores.vouched_for[tag]
        action = SUSPECT if tag in suspects else UNVOUCHED if judged and not vouched else NONE
        return {
            "tag": tag,
            "action": wording.remedy(alarm.kind, alarm.cause) if alarm else action,
            "fault": alarm and alarm.kind,
            "since": alarm and alarm.start,
            "offset_now": float(f"{offsets.get(tag, 'nan') if judged else 'nan':.4}"),
            "smallest_bias_caught": float(f"{scores.smallest_bias_in_units[tag]:.3g}"),
            "unit": legend.unit(tag),
            "type": types.get(tag),
            "description": legend.of(tag).description,
        }

    table = pd.DataFrame(map(row, tags), columns=list(row(tags[0])) if tags else ["action"])
    return table.sort_values("action", key=lambda a: a.map(list(TONES).index), kind="stable")


def badge(action: str) -> Badge:
    return Badge(action, TONES[action])
