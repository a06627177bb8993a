"""A historian that answers SQL. The rows are stored as they come, and read like an export's."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from data_contracts import limits, tables
from data_contracts.errors import DataError
from data_contracts.readers.historian.pieces import UTC
from data_contracts.readers.table import require_distinct
from data_contracts.sources.database import Database
from data_contracts.sources.pulling import EARLIEST, gathered

FETCHED_CELLS = 100_000


class SqlServer:
    """`:start` and `:end` are times on the wall clock of `zone`."""

    def __init__(self, database: Database, query: str, zone: str) -> None:
        self._database, self._zone, self._separator = database, zone, " "
        self._query = sa.text(query).execution_options(stream_results=True)
        database.set_up(zone)
        if database.dialect == "sqlite":  # it compares times as text
            first = self._first_row(EARLIEST, tables.LATEST.floor("D") - pd.Timedelta(days=2))
            if any(re.match(r"\d{4}-\d\d-\d\dT", str(cell)) for cell in first or ()):
                self._separator = "T"

    def has(self, start: pd.Timestamp, end: pd.Timestamp) -> bool:
        return self._first_row(start, end) is not None

    def read(self, start: pd.Timestamp, end: pd.Timestamp) -> pa.Table:
        with self._asked(start, end) as result:
            names = list(result.keys())
            limits.check(len(names), limits.MOST_COLUMNS, "columns")
            require_distinct(names)
            fetch = partial(result.fetchmany, FETCHED_CELLS // len(names))
            return gathered(
                pa.table([_array(cells) for cells in zip(*rows, strict=True)], names)
                for rows in iter(partial(self._database.call, fetch), [])
            )

    def _first_row(self, start: pd.Timestamp, end: pd.Timestamp) -> Sequence[Any] | None:
        with self._asked(start, end) as result:
            return self._database.call(result.fetchone)

    @contextmanager
    def _asked(self, start: pd.Timestamp, end: pd.Timestamp) -> Iterator[sa.CursorResult]:
        """Each question has its own transaction, so that none stays open through a long fill."""
        database = self._database
        result = database.execute(
            self._query, self._bound("start", start) | self._bound("end", end)
        )
        try:
            yield result
        finally:
            with suppress(DataError):
                database.call(result.close)
                database.call(database.connection.rollback)

    def _bound(self, name: str, time: pd.Timestamp) -> dict[str, object]:
        local = time.floor("s").tz_convert(self._zone).tz_localize(None).to_pydatetime()
        given = local.isoformat(self._separator) if self._database.dialect == "sqlite" else local
        seconds = int(time.timestamp())
        return {name: given, f"{name}_s": seconds, f"{name}_ms": 1000 * seconds}


def _array(cells: Sequence[Any]) -> pa.Array:
    """In a type that every answer will share: a number, a time or text."""
    with suppress(pa.ArrowException, OverflowError, TypeError, AttributeError):
        first = next((cell for cell in cells if cell is not None), None)
        if isinstance(first, dt.datetime) and first.tzinfo:
            return _instants(cells)
        kind = (array := pa.array(cells)).type
        if pa.types.is_timestamp(kind):
            return array
        if pa.types.is_decimal(kind):
            return array.cast(pa.float64())
        if kind in (pa.null(), pa.bool_(), pa.int64(), pa.float64(), pa.string()):
            return array if kind != pa.int64() else array.cast(pa.float64(), safe=False)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _instants(cells: Sequence[dt.datetime | None]) -> pa.Array:
    """Arrow itself would drop their zone, as pandera sets PYARROW_IGNORE_TIMEZONE.

    A long result repeats each time. Those in the two passes of autumn's hour compare as equal.
    """
    last: dt.datetime | None = None
    seconds, second = [], None
    for cell in cells:
        if not (cell and last and cell == last and cell.fold == last.fold):
            last, second = cell, cell and cell.timestamp()
        seconds.append(second)
    return pc.round(pc.multiply(pa.array(seconds, pa.float64()), 1e6)).cast(pa.int64()).cast(UTC)
