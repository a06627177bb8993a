"""A historian's export as a table of readings: a row per UTC time, and a column per tag."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits, parquet
from data_contracts.errors import DataError, SettingNeededError
from data_contracts.readers import read_tables
from data_contracts.readers.audit import Audit
from data_contracts.readers.historian import merging, pieces
from data_contracts.readers.historian.cadence import Export, Keep, survey
from data_contracts.readers.historian.exports import Readings
from data_contracts.readers.historian.roles import NO_READINGS
from data_contracts.readers.historian.stamps import stamps_of
from data_contracts.readers.historian.strays import MOST_NAMED, Calendar, ReadAgain
from data_contracts.readers.table import Table
from data_contracts.readers.text.times import Clock

SHORTEN = "export a shorter period or a longer interval"


def read_history(path: Path, clock: Clock) -> pd.DataFrame:
    """Sorted by time. Whatever is not a finite number of good quality, such as `Bad`, is NaN.

    Readings keep their own times if all tags share them, and are otherwise put on one interval.
    """
    return read_export(path, clock)[0]


def read_export(path: Path, clock: Clock, markers: bool = True) -> tuple[pd.DataFrame, list[str]]:
    """The readings as `read_history` gives them, and the rows that were left out."""
    export = _export(path, clock, _held)
    export, frames, values = export.without(export.markers if markers else {}), [], 0
    for frame in merging.merge([export], clock.interval, own_times=not export.holds):
        values += frame.size
        limits.check(values, limits.MOST_HISTORY_VALUES, "values or more", SHORTEN)
        frames.append(frame)
    return pd.concat(frames), export.left_out


def _held(read: Iterator[pa.Table]) -> list[parquet.Part]:
    held, values = list[parquet.Part](), 0
    for piece in read:
        values += len(piece) * (1 if pieces.is_long(piece) else piece.num_columns - 1)
        limits.check(values, limits.MOST_HISTORY_VALUES, "values or more", SHORTEN)
        held.append(partial(pieces.select, piece))
    return held


def store_export(path: Path, clock: Clock, target: Path) -> Export:
    """Copies the readings to a Parquet file, holding only a block of them at a time."""

    def stored(read: Iterator[pa.Table]) -> list[parquet.Part]:
        parquet.write_parts(read, target)
        return parquet.parts_of(target)

    return _export(path, clock, stored)


def _export(path: Path, clock: Clock, keep: Keep) -> Export:
    source = partial(
        _Source, read_tables(path, clock.layout), path.stem, clock, Calendar(clock.timezone)
    )
    with suppress(ReadAgain):
        return source().export(keep)
    return source().export(keep)


class _Source:
    """The readings in all of a file's sheets."""

    def __init__(self, tables: list[Table], name: str, clock: Clock, calendar: Calendar) -> None:
        self._calendar, self._several, self._audit = calendar, len(tables) > 1, Audit()
        dated = [table for table in tables if len(tables) > 1 and stamps_of(table)] or tables[:1]
        self._notes = [f'the sheet "{t.sheet}" has no times' for t in tables if t not in dated]
        self._sheets: dict[str, Readings] = {}
        for table in dated:
            self._add(table, clock, table.sheet if len(dated) > 1 else name, table is dated[-1])

    def _add(self, table: Table, clock: Clock, title: str, last: bool) -> None:
        try:
            self._sheets[table.sheet] = Readings(table, clock, title, self._calendar, self._audit)
        except DataError as error:
            if isinstance(error, SettingNeededError) or (last and not self._sheets):
                raise
            self._notes.append(f'the sheet "{table.sheet}" is left out: {error}')

    def pieces(self) -> Iterator[pa.Table]:
        first, *others = self._sheets.values()
        found = 0
        for piece in self._joined() if others else first.pieces():
            if len(piece):
                found += 1
                yield piece
        self._calendar.settle()
        if not found and (left_out := self._left_out()):
            raise DataError(f"none of its times can be used, such as {left_out[0]}")
        if not found:
            raise DataError(NO_READINGS)

    def _joined(self) -> list[pa.Table]:
        """Sheets continue one another, unless two have one tag over the same period."""
        read = {name: list(sheet.pieces()) for name, sheet in self._sheets.items()}
        sheets = {
            name: pa.concat_tables(parts) for name, parts in read.items() if sum(map(len, parts))
        }
        if any(_overlap(*pair) for pair in combinations(sheets.values(), 2)):
            self._notes.append("sheets have the same tags and times, so tags are `sheet/tag`")
            sheets = {name: _prefixed(f"{name}/", piece) for name, piece in sheets.items()}
        if len({tuple(piece.column_names) for piece in sheets.values()}) > 1:
            return [pieces.as_long(piece) for piece in sheets.values()]
        return list(sheets.values())

    def export(self, keep: Keep) -> Export:
        export, sheets = survey(self.pieces(), keep, self._audit), self._sheets.values()
        units = {k: v for sheet in sheets for k, v in sheet.units.items() if v}
        notes = [*dict.fromkeys(note for sheet in sheets for note in sheet.notes), *self._notes]
        notes += [
            f"{m:g} stands for no value in {t}" for t, own in export.markers.items() for m in own
        ]
        first, *others = sheets
        return replace(
            export,
            units=units,
            notes=notes + export.notes,
            left_out=self._left_out(),
            codes={tag: code for sheet in sheets for tag, code in sheet.codes(export.tags).items()},
            found={} if others else first.found,
            audit=self._audit.closed(),
        )

    def _left_out(self) -> list[str]:
        named = [
            f'{place} of "{name}": {reason}' if self._several else f"{place}: {reason}"
            for name, sheet in self._sheets.items()
            for place, reason in sheet.named(sheet.left_out)
        ][:MOST_NAMED]
        more = sum(len(sheet.left_out) for sheet in self._sheets.values()) - len(named)
        return [*named, f"and {more} more row{'s' * (more > 1)}"] if more else named


def _overlap(one: pa.Table, other: pa.Table) -> bool:
    spans = [(times.min(), times.max()) for times in map(pieces.times_of, (one, other))]
    shared = min(end for _, end in spans) - max(start for start, _ in spans)
    same_tags = set(pieces.tags_of(one)) & set(pieces.tags_of(other))
    return bool(same_tags and 2 * shared > min(end - start for start, end in spans))


def _prefixed(prefix: str, piece: pa.Table) -> pa.Table:
    long = pieces.as_long(piece)
    return long.set_column(1, pieces.TAG, pc.binary_join_element_wise(prefix, long[pieces.TAG], ""))
