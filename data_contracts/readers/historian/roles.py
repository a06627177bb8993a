"""What each column of a historian's export is: a time, a tag, a value or a quality code."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.historian import quality
from data_contracts.readers.table import Table
from data_contracts.readers.text import dates, headings, times
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text, is_number
from data_contracts.readers.text.units import split_unit

TAG = re.compile(
    r"((pi)?(tag|point|item|var|variable|sensor|signal|channel|parameter|metric|measurement|node"
    r"|datapoint|attribute)(name|id|path|index|no)?|name|id|path|messstelle|variablenname|kks|位号)"
)
VALUE = re.compile(
    r"(var|tag|float|int|real|raw|iptrend|numeric|process|mess|ist)?(value|val|wert|reading|valeur"
    r"|valor|valore|waarde|verdi|värde)y?|avg|average|pv|数?值"
)
QUALITY = re.compile(
    r"(.*?)(opc|data|iptrendq)?(quality|qualität|qualité|calidad|status|validity|questionable"
    r"|integrity|质量)(code|flag)?|q|qual|flags?|state|(is)?(good|valid)"
)
UNIT = re.compile(r"(eng|engineering)?units?(ofmeasure)?|uom|einheit|unité")
FASTEST_HISTORY_HZ = 20
VALUE_SUFFIX = re.compile(r"[ ._:-]+(valuey?|wert|val)$", re.IGNORECASE)


@dataclass(frozen=True)
class Stamp:
    """Where a time is: in `column`, plus the time of day in `of_day`. `tick` is for numbers."""

    column: int
    of_day: int | None = None
    tick: float | None = None


@dataclass(frozen=True)
class Roles:
    """`groups` has each time's value columns. `keys` name the tag, in a long export."""

    groups: dict[Stamp, list[int]]
    keys: list[int] = field(default_factory=list)
    qualities: dict[int, list[int]] = field(default_factory=dict)
    unit: int | None = None
    notes: list[str] = field(default_factory=list)


def key_of(heading: str) -> str:
    return re.sub(r"[\W_]", "", split_unit(heading)[0].casefold())


class _Columns:
    """The first cells of each column."""

    def __init__(self, table: Table) -> None:
        self.table, self.keys = table, [key_of(heading) for heading in table.headings]

    def texts(self, column: int, most: int = 60) -> list[str]:
        return list(as_text(self.table.head[column].drop_null()[:most]).drop_null().to_pylist())

    def is_text(self, column: int) -> bool:
        if not pa.types.is_string(self.table.head[column].type):
            return False
        cells = self.texts(column, 500)
        return 10 * sum(map(is_number, cells)) < len(cells)

    def numbers(self, column: int) -> np.ndarray:
        values = as_array(as_numbers(self.table.head[column][:500], self.table.decimal))
        return values[np.isfinite(values)]

    def series(self, column: int) -> pd.Series:
        return self.table.head[column].to_pandas()

    def stamp(self, column: int) -> Stamp | None:
        kind, heading = self.table.head[column].type, self.table.headings[column]
        named = headings.is_time(heading) or not (heading or column)
        if pa.types.is_timestamp(kind):
            return Stamp(column)
        if not (named or pa.types.is_string(kind)):
            return None
        cells = self.texts(column)
        dated = [cell for cell in cells if (named or not cell.isdigit()) and dates.date_in(cell)]
        tick = times.tick_of(values := self.numbers(column)) if named else None
        if TAG.fullmatch(self.keys[column]):  # a tag such as 10-11-12 is no date
            dated = [cell for cell in dated if ":" in cell]
        if 2 * len(dated) > len(cells):
            return Stamp(column)
        if not tick:
            return None
        strays = min(len(values) // 4, max(limits.FEW_ROWS, len(values) // 10))
        low, high = np.sort(values)[[strays, -1 - strays]]
        return Stamp(column, tick=tick) if low > 0.5 * high else None

    def is_time_of_day(self, column: int) -> bool:
        cells = self.texts(column)
        if pa.types.is_string(self.table.head[column].type):
            return 2 * sum(map(dates.is_time_of_day, cells)) > len(cells)
        named = self.keys[column] in ("time", "zeit", "uhrzeit", "heure", "hora", "timeofday")
        return named and bool(cells) and all(0 <= value <= 1 for value in self.numbers(column))

    def is_counter(self, column: int) -> bool:
        if not headings.is_counter(self.table.headings[column]):
            return False
        steps = np.abs(np.diff(self.numbers(column)))
        return len(steps) > 0 and np.mean(steps == 1) > 0.9

    def holds_codes(self, column: int, words_only: bool = False) -> bool:
        codes = set(self.texts(column, 500))
        if any(map(quality.is_word, codes)) and self.is_text(column):
            return True
        return not words_only and 0 < len(codes) <= 8 and all(map(quality.is_code, codes))


def stamps_of(table: Table) -> dict[int, Stamp]:
    """By column. A date takes its time of day from a neighbour."""
    columns, stamps = _Columns(table), {}
    for column in range(len(table.headings)):
        if stamp := columns.stamp(column):
            beside = [n for n in (column + 1, column - 1) if 0 <= n < len(table.headings)]
            of_day = next(filter(columns.is_time_of_day, beside), None)
            stamps[column] = Stamp(column, of_day, stamp.tick)
    return stamps


def roles_of(table: Table) -> Roles:
    columns, stamps = _Columns(table), stamps_of(table)
    if not stamps:
        raise DataError("no column holds dates and times, such as 2026-01-31 13:05")
    written = {column: stamp for column, stamp in stamps.items() if not stamp.tick}
    # Numbers are times only where nothing else is: a "run time" may look like one.
    paired = len({columns.keys[n][-4:] for n in stamps}) == 1
    stamps = written or (stamps if paired else dict([next(iter(stamps.items()))]))
    taken = {*stamps, *(stamp.of_day for stamp in stamps.values())}
    rest = [n for n in range(len(table.headings)) if n not in taken]
    counters = [n for n in rest if columns.is_counter(n)]
    rest = [n for n in rest if n not in counters and (table.headings[n] or columns.texts(n))]
    notes = [f'"{table.name(n)}" is a counter, and no tag' for n in counters]

    def detail(stamp: Stamp) -> tuple[int, bool]:
        parts = [columns.series(n) for n in (stamp.column, stamp.of_day) if n is not None]
        distinct = len(pd.concat(parts, axis=1).dropna().drop_duplicates())
        return round(np.log2(distinct + 1)), "utc" in columns.keys[stamp.column]

    main = max(stamps.values(), key=detail) if len(stamps) > 1 else next(iter(stamps.values()))
    if long := _long(columns, main, rest, notes):
        return long
    if not any(table.headings):
        raise DataError("it has no header row that names the tags")
    values, qualities = _wide(columns, rest)
    if not values:
        raise DataError("it needs a column of times and at least one of readings")
    ends = [*list(stamps)[1:], len(table.headings)]
    groups = {
        stamp: [n for n in values if start < n < end]
        for (start, stamp), end in zip(stamps.items(), ends, strict=True)
    }
    if len(groups) == 1 or len(set(map(len, groups.values()))) > 1 or values[0] < min(stamps):
        groups = {main: values}
    return Roles(groups, qualities=qualities, notes=notes)


def _wide(columns: _Columns, rest: list[int]) -> tuple[list[int], dict[int, list[int]]]:
    """The value columns, and the quality columns of each."""
    values: list[int] = []
    qualities: dict[int, list[int]] = {}
    for column in rest:
        match = QUALITY.fullmatch(columns.keys[column]) if values else None
        before = key_of(VALUE_SUFFIX.sub("", columns.table.headings[values[-1]])) if values else ""
        # "Pump status" may be a tag of its own, unless it says Good or Bad.
        words_only = bool(match and (match[3] == "status" or match[0] in ("state", "q", "flag")))
        if match and match[1] in (None, "", before) and columns.holds_codes(column, words_only):
            for value in [values[-1]] if match[1] else [n for n in values if n not in qualities]:
                qualities.setdefault(value, []).append(column)
        else:
            values.append(column)
    return values, qualities


def _long(columns: _Columns, stamp: Stamp, rest: list[int], notes: list[str]) -> Roles | None:
    """A row per time and tag: by its headings, or because a column of names parts its times."""
    keys, table = columns.keys, columns.table
    named_tag = next((n for n in rest if TAG.fullmatch(keys[n]) and columns.texts(n)), None)
    values = [n for n in rest if VALUE.fullmatch(keys[n])]
    texts = [n for n in rest if n not in values and columns.is_text(n)]
    coded = [
        n
        for n in rest
        if ((match := QUALITY.fullmatch(keys[n])) and not match[1] and columns.texts(n))
        or (n in texts and all(map(quality.is_word, columns.texts(n))))
    ]
    unit = next((n for n in rest if UNIT.fullmatch(keys[n]) and n in texts), None)
    names = [n for n in texts if n not in coded]
    others = [n for n in rest if n not in (*texts, *coded, named_tag) and columns.texts(n)]
    chosen = [] if named_tag is None or not (values or len(others) == 1) else [named_tag]
    timed = [n for n in (stamp.column, stamp.of_day) if n is not None]
    names += [named_tag] if named_tag is not None and named_tag not in names else []
    if names:
        rows = pd.concat({n: columns.series(n) for n in (*timed, *names)}, axis=1).dropna(
            subset=timed
        )
        while (repeats := rows.duplicated(timed + chosen).sum()) > 0.2 * len(rows):
            best = min(names, key=lambda n: rows.duplicated([*timed, *chosen, n]).sum())
            if rows.duplicated([*timed, *chosen, best]).sum() > repeats / 2:
                break
            chosen.append(best)
        # Sorted by tag, the first rows may hold only one. "time, mode, temperature" is not long.
        unnamed = not any(table.headings) or rows[names[0]].nunique() == 1
        if (
            not chosen
            and (len(values) == 1 or (len(others) == 1 and unnamed))
            and rows[names[0]].notna().all()
        ):
            chosen = names[:1] if names[0] != unit and names[0] < (values or others)[0] else []
    if not chosen:
        return None
    if not any(table.headings) and len(others) == 2 and columns.holds_codes(others[1]):
        coded.append(others.pop())
    if not (values := values or others):
        raise DataError("it has a column of tags, but none of values")
    notes.append(f'it is long: "{table.name(chosen[0])}" names the tag of each row')
    return Roles({stamp: values}, sorted(chosen), dict.fromkeys(values, coded), unit, notes)


def is_history(table: Table) -> bool:
    """Whether the table has dates, and its rows come too slowly to be samples of vibration."""
    stamps = list(stamps_of(table).values())
    if not stamps:
        return False
    columns = _Columns(table)
    stamp, cells = stamps[0], table.head[stamps[0].column]
    taken = {n for each in stamps for n in (each.column, each.of_day)}
    if any(TAG.fullmatch(key) and columns.is_text(n) for n, key in enumerate(columns.keys)):
        return True
    if stamp.of_day is not None:
        seconds = times.time_of_day(table.head[stamp.of_day], table.decimal) / times.SECOND
    elif stamp.tick:
        seconds = as_array(as_numbers(cells, table.decimal)) * stamp.tick / times.SECOND
    else:
        seconds = times.Stopwatch(dated=True).seconds(cells)
    rows = np.isfinite(seconds).sum()
    if not rows or rows <= FASTEST_HISTORY_HZ * max(np.nanmax(seconds) - np.nanmin(seconds), 1):
        return True
    names = (n for n in range(len(table.headings)) if n not in taken and columns.is_text(n))
    return any(len(set(columns.texts(n))) > 10 for n in names)
