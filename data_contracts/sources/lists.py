"""A list that a person keeps in a spreadsheet, such as a manifest: its text, header and rows."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from data_contracts import limits
from data_contracts.errors import DataError, listing
from data_contracts.readers import TABLES
from data_contracts.readers.text import decoding
from data_contracts.readers.text.headings import plain
from data_contracts.sources import filesystem

MOST_BYTES = 100_000_000
NO_VALUE = ("", "nan", "n/a", "#n/a", "na", "null", "-", "?")


def text_of(path: Path, code_page: str | None = None) -> str:
    limits.check(filesystem.size_of(path), MOST_BYTES, "bytes")
    with filesystem.opening():
        if TABLES.get(path.suffix.lower()) == "excel":
            from data_contracts.readers.formats.excel import sheets

            return next((sheet.decode() for _, sheet, _ in sheets(path)), "")
        return str(decoding.decoded(path.read_bytes(), code_page))


def value_of(cell: str, is_name: bool = False) -> str | None:
    """Without a spreadsheet's guard or spare spaces. A name may be `NA`."""
    empty = cell.casefold() in NO_VALUE and not (is_name and cell.isalpha() and len(cell) == 2)
    return None if empty else plain(cell.removeprefix("'"))


@dataclass(frozen=True)
class Layout:
    """The first of `columns` marks the header. `shared` headings may be the user's own too."""

    columns: Sequence[str]
    synonyms: Mapping[str, str]
    shared: Sequence[str] = ()

    def headings(self, row: list[str]) -> list[str]:
        header = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in row]
        return [
            self.synonyms.get(n, n) if self.synonyms.get(n) not in header else n for n in header
        ]

    def rows(self, content: str) -> Iterator[tuple[int, list[str], dict[str, str]]]:
        """Each row below the header: its line, all its cells, and those of `columns` by name."""
        header, reader = self._header(io.StringIO(content, newline=""))
        for name in self.columns:
            if header.count(name) > 1 and name not in self.shared:
                raise DataError(f"it has two `{name}` columns")
        ours = {name for name in self.columns if header.count(name) == 1}
        for raw in reader:
            line, row = reader.line_num, list(map(str.strip, raw))
            if any(row[len(header) :]):
                raise DataError(
                    f"line {line} has more cells than the header; quote any that hold a separator"
                )
            yield line, row, {n: cell for n, cell in zip(header, row, strict=False) if n in ours}

    def _header(self, text: io.StringIO) -> tuple[list[str], Any]:
        key = self.columns[0]

        def read(separator: str) -> tuple[list[str], Any]:
            text.seek(0)
            reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
            return next((h for h in map(self.headings, islice(reader, 50)) if key in h), []), reader

        # Cells hold spaces, and a title such as "File list" is no header.
        separator = decoding.separator_that(lambda s: s != " " and len(read(s)[0]) > 1, ",")
        header, reader = read(separator)
        if not header:
            raise DataError(
                f"no row has a `{key}` heading; the columns are {listing(self.columns)}"
            )
        return header, reader
