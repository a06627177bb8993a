"""Which times are impossible, and the rows that are left out for them."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from data_contracts import limits
from data_contracts.readers.table import Table
from data_contracts.readers.text.times import DAY

MOST_NAMED = 20
FAR_DAYS = 330  # a year, less the month that an export may cover
FAR_STEPS = 20  # so that a yearly log may skip a year
LONGEST_STRAY_DAYS = 7
OUTSIDE, FUTURE, STRAY = 1, 2, 3
REASONS = {
    OUTSIDE: f"lies outside the years {limits.YEARS[0]} to {limits.YEARS[1]}",
    FUTURE: "lies in the future",
    STRAY: "lies far from the file's other times",
}

# Days are counted so that the first and the last stand for all that lie outside the years.
ORIGIN = np.datetime64(f"{limits.YEARS[0] - 1}-12-31")
DAYS = int((np.datetime64(f"{limits.YEARS[1] + 1}-01-02") - ORIGIN).astype(int))
RESETS = (np.array(["1969-12-31", "1970-01-01", "2000-01-01"], ORIGIN.dtype) - ORIGIN).astype(int)


class ReadAgain(Exception):
    """The whole file has shown that some rows were judged wrongly."""


class Calendar:
    """A file's rows by day. Strays show only at its end, so a file with any is read twice."""

    def __init__(self, timezone: str) -> None:
        tomorrow = pd.Timestamp.now("UTC") + pd.Timedelta(days=1)
        self._horizons = {
            in_utc: np.datetime64(tomorrow.tz_convert(zone).tz_localize(None), "us")
            for in_utc, zone in ((True, "UTC"), (False, timezone))
        }
        # The first row of each is for the past, and the second for the future.
        self._rows, self._faults = np.zeros((2, DAYS), np.int64), np.zeros((2, DAYS), np.int8)
        self._faults[1], self._faults[:, [0, -1]] = FUTURE, OUTSIDE
        self._settled = False

    def faults(self, moments: np.ndarray, in_utc: bool) -> np.ndarray:
        """Counts the times, and gives for each a key of `REASONS`, or 0. NaT is `OUTSIDE`."""
        days = (moments.view(np.int64) // DAY - ORIGIN.astype(int)).clip(0, DAYS - 1)
        days[moments > self._horizons[in_utc]] += DAYS
        counts = np.bincount(days)
        self._rows.ravel()[: len(counts)] += counts
        return self._faults.take(days)

    def settle(self) -> None:
        """To be called when all times are counted. Raises `ReadAgain`, but only once."""
        if self._settled:
            return
        self._settled, self._rows[:, [0, -1]] = True, 0
        past, future = self._rows
        all_future = future.any() and past.sum() == past[RESETS].sum()
        strays = _stray_days(past + future if all_future else past)
        if all_future:
            self._faults[1, 1:-1] = 0
        self._faults[0, strays] = STRAY
        self._faults[1, strays] = FUTURE
        if all_future or len(strays):
            raise ReadAgain


def _stray_days(rows: np.ndarray) -> np.ndarray:
    """The days of the short periods that lie far from the rest, and hold few of the rows."""
    days, total = np.flatnonzero(rows), rows.sum()
    if len(days) < 2:
        return days[:0]
    gaps = np.diff(days)
    nearest = np.minimum(np.append(gaps, DAYS), np.append(DAYS, gaps))
    usual = np.quantile(nearest, 0.5, weights=rows[days], method="inverted_cdf")
    far = FAR_DAYS if 2 * rows.max() > total else max(FAR_DAYS, FAR_STEPS * usual)
    periods = np.split(days, np.flatnonzero(gaps >= far) + 1)
    periods.sort(key=lambda period: rows[period].sum())
    small = [
        period
        for period in periods[:-1]
        if len(period) <= LONGEST_STRAY_DAYS and limits.is_few(rows[period].sum(), total, 0.05)
    ]
    strays = np.concatenate([days[:0], *small])
    count = rows[strays].sum()
    return strays if limits.is_few(count, total) and 3 * count <= total else days[:0]


class LeftOut:
    """Some of a table's rows, numbered from 0. `reasons` has at least the first of them."""

    def __init__(self) -> None:
        self.reasons: dict[int, str] = {}
        self._bits = defaultdict[int, int](int)  # by block: a paired export may lose a row twice

    def __len__(self) -> int:
        return sum(bits.bit_count() for bits in self._bits.values())

    def add(self, first: int, marked: np.ndarray, reason: Callable[[int], str]) -> None:
        """`marked` covers the block that starts at the row `first`, and `reason` counts in it."""
        self._bits[first] |= int.from_bytes(np.packbits(marked).tobytes())
        for number in np.flatnonzero(marked)[:MOST_NAMED].tolist():
            self.reasons.setdefault(first + number, reason(number))

    def named(self, table: Table) -> list[tuple[str, str]]:
        """The places of the first rows, each with its reason."""
        first = sorted(self.reasons)[:MOST_NAMED]
        return list(zip(table.places(first), map(self.reasons.__getitem__, first), strict=True))

    def update(self, other: LeftOut) -> None:
        self.reasons = other.reasons | self.reasons
        for first, bits in other._bits.items():
            self._bits[first] |= bits
