"""The tests on the residuals, and their limits from a false-alarm budget.

Residuals are heavy-tailed, autocorrelated and seasonal, so no textbook limit holds. Each test is
scaled by how far its statistic wanders on sound data that the model has not seen, and its limit is
read off the peaks that it reaches there.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.runs import leaps, stretches

TESTS = ("high", "low", "noise")
FEWEST_READINGS = 36  # for a tag to have a quantile of its own


@dataclass(frozen=True)
class Residuals:
    """Standardised (rows, tags): what was measured, what was estimated, and its likely error."""

    values: np.ndarray
    estimate: np.ndarray
    spread: np.ndarray

    @property
    def error(self) -> np.ndarray:
        return self.values - self.estimate


@dataclass(frozen=True)
class Limits:
    """`widening` turns a spread into the interval's half width. `floor` is the least error."""

    widening: np.ndarray  # (tags)
    floor: np.ndarray  # (tags)
    allowance: np.ndarray  # (tests, tags)
    cusum: np.ndarray  # (tests, 1)
    spike: np.ndarray  # (tags)
    settings: DetectionSettings

    @classmethod
    def learn(
        cls, sound: Residuals, floor: np.ndarray, alarms_per_row: float, settings: DetectionSettings
    ) -> Self:
        """`alarms_per_row` is the budget, for one tag."""
        widening = _quantile(np.abs(sound.error) / sound.spread, settings.coverage, default=3)
        widening, ones = widening.clip(min=settings.least_widening), np.ones_like(floor)
        draft = cls(widening, floor, ones, ones, ones, settings)
        statistics, rows = draft.statistics(sound), settings.wander_rows
        slow = pd.DataFrame(statistics[:, 0].clip(-10, 10)).rolling(rows, rows // 3).mean()
        wander, noise = _quantile(slow.abs(), 0.9, 1), _quantile(statistics[:, 2], 0.9, 1)
        allowance = settings.allowance * np.array([wander, wander, noise])
        allowance = allowance.clip(min=settings.least_allowance)

        budget = alarms_per_row * np.isfinite(sound.error).sum()
        least = -np.log(min(alarms_per_row, 0.01))  # Lorden's bound, for independent rows
        peaks = [
            _peaks(cusum(increments(statistics[:, test], allowance[test], settings)))
            for test in range(len(TESTS))
        ]
        level_limit = _limit(np.append(*peaks[:2]), budget * settings.level_budget_share, least)
        noise_limit = _limit(peaks[2], budget * settings.noise_budget_share, least)
        limits = np.array([[level_limit], [level_limit], [noise_limit]])

        spikes = draft.spikes(sound)
        usual = np.maximum(_quantile(spikes, 0.999, 1), 3)
        share = 1 - settings.level_budget_share - settings.noise_budget_share
        spike = usual * _limit(_peaks(spikes / usual), budget * share, 2)
        return replace(draft, allowance=allowance, cusum=limits, spike=spike)

    def unit(self, spread: np.ndarray) -> np.ndarray:
        """The error that a sound sensor typically shows: a third of the interval's half width."""
        return np.sqrt((spread * self.widening / 3) ** 2 + self.floor**2)

    def heights(self, sums: np.ndarray) -> np.ndarray:
        """Each tag's highest CUSUM, as a share of its limit. `sums` is (..., tests, tags)."""
        return (sums / self.cusum).max(axis=-2)

    def statistics(self, residuals: Residuals) -> np.ndarray:
        """(rows, tests, tags). The first few rows lack the past that the noise test needs."""
        error, unit = residuals.error, self.unit(residuals.spread)
        # Noise in a peer shows in this tag's residual too, but not in its own signal.
        noise = np.minimum(np.abs(_step(error)), np.abs(_step(residuals.values))) / unit
        # A median, so that one spike is not noise.
        noise = _running_median(noise, self.settings.noise_rows)
        return np.stack([error / unit, -error / unit, noise], axis=1)

    def increments(self, residuals: Residuals) -> np.ndarray:
        """What each row adds to the CUSUMs, (rows, tests, tags)."""
        return increments(self.statistics(residuals), self.allowance, self.settings)

    def spikes(self, residuals: Residuals) -> np.ndarray:
        """How far each row leaps out of its own series and back, and away from its estimate."""
        error = residuals.error
        leap = np.minimum(np.abs(error), leaps(residuals.values) * np.sign(error))
        return np.nan_to_num(leap / self.unit(residuals.spread)).clip(min=0)


def increments(
    statistics: np.ndarray, allowance: np.ndarray, settings: DetectionSettings
) -> np.ndarray:
    """Logarithmic, so that a large error counts sooner and a wild row does not count for days."""
    bounds = np.exp([settings.least_increment, settings.most_increment])
    steps = np.log(np.clip(statistics / allowance, *bounds))
    return np.where(np.isnan(steps), 0, steps)


def cusum(steps: np.ndarray) -> np.ndarray:
    """Page's cumulative sum along the first axis: the rise since its lowest point."""
    total = np.cumsum(steps, axis=0, dtype=np.float64)
    return total - np.minimum(np.minimum.accumulate(total, axis=0), 0)


def _step(values: np.ndarray) -> np.ndarray:
    return np.diff(values, axis=0, prepend=np.float32(np.nan))


def _running_median(values: np.ndarray, rows: int) -> np.ndarray:
    """The upper median of an even number of rows. NaN counts as highest, and pads the start.

    Each half is sorted by insertion, whole columns at a time, and two halves are then merged.
    """
    # This takes a tenth of the time of scipy's rank_filter, or of sorting numpy's sliding windows.
    half, padded = rows // 2, np.vstack([np.full((rows - 1, values.shape[1]), np.nan), values])
    ranks = [padded[n : len(padded) - half + 1 + n] for n in range(half)]
    for new in range(1, half):
        for n in range(new, 0, -1):
            ranks[n - 1], ranks[n] = (
                np.fmin(*ranks[n - 1 : n + 1]),
                np.maximum(*ranks[n - 1 : n + 1]),
            )
    pairs = zip(ranks, reversed(ranks), strict=True)
    return reduce(np.fmin, (np.maximum(early[:-half], late[half:]) for early, late in pairs))


def _quantile(values: np.ndarray, share: float, default: float) -> np.ndarray:
    """Of each tag. One that has next to no readings in the period is taken to be like the rest."""
    frame = pd.DataFrame(values)
    own = frame.quantile(share).where(frame.count() >= min(FEWEST_READINGS, frame.count().max()))
    return own.fillna(own.median() if own.notna().any() else default).to_numpy()


def _peaks(paths: np.ndarray) -> np.ndarray:
    """The top of each excursion from zero, over all tags."""
    joined = np.pad(paths.reshape(len(paths), -1), ((0, 1), (0, 0))).T.ravel()
    starts = [start for start, _ in stretches(joined > 0)]
    return np.maximum.reduceat(joined, starts) if starts else np.zeros(0)


def _limit(peaks: np.ndarray, expected: float, least: float) -> float:
    """The height that `expected` of the peaks would pass, often fewer than one.

    The square roots of the highest peaks are fitted with an exponential tail. It is fitted by its
    median, so that a few real faults among them do not raise the limit.
    """
    peaks = np.sort(peaks)[::-1]
    count = min(max(30, int(4 * expected)), len(peaks) - 1)
    if count < max(4, expected):
        return max(least, peaks[int(expected) :].max(initial=0) * 2)
    roots = np.sqrt(peaks[: count + 1])
    tail = np.median(roots[:-1] - roots[-1]) / np.log(2)
    return max(least, float(roots[-1] + tail * np.log(count / expected)) ** 2)
