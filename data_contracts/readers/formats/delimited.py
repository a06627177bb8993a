"""Tables as CSV or other delimited text, streamed in blocks of whole lines."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from data_contracts.errors import DataError
from data_contracts.readers.layout import Layout
from data_contracts.readers.table import Block, Table
from data_contracts.readers.text.decoding import NOT_TEXT, SEPARATORS, decoded
from data_contracts.readers.text.framing import Frame, find_frame, row_starts
from data_contracts.readers.text.numbers import as_text
from data_contracts.readers.text.stated import Stated, in_preamble

HEAD = 2**18  # characters in which the layout is sought
HEAD_LINES = (400, 5000)  # the second, where a preamble fills the first
BLOCK = 2**23
NOT_ASCII = bytes(range(128, 256))
NUMERIC = (pa.float64(), pa.int64(), pa.null())
SPARE = 8  # further columns, which catch rows that are too long


def read(path: Path, layout: Layout) -> list[Table]:
    with path.open("rb") as source:
        head = source.read(BLOCK).rstrip(NOT_ASCII)  # it may end within a character
    encoding = layout.encoding or decoded(head).encoding.replace("_", "-")
    table = table_in(lambda: path.open(encoding=encoding), layout)
    hint = "; if names look garbled, set `encoding`" * (encoding == "cp1252")
    notes = [f"read as {encoding.upper()} text{hint}", *table.notes]
    found = table.found | ({} if head.isascii() else {"encoding": encoding})
    return [replace(table, notes=notes, found=found)]


def table_in(opened: Callable[[], TextIO], layout: Layout) -> Table:
    with opened() as source:
        above = [_lines(source, 0) for _ in range(layout.skip_rows or 0)]
        lines = _lines(source, HEAD).removeprefix("\ufeff").split("\n")
        if len(lines) < 40:
            lines = ("\n".join(lines) + _lines(source, 16 * HEAD)).split("\n")
    if max(map(len, lines)) > 4 * HEAD:
        raise DataError("its lines are too long for a table; it needs one row per sample or time")
    digits = sum(line.lstrip('"-+ ')[:1].isdigit() for line in lines[: HEAD_LINES[0]])
    try:
        frame = find_frame(lines[: HEAD_LINES[digits < 40]], layout, above)
    except csv.Error as error:
        raise DataError(f"its rows do not form a table: {error}") from error
    notes, found = [], dict[str, object]()
    if not layout.separator and len(frame.headings) > 1:
        notes.append(f"columns are parted by {SEPARATORS[frame.separator]}")
        marks = {"separator": frame.separator, "decimal": frame.decimal}
        found = {setting: mark for setting, mark in marks.items() if mark}
    if frame.decimal == ",":
        notes.append("the comma is the decimal mark")
    if skipped := sum(map(bool, frame.preamble)):
        notes.append(f"{skipped} line(s) above the data are neither data nor the headings")
    if not any(frame.headings):
        notes.append("it has no headings, so columns are numbered from 1")
    return Table(
        frame.headings,
        frame.units,
        lambda text, small: (block for _, block in _blocks(opened, frame, text, small)),
        frame.decimal,
        Stated.among(in_preamble(frame.preamble)),
        notes,
        lines=partial(_lines_of, opened, frame),
        layout=layout,
        found=found,
    )


def _lines(source: TextIO, size: int) -> str:
    try:
        # Decoding copies the text several times, which costs little while it fits in the cache.
        texts = [source.read(min(HEAD, left)) for left in range(size, 0, -HEAD)]
        text = "".join([*texts, source.readline(BLOCK)])
    except UnicodeError:
        raise DataError(NOT_TEXT) from None
    if "\0" in text:
        raise DataError(f"it holds zero bytes, so it is only partly written, or {NOT_TEXT}")
    return text


def _blocks(
    opened: Callable[[], TextIO], frame: Frame, text: Collection[int] = (), small: bool = False
) -> Iterator[tuple[str, Block]]:
    """Each block's lines, and its rows."""
    before = 0
    with opened() as source:
        for _ in range(frame.skipped):  # a parser would heed a stray quote in a title
            source.readline()
        while lines := _lines(source, 4 * HEAD if small else BLOCK).removeprefix("\ufeff"):
            if '"' in lines and lines.count('"') % 2:  # the block may end within a quoted cell
                lines += _rest_of_cell(source)
            if not lines.endswith("\n"):
                lines = lines.rstrip("\x1a")
                _require_whole_last_line(lines, frame.separator)
            block = _parse(lines, frame, text, before)
            before += len(block[0])
            yield lines, block


def _lines_of(opened: Callable[[], TextIO], frame: Frame, rows: Sequence[int]) -> dict[int, int]:
    """The parsers count no lines, so a block's are trusted only if they come to as many rows."""
    found, before, above = dict[int, int](), 0, frame.skipped
    for lines, (cells, *_) in _blocks(opened, frame):
        here = [row for row in rows if before <= row < before + len(cells)]
        if here and len(starts := row_starts(lines.split("\n"), frame.separator)) == len(cells):
            found |= {row: above + starts[row - before] + 1 for row in here}
        before, above = before + len(cells), above + lines.count("\n")
        if before > rows[-1]:
            break
    return found


def _rest_of_cell(source: TextIO) -> str:
    rest = ""
    while len(rest) < HEAD and not rest.count('"') % 2 and (line := _lines(source, 0)):
        rest += line
    return rest


def _require_whole_last_line(lines: str, separator: str) -> None:
    """A last line without an ending is cut short if it breaks a form that those above it keep."""
    *above, last = [
        line.split(separator if separator != " " else None) or [""]
        for line in lines.rsplit("\n", 31)[1:] or [""]
    ]
    if len(above) < 3 or len({len(row) for row in above}) > 1:
        return
    is_data = re.fullmatch(r'"?[-+\d][-+\d.,:/ TeE]*"?', last[0].strip()) or any(
        last[0] == row[0] != "" for row in above
    )
    *decimals, kept = (re.sub(r"^[^.,]*.?", "", row[-1]) for row in (*above, last))
    # Where decimals are padded with zeros to one length, a number with fewer has lost some.
    fixed = len(above) > 20 and len(set(map(len, decimals))) == 1 and "".join(decimals).isdigit()
    shorter = fixed and any(d.endswith("0") for d in decimals) and len(kept) < len(decimals[0])
    if is_data and (len(last) < len(above[0]) or shorter):
        raise DataError("it is cut short in the middle of its last line")


def _parse(lines: str, frame: Frame, text: Collection[int], before: int) -> Block:
    width, content = len(frame.headings), lines.encode()
    columns = _even_rows(content, frame, text) or _ragged_rows(content, frame)
    for spare in columns[width:]:
        if (filled := as_text(spare).is_valid()).true_count:
            row = before + pc.index(filled, True).as_py() + 1
            raise DataError(f"data row {row} has more than {width} values")
    columns = columns[:width] + [pa.nulls(len(columns[0]), pa.float64())] * (width - len(columns))
    if '"' in lines and lines.count("\n") > len(columns[0]):
        _require_closed_quotes(columns, frame.separator)
    return columns


def _require_closed_quotes(columns: Block, separator: str) -> None:
    swallowed = rf"\n([^\n{separator}]*[{separator}]){{{min(len(columns) - 1, 20)}}}[^\n]*\n"
    texts = (column for column in columns if pa.types.is_string(column.type))
    if any(pc.match_substring_regex(column, swallowed).true_count for column in texts):
        raise DataError("a quote in it is not closed, and swallows the rows that follow")


def _even_rows(content: bytes, frame: Frame, text: Collection[int]) -> Block | None:
    """The quick way, for rows of one length. Arrow finds the columns that hold only numbers."""
    if frame.separator == " " or content.isspace():
        return None
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(block_size=2**20, autogenerate_column_names=True),
            arrow_csv.ParseOptions(delimiter=frame.separator, newlines_in_values=b'"' in content),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types={f"f{number}": pa.string() for number in text},
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=frame.decimal or ".",
                true_values=[],  # flags and timestamps stay as they are written
                false_values=[],
                timestamp_parsers=["%%"],
            ),
        )
    except pa.ArrowInvalid:
        return None
    whole = [number for number, kind in enumerate(table.schema.types) if kind == pa.int64()]
    if whole and b"0x" in content:  # a code or a name, which Arrow takes for a number
        return _even_rows(content, frame, [*text, *whole])
    cast = (c.cast("double" if c.type in NUMERIC else "string", safe=False) for c in table.columns)
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in cast]


def _ragged_rows(content: bytes, frame: Frame) -> Block:
    names = range(len(frame.headings) + SPARE)
    # A first row of full length, lest pandas take the surplus of a longer one for an index.
    full = frame.separator.join("0" * len(names)).encode() + b"\n"
    try:
        cells = pd.read_csv(
            io.BytesIO(full + content),
            sep=r"\s+" if frame.separator == " " else frame.separator,
            names=names,
            dtype="str",
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
        )
    except pd.errors.ParserError as error:
        cause = "a quote is not closed" if "EOF inside" in str(error) else "some are far too long"
        raise DataError(f"its rows do not form a table: {cause}") from error
    table = pa.Table.from_pandas(cells[1:], preserve_index=False)
    return [column.combine_chunks().cast(pa.string()) for column in table.columns]
