"""Turns bytes into text, and lines into cells."""

import csv
from collections.abc import Callable

import charset_normalizer

from data_contracts.errors import DataError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
# The last two may also lie within a value.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def encoding_of(content: bytes) -> str:
    allowed = ENCODINGS if b"\0" in content else ["utf_8", "cp1252"]
    match = charset_normalizer.from_bytes(content, cp_isolation=allowed, threshold=1).best()
    if match is None or "\0" in str(match):
        raise DataError("it is not text, or is only partly written; save it as CSV in UTF-8")
    return "utf_8_sig" if match.encoding in ("utf_8", "ascii") else match.encoding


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
