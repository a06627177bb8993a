"""Finds the table in a text file: its encoding, separator, decimal mark and first row."""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd

from data_contracts.errors import DataError

HEAD_BYTES = 262_144
MOST_BYTES = 8_000_000_000
MOST_COLUMNS = 10_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma or a space may also lie within a value
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r"[-+−]?[\d. \u00a0\u202f]*,\d+([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+")
DATE = (
    r"(\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"([ T].*)?"
)
MOMENT = re.compile(DATE + r"|\d{1,2}:\d\d(:\d\d([.,]\d+)?)?")


def encoding_of(content: bytes) -> str:
    match = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if match is None or "\0" in str(match):
        raise DataError("it is not text; save it as CSV in UTF-8")
    return "utf_8_sig" if match.encoding in ("utf_8", "ascii") else match.encoding


def split_lines(lines: list[str], separator: str) -> list[list[str]]:
    """Each line's trimmed cells, less the empty ones at its end."""
    rows = []
    for line in lines:
        if separator == " ":
            line = line.strip().replace("\t", " ")
        cells = [
            c.strip()
            for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
    return rows


@dataclass(frozen=True)
class Layout:
    """`headers` are the rows above the data that span the table, topmost first."""

    encoding: str
    separator: str
    decimal: str
    skipped_lines: int
    width: int
    headers: list[list[str]]


def find_layout(path: Path) -> Layout:
    if path.stat().st_size > MOST_BYTES:
        raise DataError(f"it is larger than the limit of {MOST_BYTES // 10**9} GB; split it")
    with path.open("rb") as source:
        head = source.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:  # end on a whole line, and so on a whole character
        wide = head.startswith(codecs.BOM_UTF16_LE)
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 + wide] or head
    encoding = encoding_of(head)
    lines = re.split(r"\r\n|\r|\n", head.decode(encoding))[:400]
    if max(map(len, lines)) >= csv.field_size_limit():
        raise DataError("its lines are too long for a table; it needs one row per sample or time")

    separator = _separator(lines)
    rows = split_lines(lines, separator)
    data = [number for number, row in enumerate(rows) if _is_data(row)]
    if not data:
        raise DataError("it holds no rows of numbers" if any(rows) else "it is empty")
    usual = Counter(len(rows[number]) for number in data).most_common(1)[0][0]
    # A preamble's line, such as "Rate,12000", starts with a word or is shorter than the table.
    first = next(
        (
            n
            for n in data
            if _is_value(rows[n][0]) and (len(rows[n]) >= usual or _starts_with_time(rows[n]))
        ),
        data[0],
    )
    while first and rows[first - 1] and _is_gappy_data(rows[first - 1], usual):
        first -= 1
    if first + 1 in data and rows[first] in (
        [*map(str, range(usual))],
        ["", *map(str, range(usual - 1))],
    ):
        first += 1  # columns that a program numbered from 0

    above = [row for row in rows[:first] if row]
    if separator == " " and above and above[-1][0] == "#":
        above[-1] = above[-1][1:]
    headers: list[list[str]] = []
    while (
        above and len(above[-1]) >= (usual if not headers else min(usual, 2)) and len(headers) < 4
    ):
        headers.insert(0, above.pop())
    if above and not headers and len(above[-1]) == usual - 1 > 0 and separator != " ":
        headers = [["", *above[-1]]]  # R leaves out the heading of its row names
    width = max(len(row) for row in [*headers[-1:], *(rows[n] for n in data if n >= first)])
    if width > MOST_COLUMNS:
        raise DataError(f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}")
    decimal = _decimal([cell for row in rows[first:] for cell in row], separator)
    return Layout(encoding, separator, decimal, first, width, headers)


def _is_value(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (NUMBER, DECIMAL_COMMA, MOMENT))


def _starts_with_time(row: list[str]) -> bool:
    return bool(row and MOMENT.fullmatch(row[0]))


def _is_data(row: list[str]) -> bool:
    return _starts_with_time(row) or 2 * sum(map(_is_value, row[:40])) >= len(row[:40]) > 0


def _is_gappy_data(row: list[str], width: int) -> bool:
    """A first row with a value missing or spoilt, which must not pass for a header."""
    values = sum(map(_is_value, row))
    gaps = sum(cell.lower().lstrip("+-") in ("nan", "inf", "#n/a") for cell in row)
    return (values + gaps == len(row) and gaps > 0) or (len(row) >= width and 2 * values > width)


def _separator(lines: list[str]) -> str:
    """The first that parts most lines into values. A single column gets the first of all."""
    filled = [line for line in lines if line.strip(" \t;,|")]
    tail = filled[-40:]
    for separator in SEPARATORS:
        parted = [line for line in tail if separator in line.strip(" ")]
        fits = 2 * sum(map(_is_data, split_lines(parted, separator))) >= len(tail)
        if fits and not (separator == "," and _commas_are_decimal(filled, tail[1:])):
            return separator
    return SEPARATORS[0]


def _commas_are_decimal(lines: list[str], data: list[str]) -> bool:
    """`0,125` is one number, unless a heading names two columns."""
    titles = [row for row in split_lines(lines, ",") if row and not _is_data(row)]
    if titles and len(titles[-1]) == 2 and all(len(line.split()) == 1 for line in data):
        return False
    return all(NUMBER.fullmatch(part) for line in data for part in line.split())


def _decimal(cells: list[str], separator: str) -> str:
    commas = [cell for cell in cells[:5000] if DECIMAL_COMMA.fullmatch(cell)]
    if not all(GROUPED.fullmatch(cell) for cell in commas):
        return ","
    if commas and not any("." in cell and NUMBER.fullmatch(cell) for cell in cells[:5000]):
        if separator == ";":
            return ","
        raise DataError(f'"{commas[0]}" can be a decimal or thousands; save it without grouping')
    return "."


def read_cells(path: Path, layout: Layout) -> pd.DataFrame:
    """The data rows, with columns numbered from 0: numbers where all are, else text."""
    spare = layout.width  # further columns catch rows that are too long
    try:
        with path.open(encoding=layout.encoding, errors="replace") as source:
            for _ in range(layout.skipped_lines):  # pandas would heed a stray quote in a title
                source.readline()
            cells = pd.read_csv(
                source,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                names=range(spare + 8),
                skipinitialspace=True,
                low_memory=False,
            )
    except pd.errors.ParserError as error:
        raise DataError(
            f"its rows do not form a table: {str(error).split('error: ')[-1].strip()}"
        ) from error
    overlong = cells.iloc[:, spare:].notna().any(axis=1)
    if overlong.any():
        raise DataError(f"data row {overlong.argmax() + 1} has more than {spare} values")
    return cells.iloc[:, :spare].dropna(how="all")


def numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """A column as numbers, with NaN for whatever is not one."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype("str").str.normalize("NFKC").str.strip().str.replace("−", "-")
    text = text.str.replace(
        r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True
    )  # as accounts have it
    grouping = "[. ']" if decimal == "," else "[, ']"
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+(\{decimal}\d*)?")
    text = text.mask(grouped, text.str.replace(grouping, "", regex=True))
    return pd.to_numeric(text.str.replace(decimal, "."), errors="coerce").astype("float64")


def column_names(layout: Layout) -> list[str]:
    """From the lowest header row that tells the columns apart, as a row of units does not."""
    rows = [[cell.lstrip("#% ") for cell in row][: layout.width] for row in layout.headers]
    naming = [row for row in rows if len(set(row)) == len(row) and not _is_units(row)]
    names = (naming or rows[:1] or [[]])[-1]
    names = [name or str(n) for n, name in enumerate(names + [""] * (layout.width - len(names)), 1)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise DataError(f'several columns are called "{repeated[0]}"; give each its own name')
    return names


def _is_units(row: list[str]) -> bool:
    unit = re.compile(r"[\[(].*[\])]|m?s|sec|g|m?V|m?m/s\S*|°\w|%|Pa|bar|k?W|-|")
    return all(unit.fullmatch(cell) for cell in row)
