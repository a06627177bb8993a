"""Accepted changes of a sensor's calibration.

A model goes on working in the calibration that the history began with. Later readings have their
offsets taken off on the way in, and estimates have them put back on the way out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Offset:
    """From the ISO 8601 time `since` on, `tag` reads higher by `size`, in its own units."""

    tag: str
    since: str
    size: float


def shifts(readings: pd.DataFrame, offsets: Sequence[Offset]) -> np.ndarray:
    """What the offsets add to `readings`, in a shape that broadcasts to theirs."""
    total = np.zeros(readings.shape if offsets else (1, readings.shape[1]))
    for offset in offsets:
        later, own = readings.index >= pd.Timestamp(offset.since), readings.columns == offset.tag
        total[np.ix_(later, own)] += offset.size
    return total
