"""A table's timestamps as times, and what a user can say about how to read an export."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts.errors import DataError
from data_contracts.readers.layout import UNSTATED, Layout
from data_contracts.readers.text import dates
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text, counted, mapped

SECOND, DAY = 10**6, 86_400 * 10**6  # times are counted in microseconds
SERIAL_DAYS = (18_264, 73_051)  # 1950 to 2100, as a spreadsheet counts
SERIAL_OF_1970 = 25_569
EPOCH = (3e8 * SECOND, 4.2e9 * SECOND)
TICKS = (SECOND, 1e3, 1.0, 1e-3)
ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
TIDYING = (
    (r"[\s\p{Zs}]{2,}|[^\P{Zs} ]", " "),
    (dates.COMPACT, r"\1 \2:\3:\4\5"),
    (r"(:\d\d):(\D|$)", r"\1\2"),
)


@dataclass(frozen=True)
class Clock:
    """What an export may leave unsaid. All that bears on reading one is here."""

    timezone: str = "UTC"
    day_first: bool | None = None
    missing: tuple[float, ...] = ()
    good_quality: tuple[str, ...] = ()
    interval: str | None = None
    layout: Layout = UNSTATED


def as_times(microseconds: np.ndarray) -> np.ndarray:
    """From floats, with NaT for NaN."""
    known = np.abs(microseconds) < 9e18
    times = np.rint(np.where(known, microseconds, 0)).astype(np.int64).view("datetime64[us]")
    return np.where(known, times, np.datetime64("NaT", "us"))


def _forms(text: pa.Array) -> pa.DictionaryArray:
    """With 0 for every digit. Patterns are slow and treat digits alike, and forms are few."""
    valid, offsets, content = text.buffers()
    zeroed = pa.py_buffer(content.to_pybytes().translate(ZEROS))
    forms = pa.StringArray.from_buffers(len(text), offsets, zeroed, valid, offset=text.offset)
    return forms.dictionary_encode()


def _extracted(
    text: pa.Array, forms: pa.DictionaryArray, pattern: str
) -> Iterator[tuple[str, pa.Array]]:
    """What `pc.extract_regex` finds, by group: each text is cut where its form is."""
    found, form = pc.extract_regex_span(forms.dictionary, pattern), as_array(forms.indices)
    _, offsets, content = text.buffers()
    starts = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1]
    wanted = pa.array(2 * np.arange(len(text)), mask=as_array(found.is_null())[form])
    for group, spans in zip(found.type, found.flatten(), strict=True):
        start, length = as_array(spans.fill_null([0, 0]).flatten()).reshape(-1, 2).T
        # Every other string between these edges is wanted, and the rest is what lies between.
        edges = starts.repeat(2)[:-1]
        edges[:-1:2] += start[form]
        edges[1::2] += (start + length)[form]
        both = pa.StringArray.from_buffers(2 * len(text), pa.py_buffer(edges), content)
        yield group.name, both.take(wanted)


def _parts(cells: pa.Array) -> tuple[dict[str, pa.Array], pa.Array]:
    """The fields of each distinct timestamp, and which one each cell holds."""
    encoded = as_text(cells).dictionary_encode()
    text, forms = encoded.dictionary, _forms(encoded.dictionary)
    for pattern, tidy in TIDYING:
        if pc.match_substring_regex(forms.dictionary, pattern).true_count:
            text = pc.replace_substring_regex(text, pattern, tidy)
            forms = _forms(text)
    parts = dict(_extracted(text, forms, dates.STAMP))
    parts["date"] = pc.binary_join_element_wise(parts["date"], parts["year"], "")
    return parts, encoded.indices


def dates_in(cells: pa.Array) -> Counter[str]:
    parts, places = _parts(cells)
    return counted(parts["date"].take(places))


def _within_day(parts: dict[str, pa.Array]) -> np.ndarray:
    fields = (parts[name] for name in ("hour", "minute", "second"))
    hour, minute, second = (mapped(field, lambda digits: int(digits or 0)) for field in fields)
    fraction = as_array(pc.utf8_rpad(parts["fraction"], 9, "0").cast(pa.float64())) / 1e3
    half = mapped(
        pc.binary_join_element_wise(parts["half"], parts["noon"], ""),
        lambda word: (word[0] in "Pp下" or word == "오후") if word else None,
    )
    hour = np.where(np.isnan(half) | (hour > 12), hour, hour % 12 + 12 * half)
    seconds = 3600 * hour + 60 * minute + second
    valid = (seconds <= 86_400) & (minute < 60) & (second <= 60)
    return np.where(valid, seconds * SECOND + fraction, np.nan)


def time_of_day(cells: pa.Array, decimal: str) -> np.ndarray:
    """In microseconds, from `13:05` or from a spreadsheet's share of a day."""
    if not pa.types.is_string(cells.type):
        return np.rint(as_array(as_numbers(cells, decimal)) * 86_400) * SECOND
    parts, places = _parts(pc.binary_join_element_wise("-", as_text(cells), " "))
    within = np.where(mapped(parts["hour"], len) > 0, _within_day(parts), np.nan)
    return as_array(pa.array(within, pa.float64()).take(places))


def from_text(
    cells: pa.Array, order: Callable[[], dates.Order], timezone: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Times, with NaT where a cell is none, and which of them are in UTC rather than local.

    With no `timezone`, only their pace is of interest.
    """
    if not pa.types.is_timestamp(cells.type):
        cells = _quickly(as_text(cells))
    if pa.types.is_timestamp(cells.type):
        in_utc = np.full(len(cells), bool(cells.type.tz))
        return as_array(cells.cast(pa.timestamp("us"), safe=False)), in_utc

    def day_of(date: str) -> float | None:
        day = dates.to_date(date, order())
        return (day.toordinal() - 719_163) * DAY if day else None

    def ahead_of(zone: str) -> float | None:
        minutes = dates.minutes_ahead(zone, timezone or "UTC")
        if minutes is None and zone.isupper() and len(zone) > 2 and timezone == "UTC":
            raise DataError(f'its times are in "{zone}", which names no one zone; set `timezone`')
        return None if minutes is None else minutes * 60 * SECOND

    parts, places = _parts(cells)
    local = mapped(parts["date"], day_of) + _within_day(parts)
    ahead = mapped(parts["zone"], ahead_of)
    local, ahead = (as_array(pa.array(each).take(places)) for each in (local, ahead))
    return as_times(local - np.nan_to_num(ahead)), ~np.isnan(ahead)


def _quickly(text: pa.Array) -> pa.Array:
    """As timestamps, if all are in ISO 8601."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            text[:20].cast(kind)  # a cast that fails is slow, so first try a short one
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return text


def to_utc(cells: pd.Series, timezone: str = "UTC") -> pd.Series:
    """Times that were typed one by one, in `timezone` unless they have an offset. NaT for none."""
    text = pa.array(cells.astype("str").tolist(), pa.string(), from_pandas=True)
    found = dates_in(text)
    order = cache(lambda: dates.shown_order(found) or dates.asked_order(found, None))
    moments, in_utc = map(np.array, from_text(text, order, timezone))
    serial = as_array(as_numbers(text, "."))  # as a spreadsheet saves a date that has no format
    own = (SERIAL_DAYS[0] <= serial) & (serial <= SERIAL_DAYS[1])
    moments[own] = from_numbers(serial[own], DAY)
    times = pd.Series(moments, cells.index).dt  # in the hour that comes twice, the first counts
    local = times.tz_localize(timezone, np.ones(len(text), bool), "shift_forward").dt
    return times.tz_localize("UTC").where(in_utc, local.tz_convert("UTC"))


def tick_of(values: Iterable[float]) -> float | None:
    """The microseconds in one, if the numbers are spreadsheet dates or times since 1970."""
    usual = pd.Series(values, dtype="float64").median()
    if SERIAL_DAYS[0] <= usual <= SERIAL_DAYS[1]:
        return DAY
    return next((tick for tick in TICKS if EPOCH[0] < usual * tick < EPOCH[1]), None)


def from_numbers(values: np.ndarray, tick: float) -> np.ndarray:
    """A spreadsheet's dates are local, and the others are in UTC."""
    if tick != DAY:
        return as_times(values * tick)
    moments = (values - SERIAL_OF_1970) * DAY
    # Five decimals of a day are off by up to 0.43 s, so only a faster log keeps its milliseconds.
    steps = np.abs(np.diff(moments))
    grain = 1e3 if 0 < pd.Series(steps[steps > 0]).median() < 0.8 * SECOND else SECOND
    return as_times(np.rint(moments / grain) * grain)


def stopwatch(first: pa.Array) -> Callable[[pa.Array], np.ndarray]:
    """Gives the timestamps of the column that begins with `first`, in microseconds."""
    # A recording lasts seconds, so a wrong order shows only as a jump at midnight.
    order = cache(lambda: dates.shown_order(dates_in(first)) or "dmy")
    origin, tick = np.datetime64(0, "us"), np.timedelta64(1, "us")
    return lambda cells: (from_text(cells, order, None)[0] - origin) / tick
