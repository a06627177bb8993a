"""What each column of a historian's export is: a time, a tag, a value or a quality code."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from data_contracts.errors import DataError
from data_contracts.readers.historian import quality
from data_contracts.readers.historian.stamps import Stamp, stamps_of
from data_contracts.readers.table import Table
from data_contracts.readers.text import headings
from data_contracts.readers.text.headings import QUALITY, TAG, VALUE, VALUE_SUFFIX
from data_contracts.readers.text.numbers import as_array, as_numbers

UNIT = re.compile(r"(eng|engineering)?units?(ofmeasure)?|uom|einheit|unité")
REMARK = re.compile(r".+flags|(remark|comment|note|annotation|bemerkung|kommentar)(s|en|e)?")
NUMBERED = re.compile(r".*(id|no|nr|index|key|number)")
SAMPLE = re.compile(r"([adsvxyz]|acc|val|value|sample|data|point)?\d+")
MOST_NAMES = 20  # columns that are tried as the tag
FEWEST_SAMPLES = 128
NO_READINGS = "it needs a column of times and at least one of readings"


@dataclass(frozen=True)
class Roles:
    """`groups` has each time's value columns. `keys` name the tag, in a long export."""

    groups: dict[Stamp, list[int]]
    keys: list[int] = field(default_factory=list)
    qualities: dict[int, list[int]] = field(default_factory=dict)
    unit: int | None = None


def cause_of_leaving(table: Table, column: int) -> str:
    """Why a column that has no role is of no use."""
    if table.is_empty(column):
        return "empty"
    return "a counter" if _is_counter(table, column) else "neither time, tag, value nor quality"


def _is_counter(table: Table, column: int) -> bool:
    if not headings.is_counter(table.headings[column]):
        return False
    steps = np.abs(np.diff(table.numbers(column)))
    return len(steps) > 0 and np.mean(steps == 1) > 0.9


def _holds_codes(table: Table, column: int, words_only: bool = False) -> bool:
    codes = set(table.texts(column, 500))
    if any(map(quality.is_word, codes)) and table.is_text(column):
        return True
    return not words_only and 0 < len(codes) <= 8 and all(map(quality.is_code, codes))


def _head(table: Table, columns: list[int]) -> pd.DataFrame:
    return pd.DataFrame({n: table.head[n].to_pandas() for n in columns})


def roles_of(table: Table) -> Roles:
    if not (stamps := stamps_of(table)):
        raise DataError(
            "no column holds dates and times, such as 2026-01-31 13:05; set `time_column` and "
            "`time_format`"
        )
    # Numbers are times only where nothing else is: a "run time" may look like one.
    paired = len({table.keys[stamp.columns[0]][-4:] for stamp in stamps}) == 1
    stamps = [stamp for stamp in stamps if not stamp.tick] or (stamps if paired else stamps[:1])
    taken = {n for stamp in stamps for n in stamp.columns}
    taken |= {n for n, key in enumerate(table.keys) if REMARK.fullmatch(key) and table.is_text(n)}
    rest = [n for n in range(len(table.keys)) if n not in taken and not _is_counter(table, n)]
    rest = [n for n in rest if table.headings[n] or not table.is_empty(n)]

    def detail(stamp: Stamp) -> tuple[int, bool]:
        distinct = len(_head(table, list(stamp.columns)).dropna().drop_duplicates())
        return round(np.log2(distinct + 1)), "utc" in table.keys[stamp.columns[0]]

    main = max(stamps, key=detail) if len(stamps) > 1 else stamps[0]
    if long := _long(table, main, rest):
        return long
    if not any(table.headings):
        raise DataError("it has no header row that names the tags")
    values, qualities = _wide(table, rest)
    if not values:
        raise DataError(NO_READINGS)
    starts = [stamp.columns[0] for stamp in stamps]
    groups = {
        stamp: [n for n in values if start < n < end]
        for stamp, start, end in zip(stamps, starts, [*starts[1:], len(table.keys)], strict=True)
    }
    if {len(own) * len(groups) for own in groups.values()} != {len(values)}:
        groups = {main: values}
    return Roles(groups, qualities=qualities)


def _wide(table: Table, rest: list[int]) -> tuple[list[int], dict[int, list[int]]]:
    """The value columns, and the quality columns of each."""
    values, qualities, leading = list[int](), dict[int, list[int]](), list[int]()
    coded, stated = map(table.columns, (table.layout.quality_column, table.layout.value_column))
    for column in sorted({*rest, *(coded or ()), *(stated or ())}):
        match = QUALITY.fullmatch(table.keys[column])
        before = headings.key_of(VALUE_SUFFIX.sub("", table.name(values[-1]))) if values else ""
        # "Pump status" may be a tag of its own, unless it says Good or Bad.
        words_only = bool(match and (match[3] == "status" or match[0] in ("state", "q", "flag")))
        fits = match and match[1] in (None, "", before) and _holds_codes(table, column, words_only)
        if fits if coded is None else column in coded:
            own = values[-1:] if match and match[1] else [n for n in values if n not in qualities]
            for value in own:
                qualities.setdefault(value, []).append(column)
            leading += [] if values else [column]
        elif not stated or column in stated:
            values.append(column)
    _require_tags(table, [n for n in values if not stated and SAMPLE.fullmatch(table.keys[n])])
    return values, {n: own for n in values if (own := qualities.get(n, []) + leading)}


def _require_tags(table: Table, numbered: list[int]) -> None:
    """Tags have levels of their own, and the samples of a waveform have not."""
    if len(numbered) >= FEWEST_SAMPLES:
        values = pd.DataFrame([table.numbers(n)[:50] for n in numbered[:FEWEST_SAMPLES]])
        if not values.mean(axis=1).std() > 3 * values.std(axis=1).median():
            raise DataError(
                "each of its rows seems to be a waveform; save each as its own file, with one row "
                "per sample, or name the tags in `value_column`"
            )


def _long(table: Table, stamp: Stamp, rest: list[int]) -> Roles | None:
    """A row per time and tag: as stated, by its headings, or because a column parts its rows."""
    keys, layout = table.keys, table.layout
    values = table.columns(layout.value_column) or [n for n in rest if VALUE.fullmatch(keys[n])]
    rest = [n for n in rest if n not in values and not table.is_empty(n)]
    texts = [n for n in rest if table.is_text(n)]
    if (coded := table.columns(layout.quality_column)) is None:
        coded = [n for n in rest if (match := QUALITY.fullmatch(keys[n])) and not match[1]]
        # Such a heading may be the value's too, and says less than `Quality` beside it.
        vague = [n for n in coded if keys[n] in ("state", "flag", "flags", "q")]
        valued = values or set(rest) - {*texts, *coded}
        coded = [n for n in coded if n not in vague] or (vague if valued else [])
        coded += [n for n in texts if n not in coded and all(map(quality.is_word, table.texts(n)))]
    unit = next((n for n in texts if UNIT.fullmatch(keys[n])), None)
    named = [n for n in rest if TAG.fullmatch(keys[n])][:1]
    others = [n for n in rest if n not in (*texts, *coded, *named)]
    if (chosen := table.columns(layout.tag_column)) is None:
        measured = [n for n in others if not NUMBERED.fullmatch(keys[n])]
        names = [n for n in rest if n not in (*coded, *measured)]
        single = (values or others)[0] if len(values or others) == 1 else None
        chosen = _keys(table, stamp, names, named * bool(values or single is not None), single)
        # Sorted by tag, the first rows may hold only one. "time, mode, temperature" is not long.
        if not chosen and single is not None and (first := [n for n in texts if n in names][:1]):
            cells = table.head[first[0]].to_pandas()
            alike = values or not any(table.headings) or cells.nunique() == 1
            chosen = first * bool(alike and cells.notna().all() and unit != first[0] < single)
    if not chosen:
        return None
    others = [n for n in others if n not in chosen]
    if not any(table.headings) and len(others) == 2 and _holds_codes(table, others[1]):
        coded.append(others.pop())
    if not (values := values or others):
        raise DataError("it has a column of tags, but none of values; set `value_column`")
    order = chosen if layout.tag_column else sorted(chosen)
    return Roles({stamp: values}, order, dict.fromkeys(values, coded), unit)


def _keys(
    table: Table, stamp: Stamp, names: list[int], chosen: list[int], value: int | None
) -> list[int]:
    """Adds the `names` without which rows would share a time, or series would be mixed."""
    timed, names = list(stamp.columns), names[:MOST_NAMES]
    rows = _head(table, [*timed, *chosen, *names]).dropna(subset=timed)

    def distinct(*more: int) -> int:
        return len(rows) - int(rows.duplicated([*timed, *chosen, *more]).sum())

    free = [n for n in names if table.is_text(n) or 3 * rows[n].nunique() <= len(rows)]
    while free and distinct(best := max(free, key=distinct)) > 1.25 * distinct():
        chosen = [*chosen, best]
    if chosen or value is None:
        return chosen
    values = pd.Series(as_array(as_numbers(table.head[value], table.decimal)))[rows.index]
    for name in (n for n in free if table.is_text(n)):
        # Loggers that stamp each reading by itself repeat no time. Their series take turns, or
        # follow one another, and a state of the plant does neither.
        turns = rows[name] != rows[name].shift().fillna(rows[name])
        rough = values.diff().abs().mean() > 3 * values.groupby(rows[name]).diff().abs().mean()
        if (turns.mean() > 0.3 and rough) or headings.IDENTIFIER.fullmatch(table.keys[name]):
            return [name]
        steps = np.sign(pd.Series(stamp.pace(table))[rows.index].diff())
        if 0 < turns.sum() < rows[name].nunique() and (steps[turns] == -steps.median()).all():
            return [name]
    return []
