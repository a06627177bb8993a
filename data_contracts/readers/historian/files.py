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


def read_export(path: Path, clock: Clock, markers: bool = True) -> tuple[pd.DataFrame, list[str]]:
    """The readings by time, with NaN for a bad one, and the rows that were left out.

    Readings keep their own times if all tags share them, and are otherwise put on one interval.
    """
    export = _export(path, clock, _held)
    export, frames, values = export.without(export.markers if markers else {}), [], 0
    for frame in merging.merge(export, clock.interval):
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
    tables, calendar = read_tables(path, clock.layout), Calendar(clock.timezone)
    with suppress(ReadAgain):
        return _read(tables, path.stem, clock, calendar, keep)
    return _read(tables, path.stem, clock, calendar, keep)


def _read(tables: list[Table], name: str, clock: Clock, calendar: Calendar, keep: Keep) -> Export:
    several, audit, sheets = len(tables) > 1, Audit(), list[Readings]()
    dated = [table for table in tables if several and stamps_of(table)] or tables[:1]
    notes = [f'the sheet "{table.sheet}" has no times' for table in tables if table not in dated]
    for table in dated:
        title = table.sheet if len(dated) > 1 else name
        try:
            sheets.append(Readings(table, clock, title, calendar, audit))
        except DataError as error:
            if isinstance(error, SettingNeededError) or (table is dated[-1] and not sheets):
                raise
            notes.append(f'the sheet "{table.sheet}" is left out: {error}')

    def read() -> Iterator[pa.Table]:
        piece = None
        for piece in filter(len, _joined(sheets, notes) if sheets[1:] else sheets[0].pieces()):
            yield piece
        calendar.settle()
        if piece is None:
            rows = _left_out(sheets, several)
            reason = f"none of its times can be used, such as {rows[0]}" if rows else NO_READINGS
            raise DataError(reason)

    export = survey(read(), keep, audit)
    return replace(
        export,
        units={tag: unit for sheet in sheets for tag, unit in sheet.units.items() if unit},
        notes=[*dict.fromkeys(n for sheet in sheets for n in sheet.notes), *notes, *export.notes],
        left_out=_left_out(sheets, several),
        codes={tag: code for sheet in sheets for tag, code in sheet.codes(export.tags).items()},
        found={} if sheets[1:] else sheets[0].found,
        audit=audit.closed(),
    )


def _left_out(sheets: list[Readings], several: bool) -> list[str]:
    named = [
        f'{place} of "{sheet.table.sheet}": {reason}' if several else f"{place}: {reason}"
        for sheet in sheets
        for place, reason in sheet.left_out.named(sheet.table)
    ][:MOST_NAMED]
    more = sum(len(sheet.left_out) for sheet in sheets) - len(named)
    return [*named, f"and {more} more row{'s' * (more > 1)}"] if more else named


def _joined(sheets: list[Readings], notes: list[str]) -> list[pa.Table]:
    """Sheets continue one another, unless two have one tag over the same period."""
    read = {sheet.table.sheet: list(filter(len, sheet.pieces())) for sheet in sheets}
    whole = {name: pa.concat_tables(parts) for name, parts in read.items() if parts}
    if any(_overlap(*pair) for pair in combinations(whole.values(), 2)):
        notes.append("sheets have the same tags and times, so tags are `sheet/tag`")
        return [_prefixed(f"{name}/", piece) for name, piece in whole.items()]
    alike = len({tuple(piece.column_names) for piece in whole.values()}) == 1
    return [piece if alike else pieces.as_long(piece) for piece in whole.values()]


def _overlap(one: pa.Table, other: pa.Table) -> bool:
    spans = [(times.min(), times.max()) for times in map(pieces.times_of, (one, other))]
    shared = min(end for _, end in spans) - max(start for start, _ in spans)
    same_tags = set(pieces.tags_of(one)) & set(pieces.tags_of(other))
    return bool(same_tags and 2 * shared > min(end - start for start, end in spans))


def _prefixed(prefix: str, piece: pa.Table) -> pa.Table:
    long = pieces.as_long(piece)
    return long.set_column(1, pieces.TAG, pc.binary_join_element_wise(prefix, long[pieces.TAG], ""))
