"""The stretches of a history that a model alarms on, which retraining must not learn from."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ml_core.sensors.detection.alarms import as_json

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

GRADUAL = ("bias", "drift")
LEARNED = ("dropout", "ageing")
TIME = "datetime64[us, UTC]"
STRETCH = {"tag": "str", "kind": "str", "alarmed": TIME, "start": TIME, "end": TIME}


def alarmed_stretches(
    model: "SensorValidator", history: pd.DataFrame, learned_to: pd.Timestamp
) -> pd.DataFrame:
    """A row per alarm and suspect tag. `tag` is null where a released model names none.

    A drift is under way long before it alarms. So a stretch starts where the daily residual last
    had the other sign, though not within what the model has learned from.
    """
    validation, rows = model.validate(history), []
    for alarm in validation.alarms:
        start = alarm.start
        if alarm.tag and alarm.kind in GRADUAL and start > learned_to:
            column = validation.tags.index(alarm.tag)
            measured, estimate = (
                validation.columns[k][:, column] for k in ("measured", "estimate")
            )
            lead_up = pd.Series(measured - estimate, validation.times)[learned_to:start]
            lean = lead_up.rolling(model.day, min_periods=1).mean() * np.sign(alarm.size or 0)
            start = max(lean.index[lean <= 0], default=learned_to)
        if alarm.kind not in LEARNED:
            ends = {part["tag"]: pd.Timestamp(part["end"]) for part in as_json(alarm)["parts"]}
            ends = (ends or {None: alarm.end}) | dict.fromkeys(alarm.also, alarm.end)
            rows += [(tag, alarm.kind, alarm.start, start, end) for tag, end in ends.items()]
    return pd.DataFrame(rows, columns=list(STRETCH)).astype(STRETCH)


def without(history: pd.DataFrame, stretches: pd.DataFrame) -> pd.DataFrame:
    """A tag's stretch becomes missing values, and one of the process loses its rows."""
    kept = history.copy()
    for stretch in stretches.itertuples():
        if pd.isna(stretch.tag):
            kept.loc[stretch.start : stretch.end] = np.nan
        elif stretch.tag in kept:
            kept.loc[stretch.start : stretch.end, stretch.tag] = np.nan
    return kept.dropna(how="all")
