"""Compares two sensor models on the rows that neither has trained on."""

from collections import Counter
from typing import Any, cast

import numpy as np
import pandas as pd

from data_contracts.errors import listing
from ml_core.comparison import Comparison, Measure, p_of_counts, p_of_losses
from ml_core.sensors.detection.alarms import as_json
from ml_core.sensors.detection.episodes import EQUIPMENT
from ml_core.sensors.evaluation.scores import planted_faults
from ml_core.sensors.offsets import shifts
from ml_core.sensors.tags import ANGLE, COUNTER, MEASUREMENT
from ml_core.sensors.validation import Validation
from ml_core.sensors.validator import SensorValidator
from pipelines.registry.version import Version
from pipelines.sensors.screening import offsets_in

FEWEST_ROWS = 30
FAULTS = 12
JUDGED = (MEASUREMENT, ANGLE)
BLOCKS = 8  # of time: long enough for their errors to be nearly independent
MARGIN, TAG_MARGIN = 1.1, 2.0  # ratios of errors that another seed stays within


def compare(
    challenger: Version, champion: Version, held_out: pd.DataFrame, lately: pd.DataFrame
) -> Comparison:
    """`held_out` is the challenger's test period, and `lately` its readings as they came."""
    before, now = champion.split(), challenger.split()
    old, new = (cast(SensorValidator, v.load_held_out()) for v in (champion, challenger))
    logged = lately.columns[lately.nunique() > 1]
    counters = [tag for tag, own in new.types.items() if own == COUNTER]
    if lost := [tag for tag in old.tags if tag in logged and tag not in (*new.tags, *counters)]:
        return Comparison(f"it does not watch {listing(lost)}, as the champion does")
    if not set(old.tags) & set(logged) or old.interval_s != new.interval_s:
        return Comparison(
            "the champion is of other tags or another interval", passes_unmeasured=True
        )
    test = held_out[held_out.index > before.end[before.role == "validation"].max()]
    if len(test) < FEWEST_ROWS:
        return Comparison(
            "too little of the held-out period is new to both", passes_unmeasured=True
        )

    # The champion gets the readings as it would: with any offset that it has not been told of.
    untold = shifts(test, offsets_in(now)) - shifts(test, offsets_in(before))
    cases = ((old, test + untold), (new, test))
    validations = [model.validate(readings) for model, readings in cases]
    scale = pd.Series(new.profile.scale, new.tags)
    errors = [_log_errors(validation, scale) for validation in validations]
    if errors[1].empty:
        return Comparison("it estimates no tag")
    if (common := errors[0].columns.intersection(errors[1].columns)).empty:
        return Comparison("they estimate no tag in common", passes_unmeasured=True)
    overall, *by_tag = _of_errors(*(own[common] for own in errors))
    alarms = [
        Counter(a.tag for a in f.alarms if a.kind != "dropout" and a.tag in {None, *common})
        for f in validations
    ]
    measures = [overall, _of_counts("false alarms", alarms[0], alarms[1], sign=1)]
    vouched = [v.evaluation().tables["per_tag"].vouched_for for v in (champion, challenger)]
    sound = test.columns[test.notna().mean() > 0.5]
    if tags := [t for t in common if t in sound and any(own.get(t) for own in vouched)]:
        trials = (planted_faults(*case, tags, FAULTS, scale=scale) for case in cases)
        found = [Counter((f.tag, f.kind) for f in own.itertuples() if f.isolated) for own in trials]
        measures.append(_of_counts("injected faults found", found[0], found[1], sign=-1))
    # An alarmed tag has no held-out readings, so none of the above says how it is watched.
    if alarmed := [
        tag
        for tag in logged
        if tag in held_out and new.types.get(tag) in JUDGED and _left_out(tag, held_out, lately)
    ]:
        finals = (cast(SensorValidator, version.load()) for version in (champion, challenger))
        known, kept = (
            [as_json(alarm) for alarm in model.validate(lately).alarms if alarm.ongoing]
            for model in finals
        )
        # The plant's own changes are for a new model to learn. A sensor's are not.
        faults = {a["tag"] for a in known if a["tag"] in alarmed and _is_a_fault(a)}
        missed = sorted(faults - {part["tag"] for alarm in kept for part in alarm["parts"]})
        name = "standing faults found" + f" (not on {listing(missed, 3)})" * bool(missed)
        measures.append(Measure(name, len(faults), len(faults) - len(missed), lost=bool(missed)))
    return Comparison(f"{len(test)} held-out rows of {len(common)} tags", measures + by_tag)


def _is_a_fault(alarm: dict[str, Any]) -> bool:
    return alarm["cause"] != EQUIPMENT and alarm["parts"][0]["shift"] is None


def _of_errors(old: pd.DataFrame, new: pd.DataFrame) -> list[Measure]:
    """Overall, and by tag. Geometric means, so that tags that nothing predicts do not decide."""
    old, new = old.where(new.notna()), new.where(old.notna())

    def measure(name: str, tags: list[str], margin: float, family: int) -> Measure:
        before, now = old[tags].mean(axis=1), new[tags].mean(axis=1)
        p_value = p_of_losses(now - before, np.log(margin), family)
        return Measure(name, np.exp(before.mean()), np.exp(now.mean()), p_value)

    return [
        measure("error", list(old), MARGIN, 1),
        *(measure(f"error of {tag}", [tag], TAG_MARGIN, old.shape[1]) for tag in old),
    ]


def _of_counts(name: str, old: Counter[Any], new: Counter[Any], sign: int) -> Measure:
    """`sign` is 1 where more is worse."""
    losses = [sign * (new[unit] - old[unit]) for unit in old | new]
    return Measure(name, old.total(), new.total(), p_of_counts(losses))


def _left_out(tag: str, held_out: pd.DataFrame, history: pd.DataFrame) -> bool:
    last = history[tag].last_valid_index()
    return last in held_out.index and bool(np.isnan(held_out.at[last, tag]))


def _log_errors(validation: Validation, scale: pd.Series) -> pd.DataFrame:
    """Of the mean absolute error in standard deviations: blocks of time by estimated tags."""
    error = validation.columns["measured"] - validation.columns["estimate"]
    watched = validation.columns["high"] > validation.columns["low"]
    rows = pd.DataFrame(np.abs(error), columns=validation.tags).where(watched) / scale
    blocks = rows.groupby(rows.index * BLOCKS // len(rows)).mean().dropna(axis=1, how="all")
    return np.log(blocks.clip(lower=1e-4))
