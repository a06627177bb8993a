"""Takes the faults out of a history before it is learned from, so that none becomes normal."""

import numpy as np
import pandas as pd

from ml_core.sensors.gaussian import fill, pairwise
from ml_core.sensors.grid import LONGEST_GAP
from ml_core.sensors.modes import FEWEST_STOPS, rest_bands
from ml_core.sensors.profile import without_wild_values
from ml_core.sensors.runs import flat_runs, stretches

LINK_TAGS = 3
FROZEN_ROWS = 6
PARKED_FACTOR = 10  # times the largest of its other readings
HABITUAL_STOPS = 10
DEAD_FACTOR = 5  # times longer than the tag's third longest rest
FEWEST_DAYS = 20
FAR = 8  # robust standard deviations of a day's mean residual
LEAST_ERROR = 0.02  # standard deviations of the tag


def cleaned(values: np.ndarray, day: int, vouched: np.ndarray | bool = False) -> np.ndarray:
    """`values` (rows, tags) with NaN for lost links, wild values, dead stretches and lone offsets.

    `vouched` readings are kept, and so is a tag that would be left with next to nothing.
    """
    sound = values.copy()
    for find in (_zeroed, _frozen, _wild, _dead, _offset):
        faulty = find(sound, day) & ~np.asarray(vouched)
        for tag in np.flatnonzero(faulty.any(axis=0)):
            if pd.Series(sound[~faulty[:, tag], tag]).std() > 0:
                sound[faulty[:, tag], tag] = np.nan
    return sound


def _zeroed(values: np.ndarray, day: int) -> np.ndarray:
    """Several tags at exactly zero, none of which is in the habit of resting there."""
    zero = values == 0
    for tag, flags in enumerate(zero.T):
        lengths = np.array([stop - start for start, stop in stretches(flags)])
        passing = rest_bands(np.where(flags, np.nan, values[:, tag])[:, None])[0] > 0
        zero[:, tag] &= not passing and np.count_nonzero(lengths >= 3) < HABITUAL_STOPS
    return zero & (zero.sum(axis=1, keepdims=True) >= LINK_TAGS - 1)


def _frozen(values: np.ndarray, day: int) -> np.ndarray:
    """Several tags that seldom repeat themselves, and that all stood still from one row on."""
    since = np.full(values.shape, -1, np.int32)
    for tag, series in enumerate(values.T):
        rows = np.flatnonzero(np.isfinite(series))
        starts, lengths = flat_runs(series[rows])
        if len(lengths) > len(rows) / 3:
            long = (lengths > max(FROZEN_ROWS, np.quantile(lengths, 0.99))) & (
                series[rows[starts]] != 0
            )
            since[rows, tag] = np.repeat(np.where(long, rows[starts], -1), lengths)
    counts = np.count_nonzero(since == np.arange(len(values))[:, None], axis=1)
    return (since >= 0) & (counts[since] >= LINK_TAGS)


def _wild(values: np.ndarray, day: int) -> np.ndarray:
    """But for those that a tag takes whenever a part of the plant stops, as a parked valve does."""
    wild = np.isnan(tame := without_wild_values(values)) & np.isfinite(values)
    if not wild.any():
        return wild
    bands = rest_bands(tame)
    at_rest = np.abs(tame[:, bands > 0]) <= bands[bands > 0]
    for tag in np.flatnonzero(wild.any(axis=0)):
        own = wild[:, tag] & (
            np.abs(values[:, tag]) < PARKED_FACTOR * np.nanmax(np.abs(tame[:, tag]))
        )
        both = np.count_nonzero(at_rest[own], axis=0)
        together = (both >= 0.9 * own.sum()) & (both >= 0.1 * at_rest.sum(axis=0))
        if len(stretches(own)) >= FEWEST_STOPS and together.any():
            wild[own, tag] = False
    return wild


def _dead(values: np.ndarray, day: int) -> np.ndarray:
    flags = np.zeros(values.shape, bool)
    for tag, series in enumerate(values.T):
        rows = np.flatnonzero(np.isfinite(series))
        _, lengths = flat_runs(series[rows])
        if len(lengths) > 100:  # a setpoint has few runs, and all are long
            limit = max(day, DEAD_FACTOR * np.sort(lengths)[-3])
            flags[rows, tag] = np.repeat(lengths > limit, lengths)
    return flags & (flags.sum(axis=1, keepdims=True) < 3)  # several at rest together: a shutdown


def _days(values: np.ndarray, day: int) -> np.ndarray:
    """The day of each row. In a sample of short blocks that lie far apart, each block is one."""
    day_of = np.arange(len(values)) // day
    gaps = stretches(np.isnan(values).all(axis=1))
    resumed = [stop for start, stop in gaps if stop - start >= LONGEST_GAP - 1]
    if day_of[-1] + 1 < FEWEST_DAYS <= len(resumed):
        return np.searchsorted(resumed, np.arange(len(values)), side="right")
    return day_of


def _daily_means(series: np.ndarray, day_of: np.ndarray) -> np.ndarray:
    own = pd.Series(series)
    return ((own - own.mean()) / (own.std() or 1)).groupby(day_of).mean().to_numpy()


def _offset(values: np.ndarray, day: int) -> np.ndarray:
    """Days on which one tag, or one pair, is at odds with all the rest, which agree."""
    day_of = _days(values, day)
    means = np.column_stack([_daily_means(series, day_of) for series in values.T])
    flags = np.zeros(means.shape, bool)
    if len(means) < FEWEST_DAYS:
        return flags[day_of]
    typical = np.ones(len(means), bool)
    for _ in range(3):  # each round fits to the days that the last found most ordinary
        known = pd.DataFrame(means[typical])
        centred = means - known.mean().fillna(0).to_numpy()
        spread = np.maximum(known.std().fillna(1).to_numpy(), 10 * LEAST_ERROR)
        matrix = pairwise(centred[typical] / spread) + 0.01 * np.eye(len(spread))
        precision = np.linalg.inv(matrix)
        pull = fill(centred / spread, precision) @ precision
        scale = 1.48 * np.median(np.abs(pull), axis=0) + LEAST_ERROR / spread * precision.diagonal()
        z_scores = np.abs(pull / scale)
        typical = z_scores.max(axis=1) <= np.quantile(z_scores.max(axis=1), 0.7)
    for number in np.flatnonzero(z_scores.max(axis=1) > FAR):
        worst = z_scores[number].argmax()
        without = pull[number] - precision[worst] * pull[number, worst] / precision[worst, worst]
        if np.abs(without / scale).max() < z_scores[number, worst] / 2:
            # The days around it too, as a fault seldom starts or ends at midnight.
            flags[max(number - 1, 0) : number + 2] |= (
                z_scores[number] > 0.9 * z_scores[number, worst]
            )
    return flags[day_of]
