"""Asks a server for its readings: the past in bounded pieces, and then only what is new.

The mark follows the server's newest reading, and not the clock. So readings that a broken link
holds back for days are still asked for when they arrive.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import pandas as pd
import pyarrow as pa

from data_contracts import tables
from data_contracts.errors import DataError
from data_contracts.sources.spool import FILE_CELLS, Spool, cells_in, joined

EARLIEST = pd.Timestamp("2000-01-02", tz="UTC")  # a clock that is reset starts a day before
AHEAD = pd.Timedelta(hours=15)  # as far as a time zone that nobody has declared can be
LONGEST_PROBE = pd.Timedelta(days=1461)
SECOND = pd.Timedelta(seconds=1)
MOST_CELLS = 16 * FILE_CELLS  # in one answer
GROWTH = 8


class Server(Protocol):
    """A period has its start, and not its end. A failure is a `DataError` that holds no secret."""

    def has(self, start: pd.Timestamp, end: pd.Timestamp) -> bool: ...

    def read(self, start: pd.Timestamp, end: pd.Timestamp) -> pa.Table: ...


class TooMuchError(DataError):
    """An answer would not fit in the memory that is allowed for it."""


def gathered(parts: Iterable[pa.Table]) -> pa.Table:
    taken, cells = [], 0
    for part in parts:
        taken.append(part)
        if (cells := cells + cells_in(part)) > MOST_CELLS:
            raise TooMuchError(
                f"one answer has over {MOST_CELLS:,} cells; shorten `overlap`, or read fewer tags"
            )
    return joined(taken) if taken else pa.table({})


@dataclass(frozen=True)
class Pull:
    """`key` stands for what is asked. With another, the past is fetched again from `since`."""

    server: Server
    spool: Spool
    key: str
    since: pd.Timestamp
    overlap: pd.Timedelta
    zone: str = "UTC"

    def run(self, progress: Callable[[pd.Timestamp], None] = lambda _: None) -> None:
        now, at, least = tables.now(), self._mark(), self.overlap / 2
        span, silent = least, True
        while start := self._first(at, now, span) if silent else at:
            stop = self._certain(start + span)
            if not any(self._occupied(stop + self.overlap, now, least)):
                if span <= least:
                    break
                span = max(span / 4, least)
                continue
            try:
                rows = self.server.read(at, stop)
            except TooMuchError:
                if (span := span / 4) < SECOND:
                    raise
                continue
            at, silent = stop, not len(rows)
            if len(rows):
                self.spool.add(rows, {"key": self.key, "at": at.isoformat()})
                span = min(span * min(FILE_CELLS / cells_in(rows), GROWTH), LONGEST_PROBE)
                progress(at)
        if len(rows := self.server.read(at, now + AHEAD)):
            self.spool.add(rows, {"key": self.key, "at": at.isoformat()}, settled=False)

    def news(self) -> str | None:
        """Changes with the rows that are open. None, if more than those may be waiting."""
        now, at = tables.now(), self._mark()
        start = self._first(at, now, self.overlap)
        if start and any(self._occupied(start + 3 * self.overlap, now, self.overlap)):
            return None
        rows = self.server.read(at, now + AHEAD).to_pandas()
        hashes = pd.util.hash_pandas_object(rows, index=False) if len(rows) else pd.Series([0])
        return hashlib.sha256(hashes.sort_values().to_numpy().tobytes()).hexdigest()

    def latest(self, span: pd.Timedelta) -> pa.Table:
        """About the last `span` in which there are readings. Nothing is stored."""
        end, reach = tables.now() + AHEAD, span
        while end > self.since and not self.server.has(max(end - reach, self.since), end):
            end, reach = end - reach, min(2 * reach, LONGEST_PROBE)
        while end > self.since and (reach := reach / 2) >= span / 8:
            end = end if self.server.has(end - reach, end) else end - reach
        return self.server.read(max(end - span, self.since), max(end, self.since))

    def _mark(self) -> pd.Timestamp:
        mark = self.spool.mark()
        return pd.Timestamp(mark["at"]) if mark.get("key") == self.key else self.since

    def _occupied(
        self, start: pd.Timestamp, end: pd.Timestamp, span: pd.Timedelta
    ) -> Iterator[tuple[pd.Timestamp, pd.Timedelta]]:
        """Of ever longer periods, those with readings. So no question covers many of them."""
        while start < end:
            if self.server.has(start, min(start + span, end)):
                yield start, span
            start, span = start + span, min(2 * span, LONGEST_PROBE)

    def _first(
        self, start: pd.Timestamp, end: pd.Timestamp, within: pd.Timedelta
    ) -> pd.Timestamp | None:
        """A time at most `within` before the first reading."""
        for start, span in self._occupied(start, end, within):  # noqa: B020
            while span > within:
                span /= 2
                start = start if self.server.has(start, start + span) else start + span
            return start
        return None

    def _certain(self, time: pd.Timestamp) -> pd.Timestamp:
        """The next whole second that is not in the hour which autumn repeats.

        That hour must come in one answer, as only the rows' order tells its two passes apart.
        """
        time = time.ceil("s")
        while pd.isna(time.tz_convert(self.zone).tz_localize(None).tz_localize(self.zone, "NaT")):
            time += pd.Timedelta(minutes=15)
        return time
