"""Tables as CSV or other delimited text, streamed in blocks of whole lines."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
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
        found = {"separator": frame.separator} | (
            {"decimal": frame.decimal} if frame.decimal else {}
        )
    if frame.decimal == ",":
        notes.append("the comma is the decimal mark")
    if skipped := sum(map(bool, frame.preamble)):
        notes.append(f"{skipped} line(s) above the data are neither data nor the headings")
    if not any(frame.headings):
        notes.append("it has no headings, so columns are numbered from 1")
    return Table(
        frame.headings,
        frame.units,
        partial(_blocks, opened, frame, BLOCK),
        partial(_blocks, opened, frame, 4 * HEAD, ()),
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
    opened: Callable[[], TextIO], frame: Frame, size: int, text: Collection[int]
) -> Iterator[Block]:
    worded, before = set(text), 0
    for lines in _texts(opened, frame, size):
        if not lines.isspace():
            block = _parse(lines, frame, worded, before)
            before += len(block[0])
            yield block


def _texts(opened: Callable[[], TextIO], frame: Frame, size: int) -> Iterator[str]:
    with opened() as source:
        for _ in range(frame.skipped):  # a parser would heed a stray quote in a title
            source.readline()
        while lines := _lines(source, size).removeprefix("\ufeff"):
            if '"' in lines and lines.count('"') % 2:  # the block may end within a quoted cell
                lines += _rest_of_cell(source)
            if not lines.endswith("\n"):
                lines = lines.rstrip("\x1a")
                _require_whole_last_line(lines, frame.separator)
            if lines:
                yield lines


def _lines_of(opened: Callable[[], TextIO], frame: Frame, rows: Sequence[int]) -> dict[int, int]:
    """The parsers count no lines, so a block's are trusted only if they come to as many rows."""
    found, worded, before, above = dict[int, int](), set[int](), 0, frame.skipped
    for lines in _texts(opened, frame, BLOCK):
        count = 0 if lines.isspace() else len(_parse(lines, frame, worded, before)[0])
        if here := [row for row in rows if before <= row < before + count]:
            starts = row_starts(lines.split("\n"), frame.separator)
            if len(starts) == count:
                found |= {row: above + starts[row - before] + 1 for row in here}
        before, above = before + count, above + lines.count("\n")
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


def _parse(lines: str, frame: Frame, worded: set[int], before: int) -> Block:
    """`worded` are the columns to leave as text. It gains those that turn out to hold any."""
    width, content = len(frame.headings), lines.encode()
    columns = None
    if frame.separator != " ":
        if not before:
            worded |= _worded_in(content[: content.find(b"\n", HEAD // 4) + 1 or None], frame)
        columns = _even_rows(content, frame, worded)
        if columns is None and (more := _worded_in(content, frame) - worded):
            worded |= more
            columns = _even_rows(content, frame, worded)
    if columns is None:
        columns = _ragged_rows(content, frame)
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
    for column in columns:
        if (
            pa.types.is_string(column.type)
            and pc.match_substring_regex(column, swallowed).true_count
        ):
            raise DataError("a quote in it is not closed, and swallows the rows that follow")


def _even_rows(content: bytes, frame: Frame, worded: Collection[int]) -> Block | None:
    """The quick way, for rows of one length in which all other columns hold plain numbers."""
    types = {
        f"f{number}": pa.string() if number in worded else pa.float64()
        for number in range(len(frame.headings))
    }
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(block_size=2**20, autogenerate_column_names=True),
            arrow_csv.ParseOptions(delimiter=frame.separator, newlines_in_values=b'"' in content),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=frame.decimal or ".",
            ),
        )
        return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return None


def _worded_in(content: bytes, frame: Frame) -> set[int]:
    """The columns that hold more than plain numbers."""
    worded = set()
    for number, cells in enumerate(_even_rows(content, frame, range(len(frame.headings))) or []):
        text = pc.utf8_trim(cells.cast(pa.string()), " ")
        if frame.decimal == ",":
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        try:
            text[:20].cast(pa.float64())  # a cast that fails is slow, so first try a short one
            text.cast(pa.float64())
        except pa.ArrowInvalid:
            worded.add(number)
    return worded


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
