"""Lays a table of readings on a model's interval, and finds its rows there again."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ml_core.errors import ModelError

LONGEST_GAP = 128  # rows. A longer one is shortened to this, which no model's memory spans.
DAY_ROWS = (36, 1440)
OLD_KNOTS = 256


def rows_per_day(interval_s: float) -> int:
    """A plant's usual cycle, held within bounds for very slow and very fast logs."""
    return int(np.clip(86_400 / interval_s, *DAY_ROWS))


def times_of(table: pd.DataFrame) -> np.ndarray:
    if not len(table):
        return np.empty(0, "datetime64[us]")
    return table.index.tz_convert(None).to_numpy("datetime64[us]")


@dataclass
class Clock:
    """Numbers the rows of consecutive tables, and knows the times of the rows so far.

    `slot` counts intervals from `origin_us` to the last reading, which is in row `row`. `knots` is
    (2, count): the rows at which the spacing changes, and their times in microseconds.
    """

    origin_us: int | None = None
    slot: int = -1
    row: int = -1
    knots: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.int64))

    def place(self, times: np.ndarray, interval_s: float) -> np.ndarray:
        """The row of each of these rising times, which follow those placed before."""
        if not len(times):
            return np.empty(0, int)
        micros = times.astype(np.int64)
        if self.origin_us is None:
            self.origin_us = int(micros[0])
        slots = np.rint((micros - self.origin_us) / 1e6 / interval_s)
        if slots[0] < self.slot:
            raise ModelError(f"its readings from {times[0]} lie before those already judged")
        steps = np.diff(slots, prepend=self.slot).clip(max=LONGEST_GAP)
        rows = self.row + np.cumsum(steps).astype(int)
        self.slot, self.row = int(slots[-1]), int(rows[-1])
        return rows

    def add(self, first: int, times: np.ndarray) -> None:
        """The times of the rows from `first` on."""
        knots = np.hstack([self.knots, [first + np.arange(len(times)), times.astype(np.int64)]])
        spacing = np.diff(knots[1]) / np.diff(knots[0])
        self.knots = knots[:, np.diff(spacing, prepend=np.nan, append=np.nan) != 0]

    def time_of(self, row: int) -> pd.Timestamp:
        return pd.Timestamp(np.datetime64(round(np.interp(row, *self.knots)), "us"), tz="UTC")

    def thin(self, most: int, exact: np.ndarray) -> None:
        """Before the last `most` knots, times become approximate but for the rows in `exact`."""
        rows = self.knots[0]
        if len(rows) > most + OLD_KNOTS:
            spaced = np.linspace(rows[0], rows[-most], OLD_KNOTS).astype(np.int64)
            kept = np.unique(np.concatenate([spaced, exact.clip(rows[0], rows[-1]), rows[-most:]]))
            self.knots = np.stack([kept, np.interp(kept, *self.knots).round().astype(np.int64)])


@dataclass(frozen=True)
class Grid:
    """`values` is (rows, tags) with a row per interval. `row_of` gives each table row's place."""

    values: np.ndarray
    times: np.ndarray
    row_of: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, interval_s: float) -> Self:
        """`table` is indexed by rising UTC times. Readings within one interval are averaged."""
        times = times_of(table)
        row_of = dense_rows(times, interval_s)
        return cls.of_rows(table.to_numpy(np.float64), times, row_of, range(row_of[-1] + 1))

    @classmethod
    def of_rows(cls, table: np.ndarray, times: np.ndarray, row_of: np.ndarray, rows: range) -> Self:
        """Only these rows. An empty one has the time of the next reading."""
        own = slice(*np.searchsorted(row_of, [rows.start, rows.stop]))
        places, readings = row_of[own] - rows.start, table[own]
        if (np.diff(places) == 0).any():
            readings = pd.DataFrame(readings).groupby(places).mean().to_numpy()
        values = np.full((len(rows), table.shape[1]), np.nan)
        values[np.unique(places)] = readings
        return cls(values, times[np.searchsorted(row_of, np.arange(rows.start, rows.stop))], places)


def dense_rows(times: np.ndarray, interval_s: float) -> np.ndarray:
    """The row of each time, if the times fit the interval at all."""
    row_of = Clock().place(times, interval_s)
    if row_of[-1] > max(20 * len(times), 100_000):
        raise ModelError(f"its rows lie much further apart than the model's {interval_s:g} s")
    return row_of
