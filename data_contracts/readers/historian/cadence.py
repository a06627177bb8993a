"""How often an export's tags are logged, and so how long a value of theirs stands."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.parquet import Part
from data_contracts.readers.audit import USED, Audit
from data_contracts.readers.historian import pieces
from data_contracts.readers.historian.markers import Blanks, blanked, markers_in

ON_CHANGE = 2**60  # as a period: a value stands until the next
SPARSE = 1 / 3  # of a wide export's cells: more empty ones than failures would explain
UNEVEN = 0.2  # of a tag's steps
FEWEST_STEPS = 3
MOST_OVERWRITTEN = 0.2  # of the values
MARKED = "a marker for no value"
OVERWRITTEN = "replaced by a later value at the same time"
YEAR = 31_557_600 * 10**6
ROUND_SECONDS = np.array([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 21_600, 86_400])

Keep = Callable[[Iterator[pa.Table]], Sequence[Part]]
"""Puts pieces away, in the memory or in the lake."""


@dataclass(frozen=True)
class Export:
    """One file's readings. Times and periods are in microseconds.

    `holds` has the period of each tag that does not simply have a cell in every row. `left_out`
    names the rows with impossible times. By tag, `codes` has what was taken for good quality, and
    `markers` the numbers that stand for no value, which `parts` still hold.
    """

    parts: Sequence[Part]
    tags: list[str]
    rows: int
    start: int
    end: int
    step: int
    phase: int
    is_long: bool
    holds: dict[str, int]
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)
    markers: dict[str, list[float]] = field(default_factory=dict)
    found: dict[str, object] = field(default_factory=dict)
    audit: dict[str, Any] = field(default_factory=dict)

    def without(self, blanks: Blanks) -> Self:
        parts = [partial(blanked, part, blanks) for part in self.parts]
        return replace(self, parts=parts) if blanks else self

    def facts(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)[1:]}


def step_of(times: np.ndarray) -> int:
    """The usual step, as a whole number of minutes, seconds or milliseconds if it is about one."""
    if len(times) < 2:
        return 10**6
    step = float(np.median(np.diff(times)))
    rounded = (round(step / unit) * unit for unit in (60 * 10**6, 10**6, 10**3))
    return max(1, next((near for near in rounded if abs(near - step) < 0.02 * step), int(step)))


def seconds_between(times: pd.DatetimeIndex) -> float:
    return step_of(times.as_unit("us").asi8) / 1e6


def survey(read: Iterable[pa.Table], keep: Keep, audit: Audit) -> Export:
    """The pieces are counted on their way to `keep`, so that few columns need be loaded again."""
    tags, empty, logged, is_long = dict[str, None](), Counter[str](), 0, False
    markers, cells = dict[str, list[float]](), audit["cells"]

    def counted() -> Iterator[pa.Table]:
        nonlocal is_long, logged
        for piece in read:
            is_long, logged = pieces.is_long(piece), logged + len(piece)
            tags.update(dict.fromkeys(pieces.tags_of(piece)))
            limits.check(len(tags), limits.MOST_COLUMNS, "tags or more")
            empty.update({} if is_long else {tag: piece[tag].null_count for tag in tags})
            for tag, (_, values) in pieces.by_tag(piece):
                if own := markers_in(values).union(markers.get(tag, ())):
                    markers[tag] = sorted(own)
                marked = int(np.isin(values, list(own)).sum()) if own else 0
                cells.update({USED: np.isfinite(values).sum() - marked, MARKED: marked})
            yield piece

    parts = keep(counted())
    sparse = [tag for tag in tags if is_long or SPARSE * logged < empty[tag] < logged]
    columns = None if is_long else [pieces.TIME, *sparse]

    # Each tag is judged by the period in which it has most readings.
    rows, spans, row_sample, samples = 0, [], np.empty(0, np.int64), dict[str, np.ndarray]()
    readings = 0
    for window in pieces.windows(parts, 3 if is_long else 2 + len(sparse), columns):
        times = pieces.row_times(window)
        rows, row_sample = rows + len(times), max(row_sample, times, key=len)
        spans += [int(times[0]), int(times[-1])]
        for tag, (own, _) in pieces.series_in(window).items():
            readings += len(own)
            if len(own[:2000]) > len(samples.get(tag, ())):
                samples[tag] = own[:2000].copy()
    _check_span(spans[0], spans[-1])
    if repeats := logged - (readings if is_long else rows):
        unmarked = [partial(blanked, part, markers) for part in parts]
        _audit_repeats(unmarked, 3 if is_long else 3 * len(tags), cells)

    holds = _holds(samples, is_long)
    dense = len(tags) - len(samples) - sum(empty[tag] == logged for tag in tags)
    paced = [(step_of(own), tag) for tag, own in samples.items() if len(own) > FEWEST_STEPS]
    paced = sorted(paced + [(step_of(row_sample), "")] * (dense or not paced))
    step, usual = paced[(len(paced) - 1) // 2]
    if holds.get(usual) == ON_CHANGE and step >= 10**6:
        step = int(ROUND_SECONDS[np.abs(np.log(ROUND_SECONDS * 1e6 / step)).argmin()]) * 10**6
    phase = 0 if holds.get(usual) == ON_CHANGE else _phase(samples.get(usual, row_sample), step)
    facts = (list(tags), rows, spans[0], spans[-1], step, phase, is_long, holds)
    notes = [f"{m:g} stands for no value in {tag}" for tag, own in markers.items() for m in own]
    return Export(parts, *facts, notes=notes + _notes(holds, step, repeats), markers=markers)


def _check_span(start: int, end: int) -> None:
    if end - start > limits.MOST_YEARS * YEAR:
        first, last = (np.datetime64(time, "us").astype("datetime64[D]") for time in (start, end))
        raise DataError(
            f"its times run from {first} to {last}, and the limit is {limits.MOST_YEARS} years; "
            "look for a mistyped year"
        )


def _audit_repeats(parts: Sequence[Part], row_values: int, cells: Counter[str]) -> None:
    """Rows may be listed again, but many different values at one time are more than one series."""
    for window in pieces.windows(parts, row_values):
        if len(pieces.row_times(window)) < sum(map(len, window)):
            long = pa.concat_tables(map(pieces.as_long, window))
            long = long.filter(pc.is_finite(long[pieces.VALUE]))
            unlike, kept = (len(long.group_by(pieces.LONG[:n]).aggregate([])) for n in (3, 2))
            cells.update({"listed again": len(long) - unlike, OVERWRITTEN: unlike - kept})
            cells[USED] -= len(long) - kept
    if cells[OVERWRITTEN] > max(1, MOST_OVERWRITTEN * (cells[USED] + cells[OVERWRITTEN])):
        raise DataError(
            f"its times repeat, and {cells[OVERWRITTEN]:,} values would be lost. For rows of "
            "several tags, set `tag_column`; for a time of day that is missed, `time_column`; and "
            "for clocks that went back, `timezone`"
        )


def _holds(samples: dict[str, np.ndarray], is_long: bool) -> dict[str, int]:
    holds = {}
    for tag, times in samples.items():
        if len(steps := np.diff(times)) >= FEWEST_STEPS:
            uneven = np.mean(np.abs(steps / np.median(steps) - 1) > 0.25)
            holds[tag] = ON_CHANGE if uneven > UNEVEN else step_of(times)
    if is_long or ON_CHANGE in holds.values():  # a set point may be logged only once or twice
        holds |= dict.fromkeys(samples.keys() - holds.keys(), ON_CHANGE)
    return holds


def _phase(times: np.ndarray, step: int) -> int:
    """The grid keeps the phase that most readings have, such as five past the hour."""
    phases, counts = np.unique(times[:100_000] % step, return_counts=True)
    if counts.max() >= 0.3 * counts.sum():
        return int(phases[counts.argmax()])
    mean = np.average(np.exp(2j * np.pi * phases / step), weights=counts)
    grain = max(1, step // 10)  # coarse, so that a jittering clock gives each export the same
    phase = int(round(np.angle(mean) / (2 * np.pi) * step / grain) * grain % step)
    return phase if abs(mean) > 0.5 else 0


def _notes(holds: dict[str, int], step: int, repeats: int) -> list[str]:
    changing = sum(period == ON_CHANGE for period in holds.values())
    slow = sum(1.5 * step < period < ON_CHANGE for period in holds.values())
    notes = {
        f"{changing} tag(s) are logged on change, so a value stands until the next": changing,
        f"{slow} tag(s) are logged more slowly, so a value stands for its period": slow,
        f"{repeats} row(s) repeat a time, and the last wins; if the clocks went back, set "
        "`timezone`": repeats,
    }
    return [note for note, count in notes.items() if count]
