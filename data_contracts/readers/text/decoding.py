"""Turns bytes into text, and lines into cells."""

import csv
from collections.abc import Callable

import charset_normalizer

from data_contracts.errors import DataError

NOT_TEXT = 'it is not text in the expected encoding; set `encoding`, such as "cp1251" or "gbk"'
# The last two may also lie within a value.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def decoded(content: bytes, code_page: str | None = None) -> charset_normalizer.CharsetMatch:
    """As Unicode, or else in the code page."""
    allowed = ["utf_8", "utf_16", code_page or "cp1252"]
    if not (matches := charset_normalizer.from_bytes(content, cp_isolation=allowed, threshold=1)):
        raise DataError(NOT_TEXT)
    # The library's own `best` goes by language, and finds valid UTF-8 likelier when garbled.
    return min(matches, key=lambda match: not match.encoding.startswith("utf"))


def separator_that(fits: Callable[[str], bool], single_column: str) -> str:
    """The least ambiguous separator that fits, or else the one for a single column."""
    return next(filter(fits, SEPARATORS), single_column)


def split_line(line: str, separator: str) -> list[str]:
    """A line's trimmed cells, less the empty ones at its end."""
    if separator == " ":
        line = line.strip().replace("\t", " ")
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    else:
        cells = line.split(separator if separator != " " else None)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
