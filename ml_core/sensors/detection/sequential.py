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
VOUCHED_SHARE = 0.95
SPIKE_MARGIN = 1.25
FEWEST_READINGS = 36  # for a tag to have a quantile of its own


@dataclass(frozen=True)
class Residuals:
    """Standardised (rows, tags): what was measured, what was estimated, and its likely error.

    `doubt` is the factor by which missing partners have widened the spread. `shift` (tags) is how
    far each has come to lie from its estimate for good, and `level` how far it does at present.
    """

    values: np.ndarray
    estimate: np.ndarray
    spread: np.ndarray
    doubt: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0
    level: np.ndarray | float = 0.0

    @property
    def error(self) -> np.ndarray:
        return self.values - self.estimate

    @property
    def departure(self) -> np.ndarray:
        return self.error - self.level


@dataclass(frozen=True)
class Limits:
    """`widening` turns a spread into the interval's half width, and `floor` is the least error.

    `least` is the least deviation that matters. `usual` is the deviation that a tag's tests mostly
    let pass, and `sharp` that where its estimate is at its best. `tolerated` is how far up and
    down people have let it go beyond that.
    """

    widening: np.ndarray  # (tags)
    floor: np.ndarray  # (tags)
    allowance: np.ndarray  # (tests, tags)
    cusum: np.ndarray  # (tests, tags)
    spike: np.ndarray  # (tags)
    least: np.ndarray  # (tags)
    sharp: np.ndarray  # (tags)
    usual: np.ndarray  # (tags)
    tolerated: np.ndarray  # (2, tags)
    settings: DetectionSettings

    @classmethod
    def learn(
        cls,
        sound: Residuals,
        floor: np.ndarray,
        least: np.ndarray,
        alarms_per_row: float,
        patience: float,
        settings: DetectionSettings,
    ) -> Self:
        """`alarms_per_row` is one tag's budget. No limit is below its share of `patience`."""
        widening = _quantile(np.abs(sound.error) / sound.spread, settings.coverage, default=3)
        widening, ones = widening.clip(min=settings.least_widening), np.ones_like(floor)
        draft = cls(
            widening,
            floor,
            ones,
            ones,
            ones,
            least,
            least,
            least,
            np.zeros((2, len(ones))),
            settings,
        )
        statistics, rows = draft.statistics(sound), settings.wander_rows
        slow = pd.DataFrame(statistics[:, 0].clip(-10, 10)).rolling(rows, rows // 3).mean()
        wander = _quantile(slow.abs(), settings.wander_share, 1)
        noise = _quantile(statistics[:, 2], settings.noise_share, 1)
        allowance = settings.allowance * np.array([wander, wander, noise])
        allowance = allowance.clip(min=settings.least_allowance)
        sharp, usual = (
            np.maximum(least, allowance[0] * _quantile(draft.unit(sound.spread), share, 1))
            for share in (settings.sharp_share, 0.5)
        )
        draft = replace(draft, allowance=allowance, sharp=sharp, usual=usual)

        budget = alarms_per_row * np.isfinite(sound.error).sum()
        lowest = -np.log(min(alarms_per_row, 0.01))  # Lorden's bound, for independent rows
        sums = cusum(draft.increments(sound))
        level, noise = (
            _limits(sums[:, tests], budget * share, lowest, days * patience, settings)
            for tests, share, days in (
                (slice(2), settings.level_budget_share, settings.level_days),
                (slice(2, 3), settings.noise_budget_share, settings.noise_days),
            )
        )
        limits = np.array([level, level, noise])

        spikes = draft.spikes(sound)
        usual = np.maximum(_quantile(spikes, 0.999, 1), 3)
        share = 1 - settings.level_budget_share - settings.noise_budget_share
        spike = usual * _limit(_peaks(spikes / usual), budget * share, 2)
        return replace(draft, cusum=limits, spike=spike)

    def tolerating(self, residuals: Residuals, vouched: np.ndarray) -> Self:
        """Widened so that the flagged residuals pass, and no further."""
        series = residuals.error, -residuals.error, self.statistics(residuals)[:, 2]
        up, down, noise = (
            pd.DataFrame(own).where(vouched).quantile(VOUCHED_SHARE).fillna(0).to_numpy()
            for own in series
        )
        leap = np.nan_to_num(self.spikes(residuals) * self.unit(residuals.spread) * vouched).max(
            axis=0
        )
        return replace(
            self,
            tolerated=np.maximum(self.tolerated, np.stack([up, down]) - self.sharp / 2),
            allowance=np.vstack([self.allowance[:2], np.maximum(self.allowance[2], noise)]),
            spike=np.maximum(self.spike, SPIKE_MARGIN * leap / self.floor),
        )

    @property
    def most_ageing(self) -> np.ndarray:
        return np.maximum(self.least * self.settings.most_ageing, self.usual)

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
        up = np.maximum(self.tolerated[0], residuals.shift).astype(np.float32)
        down = np.maximum(self.tolerated[1], -residuals.shift).astype(np.float32)
        return np.stack([(error - up) / unit, (-error - down) / unit, noise], axis=1)

    def increments(self, residuals: Residuals, bonus: float = 0.0) -> np.ndarray:
        """What each row adds to the CUSUMs, (rows, tests, tags), if it gets this `bonus`."""
        unit, statistics = self.unit(residuals.spread), self.statistics(residuals)
        slack = self.settings.shift_slack * np.abs(residuals.shift)
        least = (self.least * residuals.doubt + slack) / unit
        allowance = np.maximum(self.allowance, least[:, None])
        steps = increments(statistics, allowance, self.settings, bonus)
        # A row whose estimate is vague says little either way of a fault that sharper rows show.
        sharp = np.minimum((self.sharp * residuals.doubt + slack) / unit, allowance[:, 0])[:, None]
        weight = np.nan_to_num(sharp / allowance[:, :1]) ** 2
        weighted = weight * increments(statistics[:, :2], sharp, self.settings, bonus)
        steps[:, :2] = np.maximum(steps[:, :2], weighted)
        return steps

    def spikes(self, residuals: Residuals) -> np.ndarray:
        """How far each row leaps out of its own series and back, and away from its estimate."""
        error, shift = residuals.error, residuals.shift
        error = error - error.clip(np.minimum(shift, 0), np.maximum(shift, 0))
        leap = np.minimum(np.abs(error), leaps(residuals.values) * np.sign(error))
        return np.nan_to_num(leap / self.unit(residuals.spread)).clip(min=0)


def increments(
    statistics: np.ndarray, allowance: np.ndarray, settings: DetectionSettings, bonus: float = 0.0
) -> np.ndarray:
    """Logarithmic, so that a large error counts sooner and a wild row does not count for days."""
    bounds = np.exp([settings.least_increment, settings.most_increment])
    steps = np.log(np.clip(statistics / allowance, *bounds))
    return np.where(np.isnan(steps), 0, steps + bonus)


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
    half, padded = rows // 2, np.pad(values, ((rows - 1, 0), (0, 0)), constant_values=np.nan)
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


def _limits(
    sums: np.ndarray, expected: float, lowest: float, usual: float, settings: DetectionSettings
) -> np.ndarray:
    """By tag, from `sums` (rows, tests, tags). Each is in proportion to the tag's own peaks, or
    one unruly tag would set the limit of all.
    """
    peaks = [np.sort(_peaks(own)) for own in sums.transpose(2, 0, 1)]
    scales = np.array([own[-settings.peak_rank :][0] if len(own) else 0 for own in peaks])
    scales = scales.clip(usual, usual * settings.most_peak_scale)
    scaled = np.concatenate([own / scale for own, scale in zip(peaks, scales, strict=True)])
    return (scales * _limit(scaled, expected, 1)).clip(min=lowest)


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
