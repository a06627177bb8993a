"""Streams one table of a historian's export as pieces of readings."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.historian import pieces, quality, zones
from data_contracts.readers.historian.roles import VALUE, VALUE_SUFFIX, Stamp, key_of, roles_of
from data_contracts.readers.historian.strays import MOST_NAMED, REASONS, Calendar, LeftOut
from data_contracts.readers.table import Block, Table, require_distinct
from data_contracts.readers.text import dates, times
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text

OVERFLOW = 1e37  # loggers write the largest number that they have for "no value"
SUMMARY = re.compile(r"(grand )?(total|sum|summe|gesamt|average|avg|mean|min|max|mittel)\w*\W*")
FIRST = {"d": "day", "m": "month", "y": "year"}


class Readings:
    """`units`, `notes` and `left_out` are complete once `pieces` has been read to its end.

    `title` names the tag of a table whose one column is just called `Value`.
    """

    def __init__(self, table: Table, clock: times.Clock, title: str, calendar: Calendar) -> None:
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
        self._orders: dict[int, dates.Order] = {}
        self._in_utc: dict[Stamp, bool] = {}
        self._calendar, self.left_out = calendar, LeftOut()

    def named(self, rows: LeftOut) -> list[tuple[str, str]]:
        """The places of the first rows, each with its reason."""
        first = sorted(rows.reasons)[:MOST_NAMED]
        return list(
            zip(self._table.places(first), map(rows.reasons.__getitem__, first), strict=True)
        )

    def pieces(self) -> Iterator[pa.Table]:
        local = self._local_pieces()
        try:
            yield from zones.in_utc(local, self._clock.timezone, self.notes)
        except zones.SkippedHourError:  # a mistyped year can put a row there
            deque(local, maxlen=0)
            self._calendar.settle()
            raise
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
        if column in self._orders:
            return self._orders[column]
        found = dates.without_strays(times.dates_in(self._table.head[column]))
        if dates.shown_order(found) is None or len(found) < 3:
            found = dates.without_strays(sum(map(times.dates_in, self._column(column)), Counter()))
        order = dates.shown_order(found) or dates.asked_order(found, self._clock.day_first)
        if any(dates.to_date(date, "dmy") != dates.to_date(date, "mdy") for date in found):
            self.notes.append(f"dates have the {FIRST[order[0]]} first")
        return self._orders.setdefault(column, order)

    def _times(self, block: Block, stamp: Stamp) -> np.ndarray:
        cells, decimal = block[stamp.column], self._table.decimal
        if stamp.of_day is not None and not stamp.tick and self._has_offset(stamp.of_day):
            cells = pc.binary_join_element_wise(as_text(cells), as_text(block[stamp.of_day]), " ")
        if stamp.tick:
            moments, utc = times.from_numbers(as_array(as_numbers(cells, decimal)), stamp.tick)
        else:
            order = partial(self._date_order, stamp.column)
            moments, utc = times.from_text(cells, order, self._clock.timezone)
        if stamp.of_day is not None and not utc:
            within = times.as_times(times.time_of_day(block[stamp.of_day], decimal))
            moments = moments.astype("datetime64[D]") + (within - np.datetime64(0, "us"))
        heading = self._table.headings[stamp.column].upper()
        if not utc and (zone := re.search(r"(UTC|GMT)( ?[+-]\d\d?(:?\d\d)?)?", heading)):
            moments, utc = moments - np.timedelta64(dates.minutes_ahead(zone[0]) or 0, "m"), True
        if not np.isnat(moments).all() and self._in_utc.setdefault(stamp, utc) != utc:
            raise DataError("some of its times have no UTC offset, while others have one")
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
        roles, row, dated = self._roles, 0, Counter[Stamp]()
        unread, footers = defaultdict[Stamp, LeftOut](LeftOut), defaultdict[Stamp, LeftOut](LeftOut)
        written = [stamp.column for stamp in roles.groups if not stamp.tick]
        for block in pieces.ahead(self._table.blocks([*written, *roles.keys, *self._coded])):
            for stamp, columns in roles.groups.items():
                moments = self._times(block, stamp)
                values = {self._names[n]: self._values(block, n) for n in columns}
                timed = ~np.isnat(moments)
                dated[stamp] += int(np.count_nonzero(timed))
                if stamp in footers and timed.any():
                    unread[stamp].update(footers.pop(stamp))
                if not timed.all():
                    lost, last = self._lost(block, stamp, timed, values, row)
                    unread[stamp].add(row, lost & ~last, partial(_unread, block, stamp))
                    footers[stamp].add(row, lost & last, partial(_unread, block, stamp))
                faults = self._calendar.faults(moments, self._in_utc.get(stamp, False))
                if faults.any():
                    self.left_out.add(row, timed & (faults > 0), partial(_why, moments, faults))
                    timed = faults == 0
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
        for stamp, rows in unread.items():
            if not limits.is_few(count := len(rows), count + dated[stamp]):
                place, reason = self.named(rows)[0]
                raise DataError(f"{count:,} rows have no valid time, such as {place}: {reason}")
            self.left_out.update(rows)

    def _lost(
        self, block: Block, stamp: Stamp, timed: np.ndarray, values: dict[str, pa.Array], row: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The readings without a time, and the rows that are a footer unless a time follows."""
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
        labels = pc.coalesce(cells, as_text(block[0]), "")
        found = labels.filter(filled & ~timed).unique().to_pylist()
        totals = pa.array([text for text in found if SUMMARY.fullmatch(text.casefold())], "string")
        worded = ~as_array(pc.match_substring_regex(cells, r"^\d").fill_null(False))
        below = ~np.logical_or.accumulate(timed[::-1])[::-1]
        return filled & ~timed & ~as_array(pc.is_in(labels, totals)), worded & below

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


def _unread(block: Block, stamp: Stamp, row: int) -> str:
    cells = (block[n][row : row + 1] for n in (stamp.column, stamp.of_day) if n is not None)
    text = " ".join(as_text(cell)[0].as_py() or "" for cell in cells).strip()
    return f'"{text[:60]}" is no valid time' if text else "its time is missing"


def _why(moments: np.ndarray, faults: np.ndarray, row: int) -> str:
    return f"{np.datetime_as_string(moments[row], 'm').replace('T', ' ')} {REASONS[faults[row]]}"
