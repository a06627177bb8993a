"""The stretches of a history that a model alarms on, which retraining must not learn from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ml_core.sensors.detection.alarms import Alarm, as_json
from ml_core.sensors.detection.episodes import EQUIPMENT, SENSOR

if TYPE_CHECKING:
    from ml_core.sensors.validation import Validation
    from ml_core.sensors.validator import SensorValidator

GRADUAL = ("bias", "drift")
LEAD_IN = pd.Timedelta(days=7)
LEARNED = ("dropout", "ageing")
TIME = "datetime64[us, UTC]"
STRETCH = {"tag": "str", "kind": "str", "alarmed": TIME, "start": TIME, "end": TIME}


def alarmed_stretches(
    model: "SensorValidator", history: pd.DataFrame, learned_to: pd.Timestamp
) -> pd.DataFrame:
    """A row per alarm and suspect tag. `tag` is null where a released model names none.

    Only what is new counts. A model is worst where its training had gaps, so if each judged the
    past again, the gaps would widen until a tag had no history left.
    """
    validation = model.validate(history[learned_to - LEAD_IN :])
    found = _stretches(model, validation, validation.alarms, learned_to)
    return found.assign(start=found.start.clip(lower=learned_to))[found.end > learned_to]


def drifted_stretches(
    model: "SensorValidator", history: pd.DataFrame, learned_to: pd.Timestamp
) -> pd.DataFrame:
    """Of the tags that have each left what an old model knew by more than ageing explains.

    The model follows no ageing here, which would share one tag's drift among its partners.
    """
    limits, settings = model.limits, replace(model.limits.settings, ageing_pace=0)
    rigid = replace(model, limits=replace(limits, settings=settings))
    most = dict(zip(model.tags, limits.most_ageing * model.profile.scale, strict=True))

    def has_drifted(alarm: Alarm) -> bool:
        if not (alarm.tag and alarm.ongoing and alarm.kind in GRADUAL):
            return False
        lasting = alarm.end - alarm.start > pd.Timedelta(days=settings.settling_days)
        alone = alarm.cause == EQUIPMENT or alarm.parts[0].shift is None
        far = abs(alarm.size or 0) > most[alarm.tag]
        return alarm.cause == SENSOR or (lasting and alone and far)

    validation = rigid.validate(history[learned_to:])
    return _stretches(model, validation, filter(has_drifted, validation.alarms), learned_to)


def _stretches(
    model: "SensorValidator",
    validation: "Validation",
    alarms: Iterable[Alarm],
    learned_to: pd.Timestamp,
) -> pd.DataFrame:
    """A drift is under way long before it alarms. So a stretch starts where the daily residual
    last had the other sign, though not within what the model has learned from.
    """
    rows = []
    for alarm in alarms:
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
