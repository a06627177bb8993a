"""Scores a sensor model on a period that it has not seen, as it is and with faults injected."""

import numpy as np
import pandas as pd

from ml_core.evaluation import Evaluation
from ml_core.sensors.detection.sequential import Residuals, cusum, increments
from ml_core.sensors.estimators.base import Rows
from ml_core.sensors.evaluation import splits
from ml_core.sensors.evaluation.injection import FAULTS, inject
from ml_core.sensors.fitting import MONTH_S
from ml_core.sensors.grid import Grid
from ml_core.sensors.profile import without_wild_values
from ml_core.sensors.tags import MEASUREMENT
from ml_core.sensors.validator import SensorValidator

NUDGE = 0.25  # standard deviations: the bias that sensitivities are measured with
NUDGED_ROWS = 12
BIASES = 0.02 * 1.25 ** np.arange(26)  # standard deviations, up to about 5
TRIALS = (4, 12)  # within these, as many as make TAG_TRIALS: each one estimates every tag
TAG_TRIALS = 1000
TRIAL_SIZE = 0.5  # standard deviations
EPISODE_DAYS = 3
MOST_LEANED_ON = 6
LEAST_WEIGHT = 0.01


def evaluate(model: SensorValidator, test: pd.DataFrame) -> Evaluation:
    """`test` is indexed by UTC time. Errors are in standard deviations unless they say units."""
    rows, scale = rows_for(model, test), model.profile.scale
    sound = model.plant.residuals(rows.values, rows.values, *model.estimator.estimate(rows))
    error = pd.DataFrame(np.abs(sound.error))
    moved = _sensitivities(model, rows)
    own, across = moved.diagonal(), moved - np.diag(moved.diagonal())
    smallest = _smallest_bias(model, sound, own)
    tags = pd.DataFrame(
        {
            "mse": (error**2).mean(),
            "mae_in_units": error.mean() * scale,
            "coverage": (error <= sound.spread * model.limits.widening).sum() / error.count(),
            "auto_sensitivity": own,
            "cross_sensitivity": across.max(axis=1),
            "smallest_bias_in_units": smallest * scale,
            "vouched_for": smallest <= 1,
        }
    ).set_axis(pd.Index(model.tags, name="tag"))
    tags = tags[np.isfinite(sound.estimate).any(axis=0) & ~model.plant.roles.commanded]

    months = len(test) * model.interval_s / MONTH_S
    alarms = [alarm for alarm in model.validate(test).alarms if alarm.kind != "dropout"]
    figures = {
        "median_tag_mse": tags.mse.median(),
        "median_auto_sensitivity": tags.auto_sensitivity.median(),
        "alarms_per_tag_month": len(alarms) / len(tags) / months,
        "injected_faults_isolated": _isolated(model, test, list(tags.index[tags.vouched_for])),
        "tags_vouched_for": tags.vouched_for.sum(),
    }
    alone = list(tags.index[~tags.vouched_for])
    types = _types(model)
    notes = [f"the other tags cannot vouch for: {_some(alone)}"] * bool(alone)
    unusual = types[types.type != MEASUREMENT].groupby("type").groups
    notes += [f"taken as {name}: {_some(list(own))}" for name, own in unusual.items()]
    figures = {name: float(value) for name, value in figures.items() if np.isfinite(value)}
    tables = {"per_tag": tags, "leans_on": _leans_on(across, model.tags), "types": types}
    return Evaluation(splits.METHOD, figures, tables, {"per_tag": "mse"}, notes)


def _some(tags: list[str]) -> str:
    return ", ".join(tags[:20]) + " and more" * (len(tags) > 20)


def _types(model: SensorValidator) -> pd.DataFrame:
    """Indexed by tag: its type, its twins, and the tags that tell its standstill from a failure."""
    table = pd.DataFrame({"type": model.types, "twins": "", "stops_with": ""}).rename_axis("tag")
    names, modes = np.array(model.tags), model.plant.modes
    table.loc[names, "twins"] = [", ".join(names[own[own >= 0]]) for own in model.plant.roles.twins]
    heard = ~np.isnan(modes.sides[0])
    witnesses = (names[own[flags]] for own, flags in zip(modes.witnesses, heard, strict=True))
    table.loc[names[modes.leads], "stops_with"] = [", ".join(own) for own in witnesses]
    return table


def rows_for(model: SensorValidator, readings: pd.DataFrame) -> Rows:
    """`readings` as the model's estimator takes them, without wild values."""
    grid = Grid.of(readings[model.tags], model.interval_s)
    return Rows(model.profile.standardised(without_wild_values(grid.values)), grid.times)


def _sensitivities(model: SensorValidator, rows: Rows) -> np.ndarray:
    """How much of a standing bias on each tag (rows) each estimate (columns) takes on."""
    memory, tags = model.estimator.memory, len(model.tags)
    filled = np.flatnonzero(np.isfinite(rows.values).any(axis=1))
    ends = filled[[len(filled) // 3, 2 * len(filled) // 3, -1]] + 1
    moved = np.zeros((tags, tags))
    for end in ends:
        part = rows[max(0, end - memory - NUDGED_ROWS) : end]
        first = max(0, len(part) - NUDGED_ROWS)
        before = model.estimator.estimate(part, first)[0]
        for tag in range(tags):
            nudged = Rows(part.values + np.float32(NUDGE) * (np.arange(tags) == tag), part.times)
            moved[tag] += np.abs(model.estimator.estimate(nudged, first)[0] - before).mean(axis=0)
    return np.nan_to_num(moved) / len(ends) / NUDGE


def _leans_on(across: np.ndarray, tags: list[str]) -> pd.DataFrame:
    """Indexed by tag: the others that move its estimate most."""
    rows = [
        (tag, tags[other], moves[other])
        for tag, moves in zip(tags, across.T, strict=True)
        for other in np.argsort(-moves)[:MOST_LEANED_ON]
        if moves[other] >= LEAST_WEIGHT
    ]
    return pd.DataFrame(rows, columns=["estimated", "tag", "weight"]).set_index("estimated")


def _smallest_bias(model: SensorValidator, sound: Residuals, followed: np.ndarray) -> np.ndarray:
    """The least bias, of either sign, that is caught within a day on nine days in ten."""
    limits, day = model.limits, min(model.day, len(sound.values))
    days = len(sound.values) // day
    unit = limits.unit(sound.spread)[: days * day].reshape(days, day, -1).swapaxes(0, 1)
    # A tag that is out, or left out, for most of the period is judged by its interval alone.
    out = np.isfinite(sound.error).mean(axis=0) < 0.5
    error = (
        np.where(out, 0 * sound.estimate, sound.error)[: days * day]
        .reshape(days, day, -1)
        .swapaxes(0, 1)
    )
    usable = np.isfinite(error).mean(axis=0) > 0.5
    smallest = np.full(len(followed), np.nan)
    for bias in BIASES[::-1]:
        caught = usable.copy()
        for sign in (1, -1):
            statistics = (sign * error + bias * (1 - followed)) / unit
            allowance = np.maximum(limits.allowance[0], limits.least / unit)
            steps = increments(statistics, allowance, limits.settings)
            caught &= cusum(steps).max(axis=0) >= limits.cusum[0]
        smallest[caught.sum(axis=0) >= np.maximum(1, 0.9 * usable.sum(axis=0))] = bias
    return smallest


def _isolated(model: SensorValidator, test: pd.DataFrame, tags: list[str]) -> float:
    """The share of injected faults for which the faulty tag, and no other, gains an alarm."""
    if not tags:
        return np.nan
    count = int(np.clip(TAG_TRIALS // len(model.tags), *TRIALS))
    return float(planted_faults(model, test, tags, count).isolated.astype(float).mean())


def planted_faults(
    model: SensorValidator,
    test: pd.DataFrame,
    tags: list[str],
    count: int,
    seed: int = 0,
    scale: pd.Series | None = None,
) -> pd.DataFrame:
    """A row per fault, each in an episode of its own: is its tag `caught`, and `isolated`?

    A fault on a tag that is alarmed in that episode anyway has no row. Sizes are by `scale`,
    or else by the model's own.
    """
    scale = pd.Series(model.profile.scale, model.tags) if scale is None else scale
    rng, length, found = np.random.default_rng(seed), min(EPISODE_DAYS * model.day, len(test)), []
    starts = range(0, len(test) - length + 1, max(length, len(test) // 3))
    untouched: dict[int, set[str | None]] = {}
    for trial in range(count):
        tag, start = tags[rng.integers(len(tags))], starts[trial % len(starts)]
        episode = test.iloc[start : start + length]
        if start not in untouched:
            untouched[start] = {alarm.tag for alarm in model.validate(episode).alarms}
        size = TRIAL_SIZE * scale[tag] * rng.choice([-1, 1])
        kind = FAULTS[trial % len(FAULTS)]
        faulty = inject(episode, tag, kind, length // 3, size, rng)
        before, after = untouched[start], {alarm.tag for alarm in model.validate(faulty).alarms}
        if tag not in before:
            found.append((tag, kind, tag in after, after - before == {tag}))
    return pd.DataFrame(found, columns=["tag", "kind", "caught", "isolated"])
