"""The calendar fields that Informer embeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

FIELDS = {"minute": 60, "hour": 24, "weekday": 7, "day": 32, "month": 13, "year": 50}
# A history of months holds each month and year once, so those would only memorise it.
DEFAULT_FIELDS = ("minute", "hour", "weekday")


def stamps_of(times: np.ndarray, fields: Sequence[str]) -> np.ndarray:
    """(rows, fields), each below its size in FIELDS."""
    index, stamps = pd.DatetimeIndex(times), np.empty((len(times), len(fields)), np.int64)
    for column, name in enumerate(fields):
        stamps[:, column] = getattr(index, name.replace("weekday", "day_of_week")) % FIELDS[name]
    return stamps
