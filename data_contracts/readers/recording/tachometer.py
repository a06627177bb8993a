"""The shaft's speed from a channel of pulses."""

import numpy as np

from data_contracts.errors import DataError

FEWEST_PULSES = 4
MOST_IRREGULAR = 0.2  # of the intervals may be a quarter off the usual one


def measured_rpm(pulses: np.ndarray, rate_hz: float, per_turn: int) -> float:
    """A pulse must cross both a third and two thirds of the range, so that noise counts nothing."""
    values = np.nan_to_num(pulses.astype(np.float64))
    low, high = np.linspace(values.min(), values.max(), 4)[1:3]
    decided = np.flatnonzero((values < low) | (values > high))
    rises = decided[1:][np.diff((values[decided] > high).astype(int)) > 0]
    if len(rises) >= FEWEST_PULSES:
        intervals = np.diff(rises)
        regular = np.abs(intervals / np.median(intervals) - 1) < 0.25
        if regular.mean() >= 1 - MOST_IRREGULAR:
            return float(60 * rate_hz / intervals[regular].mean() / per_turn)
    raise DataError("its `tacho` channel shows no regular pulses")
