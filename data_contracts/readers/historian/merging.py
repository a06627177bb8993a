"""Merges exports into one history, on one interval, a period at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import limits
from data_contracts.readers.historian import pieces
from data_contracts.readers.historian.cadence import ON_CHANGE, Export

LONGEST_SILENCE = 100  # rows. When every tag is silent for longer, nothing was being logged.


class Held(NamedTuple):
    """A tag's last reading, the period for which it stands, and how far its exports reach."""

    time: int
    value: float
    period: int
    reach: int


Standing = Mapping[str, Held]


@dataclass(frozen=True)
class Plan:
    """What must be the same throughout a history. Times are in microseconds.

    Rows lie at `phase` and every `step` from it. `held` are the tags whose values stand for
    longer than a row, and `fills` says whether any is logged on change.
    """

    tags: list[str]
    step: int
    phase: int
    slack: int
    held: list[str]
    fills: bool

    @classmethod
    def of(
        cls, tags: list[str], holds: Sequence[Mapping[str, int]], pace: tuple[int, int], step: int
    ) -> Self:
        """`pace` is the usual export's step and phase, and `holds` are those of all exports."""
        limits.check(len(tags), limits.MOST_COLUMNS, "tags", "share them among monitors")
        # Half a reading's step of slack: a late clock snaps, and a longer interval takes the rest.
        own = min(step, pace[0])
        long = {(t, period) for each in holds for t, period in each.items() if period > 1.5 * step}
        fills = any(period == ON_CHANGE for _, period in long)
        return cls(tags, step, pace[1] % own, own // 2, sorted({tag for tag, _ in long}), fills)

    @property
    def margin(self) -> int:
        """How far from a row the readings can lie that bear on it, beside those that stand."""
        return self.step * (1 + LONGEST_SILENCE * bool(self.held))

    def slots(self, times: np.ndarray) -> np.ndarray:
        return times + self.slack - (times + self.slack - self.phase) % self.step


def microseconds(interval: str) -> int:
    return int(pd.Timedelta(interval) // pd.Timedelta(microseconds=1))


def merge(export: Export, interval: str | None) -> Iterator[pd.DataFrame]:
    """A file's readings on one interval, or at their own times if no value stands for longer."""
    step = 1 if not export.holds else microseconds(interval) if interval else export.step
    plan = Plan.of(export.tags, [export.holds], (export.step, export.phase), step)
    return (frame for frame, _ in _Merger([export], plan, {}).frames(pieces.ALWAYS))


def periods(
    exports: Sequence[Export],
    plan: Plan,
    span: int,
    within: tuple[int, int],
    standing: Standing,
    check: Callable[[pd.DataFrame], None],
) -> Iterator[tuple[int, pd.DataFrame, Standing]]:
    """Each period that has rows: its start, its rows, and the values that stand at that start.

    Periods begin at multiples of `span`, and so does `within`, at whose start `standing` stand.
    Where exports overlap, the later one's value wins. Readings in one interval are averaged.
    `check` sees all rows before they are given, many periods at a time.
    """
    merger = _Merger(exports, plan, standing)

    def cut() -> Iterator[tuple[int, pd.DataFrame, Standing]]:
        for frame, series in merger.frames((within[0] - plan.margin, within[1] + plan.margin)):
            check(frame)
            numbers, firsts = np.unique(frame.index.asi8 // span, return_index=True)
            spans = pairwise([*firsts, len(frame)])
            for start, (first, stop) in zip((numbers * span).tolist(), spans, strict=True):
                yield start, frame.iloc[first:stop], merger.standing(series, start)

    for start, own in groupby(cut(), key=lambda each: each[0]):
        _, parts, stood = zip(*own, strict=True)
        if within[0] <= start < within[1]:
            yield start, pd.concat(parts), stood[0]


class _Merger:
    def __init__(self, exports: Sequence[Export], plan: Plan, standing: Standing) -> None:
        self.exports, self.plan = exports, plan
        self._spans = self._held_spans(standing)
        self._last = {tag: (held.time, held.value) for tag, held in standing.items()}
        self._last_slot = np.empty(0, np.int64)

    def _held_spans(self, standing: Standing) -> dict[str, np.ndarray]:
        """For each held tag, three rows: its exports' starts, ends and periods.

        A value stands into the next export only if that follows closely, and has the tag too.
        """
        found: dict[str, list[list[int]]] = {}
        for export in sorted(self.exports, key=lambda export: export.start):
            for tag in set(self.plan.held).intersection(export.tags):
                span = [export.start, export.end, export.holds.get(tag, 0)]
                found.setdefault(tag, []).append(span)
        for tag, held in standing.items():
            if not (spans := found.setdefault(tag, [])) or spans[0][0] > held.time:
                spans.insert(0, [held.time, held.reach, held.period])
        for spans in found.values():
            for earlier, later in zip(spans[-2::-1], spans[::-1], strict=False):
                if later[0] - earlier[1] <= LONGEST_SILENCE * self.plan.step:
                    earlier[1] = max(earlier[1], later[1])
        return {tag: np.array(spans).T for tag, spans in found.items()}

    def frames(
        self, within: tuple[int, int]
    ) -> Iterator[tuple[pd.DataFrame, dict[str, pieces.Series]]]:
        """Some rows at a time, with the readings that they are made from."""
        plan, parts = self.plan, [part for export in self.exports for part in export.parts]
        row_values = 3 if all(e.is_long for e in self.exports) else 2 + len(plan.tags)
        grid = plan.step, plan.phase - plan.slack
        for window in pieces.windows(parts, row_values, grid=grid, within=within):
            slots = pieces.distinct(plan.slots(pieces.row_times(window)))
            slots, series = self._filled(slots) if plan.fills else slots, self._series(window)
            length = max(1, pieces.WINDOW_VALUES // len(plan.tags))
            for first in range(0, len(slots), length):
                yield self._frame(series, slots[first : first + length]), series

    def _series(self, window: list[pa.Table]) -> dict[str, pieces.Series]:
        """Each held tag's is led by its last reading before the window."""
        series = pieces.series_in(window)
        for tag, (time, value) in self._last.items():
            times, values = series.get(tag, (np.empty(0, np.int64), np.empty(0)))
            if not len(times) or time < times[0]:
                series[tag] = np.append(time, times), np.append(value, values)
        self._last = {
            tag: (times[-1], values[-1])
            for tag, (times, values) in series.items()
            if tag in self._spans and len(times)
        }
        return series

    def standing(self, series: dict[str, pieces.Series], start: int) -> Standing:
        found = {}
        for tag in self._spans.keys() & series.keys():
            (times, values), (starts, ends, periods) = series[tag], self._spans[tag]
            if count := np.searchsorted(times, start - self.plan.margin):
                time = int(times[count - 1])
                span = np.searchsorted(starts, time, "right") - 1
                reach = min(int(ends[span]), start)
                found[tag] = Held(time, float(values[count - 1]), int(periods[span]), reach)
        return found

    def _frame(self, series: dict[str, pieces.Series], rows: np.ndarray) -> pd.DataFrame:
        table = np.full((len(self.plan.tags), len(rows)), np.nan)
        for column, tag in zip(table, self.plan.tags, strict=True):
            if tag in series:
                column[:] = self._column(tag, series[tag], rows)
        index = pd.DatetimeIndex(rows.view("datetime64[us]"), tz="UTC", name=pieces.TIME)
        return pd.DataFrame(table.T, index, self.plan.tags, copy=False)

    def _filled(self, slots: np.ndarray) -> np.ndarray:
        """With the rows in which nothing changed."""
        gaps = np.diff(slots, prepend=self._last_slot if len(self._last_slot) else slots[:1])
        self._last_slot, step = slots[-1:], self.plan.step
        counts = np.where(gaps <= LONGEST_SILENCE * step, gaps // step, 1).clip(min=1)
        limits.check(counts.sum(), 10 * pieces.WINDOW_VALUES, "rows", "set a longer `interval`")
        before = np.repeat(np.cumsum(counts), counts) - np.arange(counts.sum()) - 1
        return np.repeat(slots, counts) - before * step

    def _column(self, tag: str, series: pieces.Series, rows: np.ndarray) -> np.ndarray:
        edges = rows[[0, -1]] - self.plan.slack + [0, self.plan.step]
        first, stop = np.searchsorted(series[0], edges)
        first = max(0, first - bool(self.plan.held))  # the reading before the rows may still stand
        times, values = series[0][first:stop], series[1][first:stop]
        if np.array_equal(times, rows):
            return values
        own = self.plan.slots(times)
        within = slice(*np.searchsorted(own, [rows[0], rows[-1] + 1]))
        places, valid = np.searchsorted(rows, own[within]), ~np.isnan(values[within])
        sums = np.bincount(places[valid], values[within][valid], len(rows))
        with np.errstate(invalid="ignore"):
            column = sums / np.bincount(places[valid], minlength=len(rows))
        if tag in self._spans and len(times):
            starts, ends, periods = self._spans[tag]
            last = np.searchsorted(own, rows, "right") - 1
            span = np.searchsorted(starts, times[last], "right") - 1
            stands = (last >= 0) & (own[last] < rows) & (rows <= self.plan.slots(ends[span]))
            stands &= rows - own[last] < periods[span] + periods[span] // 10 - self.plan.step // 2
            column[stands] = values[last[stands]]
        return column
