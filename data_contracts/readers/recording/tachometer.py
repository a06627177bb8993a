"""The shaft's speed from a channel of pulses."""

import numpy as np
import pandas as pd

from data_contracts.errors import DataError
from data_contracts.samples import Samples, stretches

FEWEST_PULSES = 4
IRREGULAR = 0.25  # how far an interval may be off its neighbours
MOST_IRREGULAR = 0.2  # the share of the intervals that may be
NOISE_INTERVAL = 10  # samples; what crosses this often, and irregularly, is an idle input's noise
MOST_SPEEDS = 128

Speeds = list[tuple[float, float]]
"""Pairs of a time in seconds and the speed then, as a share of the mean."""


def measured_speed(pulses: Samples, rate_hz: float, per_turn: int) -> tuple[float, Speeds] | None:
    """The mean rpm and its course, or None where there are no pulses."""
    rises, between = _rises(pulses)
    if len(rises) < FEWEST_PULSES:
        return None
    intervals = np.diff(rises)
    ratios = intervals / pd.Series(intervals).rolling(5, 1, center=True).median().to_numpy()
    regular = np.abs(ratios - 1) < IRREGULAR
    if regular.mean() < 1 - MOST_IRREGULAR:
        if between > 0.5 or np.median(intervals) < NOISE_INTERVAL:
            return None
        raise DataError("its `tacho` channel shows no regular pulses")
    # A stray pulse cuts an interval in two, and the longer part can pass for a whole one.
    whole = regular & (np.convolve(ratios <= 1 - IRREGULAR, np.ones(3), "same") == 0)
    whole, middles = whole if whole.any() else regular, rises[:-1] + intervals / 2
    counts = intervals * np.interp(middles, middles[whole], 1 / intervals[whole])
    counts = np.where(ratios > 1.5, counts.round(), counts)  # missed pulses are whole ones
    phase, times = np.append(0, counts.cumsum()), rises / rate_hz
    mean_hz = phase[-1] / (times[-1] - times[0])
    edges = np.linspace(0, len(intervals), min(len(intervals), MOST_SPEEDS) + 1).round().astype(int)
    spans = np.diff(times[edges])
    shares = np.diff(phase[edges]) / spans / mean_hz
    course = np.column_stack([times[edges[:-1]] + spans / 2, shares])
    return round(float(60 * mean_hz / per_turn), 6), list(map(tuple, course.round(5).tolist()))


def _rises(pulses: Samples) -> tuple[np.ndarray, float]:
    """Where pulses begin, and the share of samples in the middle third of the range.

    A pulse must cross all of that third, so that noise on it counts nothing. Noise alone lies
    mostly within it.
    """
    parts = (np.nan_to_num(part) for _, part in stretches(pulses))
    extremes = [float(each) for part in parts for each in (part.min(), part.max())]
    _, low, high, _ = np.linspace(min(extremes, default=0), max(extremes, default=0), 4)
    rises, was_high, between = [np.empty(0, int)], np.array([True]), 0
    for start, part in stretches(pulses):
        decided = np.flatnonzero((part < low) | (part > high))
        was_high = np.append(was_high[-1], part[decided] > high)
        rises.append(start + decided[was_high[1:] & ~was_high[:-1]])
        between += len(part) - len(decided)
    return np.concatenate(rises), between / max(len(pulses), 1)
