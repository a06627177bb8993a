"""Compares two sensor models on the rows that neither has trained on."""

from typing import cast

import numpy as np
import pandas as pd

from data_contracts.errors import listing
from ml_core.comparison import Comparison, Measure
from ml_core.sensors.evaluation.scores import planted_faults
from ml_core.sensors.offsets import shifts
from ml_core.sensors.validation import Validation
from ml_core.sensors.validator import SensorValidator
from pipelines.registry.version import Version
from pipelines.sensors.screening import offsets_in

FEWEST_ROWS = 30
FAULTS = 12


def compare(
    challenger: Version, champion: Version, held_out: pd.DataFrame, lately: pd.DataFrame
) -> Comparison:
    """`held_out` is the challenger's test period, and `lately` its readings as they came."""
    before, now = champion.split(), challenger.split()
    old, new = (cast(SensorValidator, v.load_held_out()) for v in (champion, challenger))
    logged = lately.columns[lately.nunique() > 1]
    if lost := [tag for tag in old.tags if tag in logged and tag not in new.tags]:
        return Comparison(f"it does not watch {listing(lost)}, as the champion does")
    if not set(old.tags) & set(logged) or old.interval_s != new.interval_s:
        return Comparison(
            "the champion is of other tags or another interval", passes_unmeasured=True
        )
    test = held_out[held_out.index > before.end[before.role == "validation"].max()]
    if len(test) < FEWEST_ROWS:
        return Comparison("too little of the held-out period is new to both")

    # The champion gets the readings as it would: with any offset that it has not been told of.
    untold = shifts(test, offsets_in(now)) - shifts(test, offsets_in(before))
    cases = ((old, test + untold), (new, test))
    validations = [model.validate(readings) for model, readings in cases]
    errors = pd.concat(map(_errors, validations), axis=1).dropna()
    if errors.empty:
        return Comparison("they estimate no tag in common")
    scale = pd.Series(new.profile.scale, new.tags)
    # The geometric mean, so that a few tags that nothing predicts do not decide.
    overall = np.exp(np.log(errors.div(scale[errors.index], axis=0).clip(lower=1e-4)).mean())
    false_alarms = [
        sum(a.kind != "dropout" and (a.tag is None or a.tag in errors.index) for a in f.alarms)
        for f in validations
    ]
    measures = [
        Measure("error", overall[0], overall[1], lower_is_better=True),
        Measure("false alarms", false_alarms[0], false_alarms[1], lower_is_better=True),
    ]
    vouched = [v.evaluation().tables["per_tag"].vouched_for for v in (champion, challenger)]
    sound = test.columns[test.notna().mean() > 0.5]
    if tags := [t for t in errors.index if t in sound and any(own.get(t) for own in vouched)]:
        found = [planted_faults(*case, tags, FAULTS, scale=scale).isolated.sum() for case in cases]
        measures.append(Measure("injected faults found", *found))
    # An alarmed tag has no held-out readings, so none of the above says how it is watched.
    if alarmed := [tag for tag in logged if tag in held_out and _left_out(tag, held_out, lately)]:
        finals = (cast(SensorValidator, version.load()) for version in (champion, challenger))
        still_on = [
            sum(alarm.ongoing and alarm.tag in alarmed for alarm in model.validate(lately).alarms)
            for model in finals
        ]
        measures.append(Measure("standing faults found", still_on[0], still_on[1]))
    return Comparison(f"{len(test)} held-out rows of {len(errors)} tags", measures)


def _left_out(tag: str, held_out: pd.DataFrame, history: pd.DataFrame) -> bool:
    last = history[tag].last_valid_index()
    return last in held_out.index and bool(np.isnan(held_out.at[last, tag]))


def _errors(validation: Validation) -> pd.Series:
    """The mean absolute error of each tag that has an estimate."""
    error = validation.columns["measured"] - validation.columns["estimate"]
    watched = validation.columns["high"] > validation.columns["low"]
    return pd.DataFrame(np.abs(error), columns=validation.tags).where(watched).mean()
