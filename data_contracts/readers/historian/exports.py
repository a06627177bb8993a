"""Streams one table of a historian's export as pieces of readings."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.historian import pieces, quality, zones
from data_contracts.readers.historian.roles import VALUE, VALUE_SUFFIX, Stamp, key_of, roles_of
from data_contracts.readers.table import Block, Table, require_distinct
from data_contracts.readers.text import dates, times
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text

OVERFLOW = 1e37  # loggers write the largest number that they have for "no value"
SUMMARY = re.compile(r"(grand )?(total|sum|summe|gesamt|average|avg|mean|min|max|mittel)\w*\W*")
FIRST = {"d": "day", "m": "month", "y": "year"}
EARLIEST, LATEST = np.datetime64(str(limits.YEARS[0])), np.datetime64(str(limits.YEARS[1] + 1))


class Readings:
    """`units` and `notes` are complete once `pieces` has been read to its end.

    `title` names the tag of a table whose one column is just called `Value`.
    """

    def __init__(self, table: Table, clock: times.Clock, title: str) -> None:
        self._table, self._clock, self._roles = table, clock, roles_of(table)
        roles = self._roles
        columns = [n for values in roles.groups.values() for n in values]
        self._names = {n: table.name(n) for n in columns}
        if not roles.keys and len(columns) == 1 and VALUE.fullmatch(key_of(table.name(columns[0]))):
            self._names = {columns[0]: title}
        elif len(roles.groups) > 1 or roles.qualities:
            self._names = {n: VALUE_SUFFIX.sub("", name) for n, name in self._names.items()}
        self._names = {n: name + " (2)" * (name == pieces.TIME) for n, name in self._names.items()}
        require_distinct(self._names.values())
        self.units = {} if roles.keys else {v: table.units[n] for n, v in self._names.items()}
        self.notes = [*table.notes, *roles.notes]
        stated = () if table.stated.missing is None else (table.stated.missing,)
        self._missing = (*clock.missing, *stated)
        self._coded = sorted({n for columns in roles.qualities.values() for n in columns})
        self._judges = {n: self._judge(n) for n in self._coded}
        self._order = cache(self._date_order)
        self._in_utc: dict[Stamp, bool] = {}

    def pieces(self) -> Iterator[pa.Table]:
        yield from zones.in_utc(self._local_pieces(), self._clock.timezone, self.notes)
        if not all(self._in_utc.values()):
            self.notes.append(f"times have no UTC offset, and are taken as {self._clock.timezone}")

    def _column(self, column: int) -> Iterator[pa.Array]:
        return (as_text(block[column]) for block in self._table.blocks([column]))

    def _judge(self, column: int) -> Callable[[str], bool]:
        def counted(cells: pa.Array) -> Counter[str]:
            counts = cells.drop_null().value_counts().to_pylist()
            return Counter({each["values"]: each["counts"] for each in counts})

        codes, heading = counted(as_text(self._table.head[column])), self._table.name(column)
        if not quality.settles(codes):
            codes = sum(map(counted, self._column(column)), Counter())
        is_good = quality.judge(heading, codes, self._clock.good_quality)
        if len(self._coded) < 4:
            good = ", ".join(sorted(filter(is_good, codes))[:8]) or "empty"
            self.notes.append(f'a value counts only where "{heading}" is {good}')
        return is_good

    def _date_order(self, column: int) -> dates.Order:
        found = times.dates_in(self._table.head[column])
        if dates.shown_order(found) is None or len(found) < 3:
            found = found.union(*map(times.dates_in, self._column(column)))
        order = dates.shown_order(found) or dates.asked_order(found, self._clock.day_first)
        if any(dates.to_date(date, "dmy") != dates.to_date(date, "mdy") for date in found):
            self.notes.append(f"dates have the {FIRST[order[0]]} first")
        return order

    def _times(self, block: Block, stamp: Stamp) -> np.ndarray:
        cells, decimal = block[stamp.column], self._table.decimal
        if stamp.of_day is not None and not stamp.tick and self._has_offset(stamp.of_day):
            cells = pc.binary_join_element_wise(as_text(cells), as_text(block[stamp.of_day]), " ")
        if stamp.tick:
            moments, utc = times.from_numbers(as_array(as_numbers(cells, decimal)), stamp.tick)
        else:
            order = partial(self._order, stamp.column)
            moments, utc = times.from_text(cells, order, self._clock.timezone)
        if stamp.of_day is not None and not utc:
            within = times.as_times(times.time_of_day(block[stamp.of_day], decimal))
            moments = moments.astype("datetime64[D]") + (within - np.datetime64(0, "us"))
        heading = self._table.headings[stamp.column].upper()
        if not utc and (zone := re.search(r"(UTC|GMT)( ?[+-]\d\d?(:?\d\d)?)?", heading)):
            moments, utc = moments - np.timedelta64(dates.minutes_ahead(zone[0]) or 0, "m"), True
        if not np.isnat(moments).all() and self._in_utc.setdefault(stamp, utc) != utc:
            raise DataError("some of its times have no UTC offset, while others have one")
        if (odd := (moments < EARLIEST) | (moments >= LATEST)).any():
            raise DataError(
                f"the time {moments[odd][0].astype('datetime64[s]')} lies outside the years "
                f"{limits.YEARS[0]} to {limits.YEARS[1]}"
            )
        return moments

    def _has_offset(self, column: int) -> bool:
        cells = as_text(self._table.head[column][:50])
        return bool(pc.match_substring_regex(cells, r":.*(Z|[+-][\d:]+|[A-Z]{3})$").true_count)

    def _values(self, block: Block, column: int) -> pa.Array:
        values = as_numbers(block[column], self._table.decimal)
        plain = as_array(values)
        bad = np.abs(plain) >= OVERFLOW
        for marker in self._missing:
            bad |= np.abs(plain - marker) <= 1e-7 * abs(marker)
        for coded in self._roles.qualities.get(column, ()):
            codes = as_text(block[coded]).dictionary_encode()
            refused = [not self._judges[coded](code) for code in codes.dictionary.to_pylist()]
            bad |= as_array(pa.array(refused, pa.bool_()).take(codes.indices).fill_null(False))
        return pc.if_else(bad, np.nan, values) if bad.any() else values

    def _local_pieces(self) -> Iterator[pa.Table]:
        roles, row, lost = self._roles, 0, dict[Stamp, str]()
        written = [stamp.column for stamp in roles.groups if not stamp.tick]
        for block in pieces.ahead(self._table.blocks([*written, *roles.keys, *self._coded])):
            for stamp, columns in roles.groups.items():
                moments = self._times(block, stamp)
                values = {self._names[n]: self._values(block, n) for n in columns}
                timed = ~np.isnat(moments)
                if timed.any() and stamp in lost:
                    raise DataError(lost[stamp])
                if not timed.all() and (reason := self._lost(block, stamp, timed, values, row)):
                    lost[stamp] = reason
                zone = "UTC" if self._in_utc.get(stamp) else None
                piece = pa.table(
                    {pieces.TIME: pa.array(moments, pa.timestamp("us", zone)), **values}
                )
                if roles.keys:
                    yield self._named(block, piece, timed)
                else:
                    piece = piece if timed.all() else piece.filter(timed)
                    yield pieces.as_long(piece) if len(roles.groups) > 1 else piece
            row += len(block[0])

    def _lost(
        self, block: Block, stamp: Stamp, timed: np.ndarray, values: dict[str, pa.Array], row: int
    ) -> str | None:
        """Below the last time lies a footer at most. Above it, a row of readings needs its time."""
        cells, headings = as_text(block[stamp.column]), self._table.headings
        filled = np.any([np.isfinite(as_array(column)) for column in values.values()], axis=0)
        for again in np.flatnonzero(
            as_array(pc.equal(cells, headings[stamp.column]).fill_null(False))
        ):
            if any(
                as_text(block[n][again : again + 1])[0].as_py() != headings[n] for n in self._names
            ):
                raise DataError(
                    f"data row {row + again + 1} starts a table with other headings; save each "
                    "as its own file"
                )
            filled[again] = False
        for number in np.flatnonzero(filled & ~timed):
            cell = cells[number].as_py() or ""
            first = as_text(block[0][number : number + 1])[0].as_py() or ""
            if not SUMMARY.fullmatch((cell or first).casefold()):
                reason = f'data row {row + number + 1} has no valid time: "{cell[:60]}"'
                if timed[number:].any() or cell[:1].isdigit():
                    raise DataError(reason)
                return reason
        return None

    def _named(self, block: Block, piece: pa.Table, timed: np.ndarray) -> pa.Table:
        """The rows of a long export, each with its tag."""
        keys = [as_text(block[n]) for n in self._roles.keys]
        tags = pc.binary_join_element_wise(*keys, ".", null_handling="replace")
        tags = pc.if_else(pc.equal(tags, pieces.TIME), f"{pieces.TIME} (2)", tags)
        names = piece.column_names[1:]
        if self._roles.unit is not None:
            pairs = pa.table([tags, as_text(block[self._roles.unit])], ["tag", "unit"]).drop_null()
            for pair in pairs.group_by(["tag", "unit"]).aggregate([]).to_pylist():
                self.units[pair["tag"]] = pair["unit"]
        if len(names) == 1 or all(VALUE.fullmatch(key_of(name)) for name in names):
            parts = [(tags, pc.coalesce(*piece.columns[1:]).fill_null(np.nan))]
        else:
            parts = [(pc.binary_join_element_wise(tags, name, "."), piece[name]) for name in names]
        named = timed & as_array(pc.not_equal(tags, ""))
        if (timed & ~named & np.isfinite(as_array(parts[0][1]))).any():
            raise DataError("some of its rows have a value but no tag")
        long = [pa.table([piece[pieces.TIME], *part], pieces.LONG).filter(named) for part in parts]
        return pa.concat_tables(long).drop_null()
