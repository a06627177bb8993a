"""Streams one table of a historian's export as pieces of readings."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.audit import EMPTY, IN, USED, Audit
from data_contracts.readers.historian import pieces, quality, zones
from data_contracts.readers.historian.cadence import MARKED
from data_contracts.readers.historian.roles import cause_of_leaving, roles_of
from data_contracts.readers.historian.stamps import Stamp
from data_contracts.readers.historian.strays import REASONS, Calendar, LeftOut
from data_contracts.readers.historian.timing import Timing
from data_contracts.readers.table import Block, Table, require_distinct
from data_contracts.readers.text import times
from data_contracts.readers.text.headings import VALUE, VALUE_SUFFIX, plain
from data_contracts.readers.text.numbers import (
    Scales,
    as_array,
    as_numbers,
    as_text,
    counted,
    mapped,
)

OVERFLOW = 1e37  # loggers write the largest number that they have for "no value"
SUMMARY = r"^(grand )?(total|sum|gesamt|average|avg|mean|min|max|mittel)[\pL\d_]*[^\pL\d_]*$"


class Readings:
    """`units`, `notes`, `found` and `left_out` are complete once `pieces` has been read to its end.

    `title` names the tag of a table whose one column is just called `Value`.
    """

    def __init__(
        self, table: Table, clock: times.Clock, title: str, calendar: Calendar, audit: Audit
    ) -> None:
        roles = roles_of(table)
        self.table, self._clock, self._roles = table, clock, roles
        columns = [n for values in roles.groups.values() for n in values]
        self._names = {n: table.name(n) for n in columns}
        if not roles.keys and len(columns) == 1 and VALUE.fullmatch(table.keys[columns[0]]):
            self._names = {columns[0]: title}
        elif len(roles.groups) > 1 or roles.qualities:
            self._names = {n: VALUE_SUFFIX.sub("", name) for n, name in self._names.items()}
        self._names = {n: name + " (2)" * (name == pieces.TIME) for n, name in self._names.items()}
        require_distinct(self._names.values())
        self.units = {} if roles.keys else {v: table.units[n] for n, v in self._names.items()}
        self.notes, self.found = list(table.notes), dict(table.found)
        stated = () if table.stated.missing is None else (table.stated.missing,)
        self._missing = (*clock.missing, *stated)
        self._coded = sorted({n for columns in roles.qualities.values() for n in columns})
        self._convention = quality.WORDS
        self._good, self._timing = self._good_codes(), Timing(table, clock, self.notes, self.found)
        self._audit, self._scales = audit, Scales()
        # Whole numbers and fractions may each have a column, of which a row fills one.
        filled = (as_array(table.head[n].is_valid()) for n in columns)
        self._is_one_value = (
            all(VALUE.fullmatch(table.keys[n]) for n in columns) and np.max(sum(filled)) < 2
        )
        self._account_for_columns(columns)
        self._calendar, self.left_out = calendar, LeftOut()

    def _account_for_columns(self, values: list[int]) -> None:
        table, roles = self.table, self._roles
        timed = [n for stamp in roles.groups for n in stamp.columns]
        used = {*timed, *roles.keys, *values, *self._coded, roles.unit} - {None}
        causes = {n: cause_of_leaving(table, n) for n in range(len(table.keys)) if n not in used}
        self._audit["columns"].update({IN: len(table.keys), USED: len(used)})
        self._audit["columns"].update(causes.values())
        self.notes += [f'"{table.name(n)}" is {why}' for n, why in causes.items() if why != EMPTY]
        stated = {"time_column": timed} if len(roles.groups) == 1 else {}
        if roles.keys:
            names = " with ".join(f'"{table.name(n)}"' for n in roles.keys)
            self.notes.append(f"it is long: {names} names the tag of each row")
            stated.update(tag_column=roles.keys, value_column=values, quality_column=self._coded)
        for setting, own in stated.items():
            if own and all(table.headings.count(table.name(n)) < 2 for n in own):
                self.found[setting] = [table.name(n) for n in own]

    def codes(self, tags: list[str]) -> dict[str, str]:
        """By tag, the number or standard that was taken for good, where that was a guess."""
        coded = tags if self._roles.keys else [self._names[n] for n in self._roles.qualities]
        return dict.fromkeys(coded, self._convention) if self._convention else {}

    def pieces(self) -> Iterator[pa.Table]:
        local = self._local_pieces()
        try:
            yield from zones.in_utc(local, self._timing.zone, self._audit)
        except zones.SkippedHourError:  # a mistyped year can put a row there
            deque(local, maxlen=0)
            self._calendar.settle()
            raise
        self.units |= {tag: max(own) for tag, own in self._scales.items() if max(own)}
        if not all(self._timing.in_utc.values()):
            self.notes.append(f"times have no UTC offset, and are taken as {self._timing.zone}")

    def _good_codes(self) -> dict[int, tuple[str, ...]]:
        """By column. They are read together, as a dead tag's may show only bad ones."""
        table, good = self.table, self._clock.good_quality
        flags = [n for n in self._coded if quality.ONE_IS_BAD.search(table.keys[n])]
        if (pooled := [n for n in self._coded if n not in flags]) and not good:
            codes = sum((counted(as_text(table.head[n])) for n in pooled), Counter[str]())
            if not quality.settles(codes):
                cells = (as_text(block[n]) for block in table.blocks(pooled) for n in pooled)
                codes = sum(map(counted, cells), Counter())
            self._convention = quality.convention(table.name(pooled[0]), codes)
            good = (quality.WORDS, self._convention)
            shown = ", ".join(sorted(c for c in codes if quality.is_good(c, good))[:8]) or "empty"
            self.notes.append(f'a value counts only where "{table.name(pooled[0])}" is {shown}')
        return dict.fromkeys(pooled, good) | dict.fromkeys(flags, ("0",))

    def _values(self, block: Block, column: int, timed: np.ndarray) -> pa.Array:
        """Those that are not used, in the rows that are, go into the audit."""
        values = as_numbers(block[column], self.table.decimal)
        numbers = as_array(values)
        marked, refused = np.abs(numbers) >= OVERFLOW, np.zeros(len(numbers), bool)
        for marker in self._missing:
            marked |= np.abs(numbers - marker) <= 1e-7 * abs(marker)
        for coded in self._roles.qualities.get(column, ()):
            is_good = partial(quality.is_good, good=self._good[coded])
            refused |= mapped(as_text(block[coded]), is_good) == 0
        empty = as_array(values.is_null()) if values.null_count else False
        cells, unusable = self._audit["cells"], marked | refused
        cells[IN] += len(numbers)
        if timed.all() and not unusable.any() and not np.isnan(numbers.sum()):
            return values
        left = np.ones(len(numbers), bool)
        causes = {
            "in a row that is left out": ~timed,
            EMPTY: empty,
            "of bad quality": refused,
            "no number": np.isnan(numbers),
            MARKED: marked,
        }
        for cause, flags in causes.items():
            cells[cause] += int(np.count_nonzero(flags & left))
            left &= np.logical_not(flags)
        return pc.if_else(unusable, np.nan, values) if unusable.any() else values

    def _local_pieces(self) -> Iterator[pa.Table]:
        roles, row, dated = self._roles, 0, Counter[Stamp]()
        unread, footers = defaultdict[Stamp, LeftOut](LeftOut), defaultdict[Stamp, LeftOut](LeftOut)
        written = [n for s in roles.groups if not s.tick for n in s.columns if n != s.of_day]
        for block in pieces.ahead(self.table.blocks([*written, *roles.keys, *self._coded])):
            kept = any_time = np.zeros(len(block[0]), bool)
            for stamp, columns in roles.groups.items():
                moments = self._timing.moments(block, stamp)
                timed = ~np.isnat(moments)
                faults = self._calendar.faults(moments, self._timing.in_utc.get(stamp, False))
                sound = faults == 0
                values = {self._names[n]: self._values(block, n, sound) for n in columns}
                dated[stamp] += int(np.count_nonzero(timed))
                if stamp in footers and timed.any():
                    unread[stamp].update(footers.pop(stamp))
                if not timed.all():
                    lost, last = self._lost(block, stamp, timed, values, row)
                    unread[stamp].add(row, lost & ~last, partial(_unread, block, stamp))
                    footers[stamp].add(row, lost & last, partial(_unread, block, stamp))
                if faults.any():
                    self.left_out.add(row, timed & (faults > 0), partial(_why, moments, faults))
                any_time, timed = any_time | timed, sound
                kept = kept | timed
                zone = "UTC" if self._timing.in_utc.get(stamp) else None
                column = pa.array(moments, pa.timestamp("us", zone))
                piece = pa.table({pieces.TIME: column, **values})
                if roles.keys:
                    yield self._named(block, piece, timed)
                else:
                    for n in columns:
                        self._scales.add(self._names[n], block[n])
                    piece = piece if timed.all() else piece.filter(timed)
                    yield pieces.as_long(piece) if len(roles.groups) > 1 else piece
            row += len(kept)
            causes = {"without a time": ~any_time, "with an impossible time": any_time & ~kept}
            self._audit["rows"].update({k: v.sum() for k, v in (causes | {USED: kept}).items()})
            self._audit["rows"][IN] += len(kept)
        for stamp, rows in unread.items():
            if not limits.is_few(count := len(rows), count + dated[stamp]):
                place, reason = rows.named(self.table)[0]
                raise DataError(
                    f"{count:,} rows have no valid time, such as {place}: {reason}; see "
                    "`time_format`"
                )
            self.left_out.update(rows)

    def _lost(
        self, block: Block, stamp: Stamp, timed: np.ndarray, values: dict[str, pa.Array], row: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The readings without a time, and the rows that are a footer unless a time follows."""
        cells, headings = as_text(block[stamp.columns[0]]), self.table.headings
        filled = np.any([np.isfinite(as_array(column)) for column in values.values()], axis=0)
        is_heading = pc.equal(cells, headings[stamp.columns[0]]).fill_null(False)
        for again in np.flatnonzero(as_array(is_heading)):
            if any(as_text(block[n][again:][:1])[0].as_py() != headings[n] for n in self._names):
                raise DataError(
                    f"data row {row + again + 1} starts a table with other headings; save each "
                    "as its own file"
                )
            filled[again] = False
        labels = pc.coalesce(cells, as_text(block[0]), "")
        total = as_array(pc.match_substring_regex(labels, SUMMARY, ignore_case=True))
        worded = ~as_array(pc.match_substring_regex(cells, r"^\d").fill_null(False))
        below = ~np.logical_or.accumulate(timed[::-1])[::-1]
        return filled & ~timed & ~total, worded & below

    def _named(self, block: Block, piece: pa.Table, timed: np.ndarray) -> pa.Table:
        """The rows of a long export, each with its tag."""
        keys = [as_text(block[n]) for n in self._roles.keys]
        tags = pc.binary_join_element_wise(*keys, ".", null_handling="replace").dictionary_encode()
        shown = [plain(tag) + " (2)" * (tag == pieces.TIME) for tag in tags.dictionary.to_pylist()]
        tags, names = pa.array(shown, pa.string()).take(tags.indices), piece.column_names[1:]
        if self._roles.unit is not None:
            self._scales.add(tags.filter(timed), block[self._roles.unit].filter(timed), True)
        if len(names) == 1 or self._is_one_value:
            self._scales.add(tags, block[next(iter(self._names))])
            values = np.fmax.reduce([as_array(column) for column in piece.columns[1:]])
            parts = [(tags, pa.array(values))]
        else:
            parts = [(pc.binary_join_element_wise(tags, name, "."), piece[name]) for name in names]
        named = timed & as_array(pc.not_equal(tags, ""))
        if any((timed & ~named & np.isfinite(as_array(values))).any() for _, values in parts):
            raise DataError("some of its rows have a value but no tag")
        long = [pa.table([piece[pieces.TIME], *part], pieces.LONG).filter(named) for part in parts]
        return pa.concat_tables(long).drop_null()


def _unread(block: Block, stamp: Stamp, row: int) -> str:
    text = stamp.text([column[row : row + 1] for column in block])[0].as_py().strip()
    return f'"{text[:60]}" is no valid time' if text else "its time is missing"


def _why(moments: np.ndarray, faults: np.ndarray, row: int) -> str:
    return f"{np.datetime_as_string(moments[row], 'm').replace('T', ' ')} {REASONS[faults[row]]}"
