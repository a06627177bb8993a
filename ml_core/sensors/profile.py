"""How each tag behaves: its range, how long it rests or goes missing, and what it moves with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.gaussian import covariance, gappy, moments
from ml_core.sensors.runs import flat_runs, leaps, stretches

PARTNERS = 3
LEVELS = 32
LEAST_FLAT = 12  # rows
LEAST_GAP = 6  # rows
MOST_WILD = 0.1  # of a tag's history
RESOLUTION = 0.04  # of a tag's usual variation: a smaller disagreement is within any sensor's error


def reach(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a plant could reach, given the range that it has shown.

    Anything may fall to zero, or double. What has kept to one side of zero cannot cross it by much.
    """
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    width = high - low
    below, above = np.where(-low < high / 4, 0.25, 1), np.where(high < -low / 4, 0.25, 1)
    return low - below * width, high + above * width


def without_wild_values(values: np.ndarray) -> np.ndarray:
    """`values` (rows, tags), with NaN for each tag's wild ones."""
    return np.where(np.column_stack([_wild(series) for series in values.T]), np.nan, values)


def _wild(series: np.ndarray) -> np.ndarray:
    """Flags values that lie beyond the reach of all the rest, such as -50 °C or -9999.

    A state that comes back often, with differing values, is real: a standby pump that starts.
    """
    ordered = np.sort(series[np.isfinite(series)])
    flags, tail = np.zeros(len(series), bool), int(MOST_WILD * len(ordered))
    if not tail or ordered[tail] == ordered[-1 - tail]:
        return flags
    low_gaps = ordered[:tail] < reach(ordered[1 : tail + 1], ordered[-1 - tail])[0]
    high_gaps = ordered[-tail:] > reach(ordered[tail], ordered[-tail - 1 : -1])[1]
    clusters = [series <= ordered[:tail][low_gaps].max(initial=-np.inf)]
    clusters.append(series >= ordered[-tail:][high_gaps].min(initial=np.inf))
    for cluster in clusters:
        if len(stretches(cluster)) < 5 or len(np.unique(series[cluster])) < 5:
            flags |= cluster
    return flags


@dataclass(frozen=True)
class Profile:
    """Each field has a row per tag, in the tag's own units or in rows.

    `flat_limit` is (tags, LEVELS): a flow may rest at zero for a night, but not at half scale.
    `partners` is (tags, PARTNERS): the tags that each leans on most. `reliance` is the factor
    by which its error grows without each of them.
    """

    mean: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    resolution: np.ndarray
    usual_step: np.ndarray
    flat_limit: np.ndarray
    gap_limit: np.ndarray
    usual_leap: np.ndarray
    partners: np.ndarray
    reliance: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, missing: np.ndarray) -> Self:
        """From sound values (rows, tags), and where the historian had none while others had."""
        tags = [_learn_tag(values[:, tag], missing[:, tag]) for tag in range(values.shape[1])]
        fields = [np.array(field) for field in zip(*tags, strict=True)]
        if (out := gappy(values)).any():  # about the same mean as the tags that it moves with
            fields[0] += out * moments((values - fields[0]) / fields[1])[0] * fields[1]
        fields += _partners(covariance((values - fields[0]) / fields[1]))
        return cls(*fields)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        scores = values - self.mean
        scores /= self.scale
        return scores.clip(-1e4, 1e4, out=scores).astype(np.float32)

    def in_units(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.scale + self.mean

    def rest_limit(self, tag: np.ndarray | int, values: np.ndarray) -> np.ndarray:
        return self.flat_limit[tag, _level(values, self.low[tag], self.high[tag])]


def _partners(matrix: np.ndarray) -> list[np.ndarray]:
    """The most correlated tag, then those with the highest partial correlation."""
    precision, others = np.linalg.inv(matrix), 1 - np.eye(len(matrix))
    shared = precision**2 / np.outer(precision.diagonal(), precision.diagonal()) * others
    closest = (np.abs(matrix) * others).argmax(axis=1)
    rank = shared + others + np.eye(len(matrix))[closest]
    partners = np.argsort(-rank, axis=1)[:, : min(PARTNERS, len(matrix) - 1)]
    return [partners, (1 - np.take_along_axis(shared, partners, axis=1)) ** -0.5]


def _level(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.clip(
        (values - low) / np.where(high > low, high - low, 1) * LEVELS, 0, LEVELS - 1
    ).astype(int)


def _learn_tag(series: np.ndarray, missing: np.ndarray) -> tuple[float | np.ndarray, ...]:
    known = series[np.isfinite(series)]
    low, high, scale = known.min(), known.max(), known.std() or 1.0
    # Shutdowns swell the standard deviation; the quartiles tell how the tag moves in service.
    variation = np.clip(np.ptp(np.quantile(known, [0.25, 0.75])) / 1.35, scale / 10, scale)

    starts, lengths = flat_runs(known)
    longest = np.zeros(LEVELS + 2)
    np.maximum.at(longest, 1 + _level(known[starts], low, high), lengths)
    nearby = np.max([longest[:-2], longest[1:-1], longest[2:]], axis=0)
    flat_limit = 3 * np.maximum(nearby, max(LEAST_FLAT / 3, np.median(longest[longest > 0])))
    steps = np.abs(np.diff(known[starts])) if len(starts) > 1 else np.array([scale])
    finest_step, usual_step = np.quantile(steps, [0.02, 0.5])
    resolution = max(RESOLUTION * variation, finest_step / 2)

    gaps = sorted(stop - start for start, stop in stretches(missing))
    habitual = gaps[-3] if len(gaps) >= 10 else 0  # a few gaps were faults; many are a habit
    gap_limit = max(LEAST_GAP, 2 * habitual)
    usual_leap = 1.1 * np.quantile(np.abs(leaps(known)), 0.999, method="lower")
    limits = flat_limit, gap_limit, usual_leap
    return known.mean(), scale, low, high, resolution, usual_step, *limits
