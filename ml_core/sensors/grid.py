"""Lays a table of readings on a model's interval, and finds its rows there again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ml_core.errors import ModelError

LONGEST_GAP = 128  # rows. A longer one is shortened to this, which no model's memory spans.
DAY_ROWS = (36, 1440)


def rows_per_day(interval_s: float) -> int:
    """A plant's usual cycle, held within bounds for very slow and very fast logs."""
    return int(np.clip(86_400 / interval_s, *DAY_ROWS))


@dataclass(frozen=True)
class Grid:
    """`values` is (rows, tags) with a row per interval. `row_of` gives each table row's place."""

    values: np.ndarray
    times: np.ndarray
    row_of: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, interval_s: float) -> Self:
        """`table` is indexed by rising UTC times. Readings within one interval are averaged."""
        times = table.index.tz_convert(None).to_numpy("datetime64[us]")
        slots = np.rint((times - times[0]) / np.timedelta64(1, "s") / interval_s)
        row_of = np.cumsum(np.diff(slots, prepend=0).clip(max=LONGEST_GAP)).astype(int)
        if row_of[-1] > max(20 * len(table), 100_000):
            raise ModelError(f"its rows lie much further apart than the model's {interval_s:g} s")
        values = np.full((row_of[-1] + 1, table.shape[1]), np.nan)
        means = table.groupby(row_of).mean() if (np.diff(row_of) == 0).any() else table
        values[np.unique(row_of)] = means.to_numpy(np.float64)
        return cls(values, times[np.searchsorted(row_of, np.arange(len(values)))], row_of)
