"""Excel workbooks. Each sheet is read as the text that it would be saved as."""

import csv
import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from data_contracts import limits
from data_contracts.errors import DataError, parsing
from data_contracts.readers.formats.delimited import table_in
from data_contracts.readers.layout import Layout
from data_contracts.readers.table import Table
from data_contracts.readers.text.numbers import decimal_mark
from data_contracts.sources import filesystem

MOST_CELLS = 25_000_000
MOST_XML_BYTES = 1_500_000_000
LONGEST_CELL = 500
SAVE_AS_CSV = "save it as CSV"


def read(path: Path, layout: Layout) -> list[Table]:
    tables, refused = [], {}
    for name, text, decimal in sheets(path, layout.decimal):
        saved = replace(layout, separator="\t", decimal=decimal)
        try:
            tables.append(replace(table_in(partial(_opened, text), saved), sheet=name))
        except DataError as error:
            refused[name] = str(error)
    if not tables:
        raise DataError(next(iter(refused.values()), "it is empty"))
    tables[0].notes.extend(f'the sheet "{name}" is left out: {refused[name]}' for name in refused)
    return tables


def _opened(text: bytes) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8")


def sheets(path: Path, mark: str | None = None) -> Iterator[tuple[str, bytes, str]]:
    """Each visible, filled sheet: its name, its cells parted by tabs, and their decimal mark."""
    cells, size, packed = 0, 0, filesystem.size_of(path)
    with path.open("rb") as source, parsing("Excel"):
        if zipfile.is_zipfile(source):
            _check_archive(source, packed)
        source.seek(0)
        workbook = CalamineWorkbook.from_filelike(source)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            cells += sheet.height * sheet.width
            limits.check(cells, MOST_CELLS, "cells or more", SAVE_AS_CSV)
            if not sheet.height:
                continue
            typed = (c for row in sheet.to_python(nrows=400) for c in row if isinstance(c, str))
            decimal = mark or decimal_mark(typed, ";")
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            for row in sheet.iter_rows(preserve_errors=True):
                size += writer.writerow([_text(cell, decimal) for cell in row])
                limits.check_unpacked(size, packed)
            yield about.name, text.getvalue().encode(), decimal


def _text(cell: Any, decimal: str) -> str:
    if type(cell) is float:
        number = repr(cell).removesuffix(".0")
        return number.replace(".", ",") if decimal == "," else number
    if isinstance(cell, str):
        return " ".join(cell[:LONGEST_CELL].split())
    if isinstance(cell, dt.timedelta):  # a time of day, formatted as a duration
        seconds = cell.total_seconds()
        return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:09.6f}"
    return str(getattr(cell, "value", cell))


def _check_archive(source: IO[bytes], size: int) -> None:
    """A sheet is loaded as a full rectangle, so two far corners would fill the memory."""
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        limits.check_unpacked(sum(member.file_size for member in members), size, MOST_XML_BYTES)
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise DataError("it is no Excel workbook; save it as .xlsx or CSV")
        for member in members:
            letters: set[bytes] = {b""}
            rows, rest = 0, b""
            with archive.open(member) as xml:
                while chunk := xml.read(2**22):
                    found = re.findall(rb"""\sr=["']([A-Z]*)(\d{1,9})["'][^>/]*>""", rest + chunk)
                    letters.update(column for column, _ in found)
                    rows = max(rows, *map(int, {row for column, row in found if column}), 0)
                    rest = chunk[-200:]
            last = max(letters, key=lambda column: (len(column), column))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(last[:4][::-1]))
            limits.check(rows * width, MOST_CELLS, "cells in a sheet's range", SAVE_AS_CSV)
