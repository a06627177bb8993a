"""Finds the table among a text's first lines: its separator, decimal mark, header and first row."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache, partial

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.layout import Layout
from data_contracts.readers.text import dates, headings, numbers
from data_contracts.readers.text.decoding import separator_that, split_line

CELLS_SEEN = 40  # of a row, to tell whether it is data
NUMBER, MOMENT = "number", "moment"
MOST_HEADER_LINES = 1000
CLOSED = re.compile(
    r'(?:(?<![^\t;|,])"(?:[^"\n]|"")*+(?:\n(?:[^"\n]|"")*+){0,3}+"(?=[\t;|,\n])|[^"\n])*+\n'
)


@dataclass(frozen=True)
class Frame:
    """`skipped` lines come before the data. `preamble` is those of them above the headings."""

    separator: str
    decimal: str
    skipped: int
    headings: list[str]
    units: list[str | None]
    preamble: list[str]


def find_frame(lines: list[str], layout: Layout, above_lines: list[str]) -> Frame:
    """`above_lines` are those that the layout skips."""
    records, decimal = _records(lines), layout.decimal
    separator = layout.separator or _separator(records)
    rows = [split_line(record, separator) for record in records]
    data = [number for number, row in enumerate(rows) if _is_data(row)]
    if not data and layout.time_format:  # times in a form of their own, beside words
        data = [number for number, row in enumerate(rows) if any(map(numbers.is_number, row))]
    if not data:
        hint = "; check its `separator`" * (sum(map(bool, rows)) > 3)
        raise DataError(f"it holds no rows of numbers{hint}" if any(rows) else "it is empty")
    usual = Counter(len(rows[number]) for number in data).most_common(1)[0][0]
    first = _first_row(rows, data, usual)
    # A logger may state its settings once, in columns of their own below their names.
    beside = [row for row in rows[:first] if row][-2:]
    pairs = [*zip(*beside, strict=False)][usual:] if len(beside) == 2 else []
    if facts := [f"{name}={value}" for name, value in pairs if numbers.is_number(value)]:
        del beside[1][usual:]
    above = _mended(rows[:first], rows[first], usual, separator)
    widths = Counter(len(rows[number]) for number in data if number >= first)
    # One long row among many is a fault, and is reported as such when it is read.
    width = max(usual, *(w for w, count in widths.items() if count > 1 or len(data) < 8), 1)
    limits.check(width, limits.MOST_COLUMNS, "columns", "it needs one row per sample or time")
    widest = max([width, *map(len, above[-headings.MOST_ROWS :])])
    stated = layout.skip_rows is not None
    names, units, heading_row = headings.name_columns(above, widest, usual, stated)
    if heading_row < len(above):
        width = max(width, len(above[heading_row]))
    limits.check(width, limits.MOST_COLUMNS, "columns")
    if decimal is None:
        cells = [cell for row in rows[first:] for cell in row]
        decimal = numbers.decimal_mark(cells[:5000], separator)
    skipped = len(above_lines) + sum(record.count("\n") + 1 for record in records[:first])
    preamble = [record for number, record in enumerate(records[:first]) if number != heading_row]
    preamble = [*map(str.strip, above_lines), *preamble, *facts]
    return Frame(separator, decimal, skipped, names[:width], units[:width], preamble)


def row_starts(lines: list[str], separator: str) -> list[int]:
    """The lines on which rows begin. A blank line is no row, unless it holds separators."""
    starts, line, blank = [], 0, " " if separator == "\t" else " \t"
    for record in _records(lines):
        if record.strip(blank):
            starts.append(line)
        line += record.count("\n") + 1
    return starts


def _records(lines: list[str]) -> list[str]:
    """A quoted cell may span a few lines. A quote that does not close by then is a stray."""
    records, number = [], 0
    while number < len(lines):
        span = 1
        if lines[number].count('"') % 2:
            closed = CLOSED.match("\n".join(lines[number : number + MOST_HEADER_LINES]) + "\n")
            span = closed[0].count("\n") if closed else 1
        records.append("\n".join(lines[number : number + span]))
        number += span
    return records


@lru_cache(maxsize=4096)
def _kind(cell: str) -> str | None:
    if numbers.NUMBER.fullmatch(cell):
        return NUMBER
    if dates.is_time_of_day(cell) or dates.date_in(cell):
        return MOMENT
    return NUMBER if numbers.is_number(numbers.ACCOUNTANTS_MINUS.sub(r"\1\2", cell)) else None


def _is_data(row: list[str]) -> bool:
    kinds = [_kind(cell) for cell in row[:CELLS_SEEN] if cell]
    return MOMENT in kinds or 2 * kinds.count(NUMBER) >= len(kinds) > 0


def _first_row(rows: list[list[str]], data: list[int], usual: int) -> int:
    """The first row that has a time, or else a number, where most rows have their first."""

    def anchor_of(row: list[str]) -> tuple[int, str]:
        kinds = [_kind(cell) for cell in row[:CELLS_SEEN]]
        kind = MOMENT if MOMENT in kinds else NUMBER
        return (kinds.index(kind) if kind in kinds else 0), kind

    column, kind = Counter(anchor_of(rows[number]) for number in data[-40:]).most_common(1)[0][0]

    def anchored(row: list[str]) -> bool:
        return len(row) > column and _kind(row[column]) == kind

    def starts(number: int) -> bool:
        if not anchored(rows[number]):
            return False
        following = [row for row in rows[number + 1 : number + 30] if row]
        # A preamble's line is shorter than the table, or has a header below it.
        header_follows = any(len(row) >= usual and not _is_data(row) for row in following[:8])
        if kind == MOMENT:
            return not header_follows or (len(rows[number]) >= usual and anchored(following[0]))
        below_header = number > 0 and len(rows[number - 1]) >= usual and not header_follows
        return len(rows[number]) >= usual or below_header

    first = next(filter(starts, data), data[0])
    while first and _is_spoilt_data(rows[first - 1], usual, column, kind):
        first -= 1
    if kind == MOMENT and column >= usual and first - 1 in data:
        raise DataError("its rows gain a column midway; save each part as its own file")
    numbered = ([*map(str, range(usual))], ["", *map(str, range(usual - 1))])
    if first + 1 in data and rows[first] in numbered and (usual > 1 or not first):
        first += 1  # columns that a program numbered from 0
    return first


def _is_spoilt_data(row: list[str], usual: int, column: int, kind: str) -> bool:
    """A first row with a value missing or spoilt, which must not pass for a header."""
    values = [cell for cell in row[:usual] if _kind(cell)]
    if kind == MOMENT:
        timed = len(row) > column and row[column][:1].isdigit()
        return timed and len(row) >= usual > 1 and len(values) > 0
    gaps = sum(cell.lower().lstrip("+-") in ("nan", "inf", "#n/a") for cell in row)
    if gaps and len(values) + gaps == len(row):
        return True
    is_header = bool(row) and (headings.is_time(row[0]) or (row[0] and headings.is_counter(row[0])))
    blanks = row.count("")
    return len(row) >= usual and 2 * len(values) > usual - blanks and not is_header


def _mended(
    above: list[list[str]], first: list[str], usual: int, separator: str
) -> list[list[str]]:
    """The rows above the data, with the last one's headings over their own columns."""
    above = [row[1:] if separator == " " and row[:1] in (["#"], ["%"]) else row for row in above]
    filled = [number for number, row in enumerate(above) if row]
    if not filled:
        return above
    last = above[filled[-1]]
    if separator == " ":  # a bracketed unit belongs to the heading before it
        joined = re.split(r"\0(?![\[(])", "\0".join(last))
        last = [cell.replace("\0", " ") for cell in joined] if len(joined) >= usual else last
    if len(last) == usual - 1 > 0 and all(len(row) < usual for row in above):
        if separator == " " and len(first) > 1 and dates.is_time_of_day(first[1]):
            last = [last[0], *last]  # one heading for the date and the time
        elif separator != " " and not headings.is_time(last[0]) and _labels_rows(first):
            last = ["", *last]  # R leaves out the heading of its row names
    elif len(last) == usual + 1 and headings.is_time(last[1]) and not headings.is_time(last[0]):
        # The row of headings has a label of its own, unless the times are in the second column.
        counts_rows = headings.is_counter(last[0]) or _labels_rows(first)
        labelled = _kind(first[0]) == MOMENT or not counts_rows
        last = last[labelled and MOMENT not in map(_kind, first[1:2]) :]
    above[filled[-1]] = last
    return above


def _labels_rows(first: list[str]) -> bool:
    return first[0] == "1" or _kind(first[0]) != NUMBER


def _separator(lines: list[str]) -> str:
    """The first that parts most lines into values."""
    filled = [line for line in lines if line.strip(" \t;,|")]
    tail = filled[-40:]

    def parts_values(lines: list[str], separator: str) -> bool:
        rows = [split_line(line, separator) for line in lines if separator in line.strip(" ")]
        most = 2 * sum(map(_is_data, rows)) >= max(len(lines), 1)
        return most and not (separator == "," and _commas_are_decimal(filled, tail))

    # A short table may have more lines above it than in it.
    last = separator_that(partial(parts_values, tail[-3:]), "\t") if len(tail) < 40 else "\t"
    return separator_that(lambda s: parts_values(tail, s) or (s == last != "\t"), last)


def _commas_are_decimal(lines: list[str], tail: list[str]) -> bool:
    """`0,125` is one number, unless a heading names two columns."""
    data = [line for line in tail if _is_data(split_line(line, ","))]
    rows = [split_line(line, ",") for line in lines[: lines.index(data[0])]]
    titles = [row for row in rows if not _is_data(row)]
    single = all(len(line.split()) == 1 for line in data)
    if titles and len(titles[-1]) == 2 and single:
        return False
    parts = [part for line in data[len(data) > 1 :] for part in line.split()]
    if not all(_kind(part) and (_kind(part) == NUMBER or not single) for part in parts):
        return False
    # Of many decimals, some begin with a zero. The second of two whole numbers never does.
    pairs = [match for line in lines if (match := re.fullmatch(r"(-?\d+),(\d+)", line.strip()))]
    unpadded = not any(pair[2].startswith("0") and len(pair[2]) > 1 for pair in pairs)
    if unpadded and sum(len(p[2]) > 1 for p in pairs) > 80 and len({p[1] for p in pairs}) > 3:
        return False
    counted = [int(part.partition(",")[0]) for part in parts if re.fullmatch(r"\d+,\d+", part)]
    is_counter = len(counted) > 8 and counted == [*range(counted[0], counted[0] + len(parts))]
    return not is_counter
