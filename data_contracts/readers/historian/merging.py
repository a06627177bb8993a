"""Merges exports into one history, on one interval, a period at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import limits
from data_contracts.readers.historian import pieces
from data_contracts.readers.historian.cadence import ON_CHANGE, Export

LONGEST_SILENCE = 100  # rows. When every tag is silent for longer, nothing was being logged.


def merge(
    exports: Sequence[Export], interval: str | None, own_times: bool = False
) -> Iterator[pd.DataFrame]:
    """Where exports overlap, the later one's value wins. Readings in one interval are averaged.

    With `own_times`, there is no interval. A gap takes no rows.
    """
    merger = _Merger(exports, interval, own_times)
    parts = [part for export in exports for part in export.parts]
    row_values = max(3 if export.is_long else 2 + len(merger.tags) for export in exports)
    for window in pieces.windows(
        parts, row_values, grid=(merger.step, merger.phase - merger.slack)
    ):
        yield from merger.frames(window)


class _Merger:
    def __init__(self, exports: Sequence[Export], interval: str | None, own_times: bool) -> None:
        self.tags = list(dict.fromkeys(tag for export in exports for tag in export.tags))
        limits.check(len(self.tags), limits.MOST_COLUMNS, "tags", "share them among monitors")
        by_step = sorted(exports, key=lambda export: (export.step, export.start))
        rows = np.cumsum([export.rows for export in by_step])
        usual = by_step[int(np.searchsorted(rows, rows[-1] / 2))]
        asked = pd.Timedelta(interval) // pd.Timedelta(microseconds=1) if interval else usual.step
        self.step = 1 if own_times else int(asked)
        # Half a reading's step of slack: a late clock snaps, and a longer interval takes the rest.
        own = min(self.step, usual.step)
        self.phase, self.slack = usual.phase % own, own // 2
        self._spans = self._held_spans(exports)
        self._fills = any((spans[2] == ON_CHANGE).any() for spans in self._spans.values())
        self._last: dict[str, tuple[int, float]] = {}
        self._last_slot = np.empty(0, np.int64)

    def _slots(self, times: np.ndarray) -> np.ndarray:
        return times + self.slack - (times + self.slack - self.phase) % self.step

    def _held_spans(self, exports: Sequence[Export]) -> dict[str, np.ndarray]:
        """For each held tag, three rows: its exports' starts, ends and periods.

        A value stands into the next export only if that follows closely, and has the tag too.
        """
        held = {t for e in exports for t, period in e.holds.items() if period > 1.5 * self.step}
        found: dict[str, list[list[int]]] = {tag: [] for tag in held}
        for export in sorted(exports, key=lambda export: export.start):
            for tag in held.intersection(export.tags):
                found[tag].append([export.start, export.end, export.holds.get(tag, 0)])
        for spans in found.values():
            for earlier, later in zip(spans[-2::-1], spans[::-1], strict=False):
                if later[0] - earlier[1] <= LONGEST_SILENCE * self.step:
                    earlier[1] = max(earlier[1], later[1])
        return {tag: np.array(spans).T for tag, spans in found.items()}

    def frames(self, window: list[pa.Table]) -> Iterator[pd.DataFrame]:
        slots = pieces.distinct(self._slots(pieces.row_times(window)))
        if self._fills:
            slots = self._filled(slots)
        series = pieces.series_in(window)
        for tag, (time, value) in self._last.items():
            times, values = series.get(tag, (np.empty(0, np.int64), np.empty(0)))
            series[tag] = np.append(time, times), np.append(value, values)
        self._last = {
            tag: (times[-1], values[-1])
            for tag, (times, values) in series.items()
            if tag in self._spans and len(times)
        }
        length = max(1, 2 * pieces.WINDOW_VALUES // len(self.tags))
        for start in range(0, len(slots), length):
            rows = slots[start : start + length]
            table = np.empty((len(self.tags), len(rows)))
            for column, tag in zip(table, self.tags, strict=True):
                column[:] = self._column(tag, *series[tag], rows) if tag in series else np.nan
            index = pd.DatetimeIndex(rows.view("datetime64[us]"), tz="UTC", name=pieces.TIME)
            yield pd.DataFrame(table.T, index, self.tags, copy=False)

    def _filled(self, slots: np.ndarray) -> np.ndarray:
        """With the rows in which nothing changed."""
        gaps = np.diff(slots, prepend=self._last_slot if len(self._last_slot) else slots[:1])
        self._last_slot = slots[-1:]
        counts = np.where(gaps <= LONGEST_SILENCE * self.step, gaps // self.step, 1).clip(min=1)
        limits.check(counts.sum(), 10 * pieces.WINDOW_VALUES, "rows", "set a longer `interval`")
        before = np.repeat(np.cumsum(counts), counts) - np.arange(counts.sum()) - 1
        return np.repeat(slots, counts) - before * self.step

    def _column(
        self, tag: str, times: np.ndarray, values: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        if np.array_equal(times, rows):
            return values
        own = self._slots(times)
        within = slice(*np.searchsorted(own, [rows[0], rows[-1] + 1]))
        places, valid = np.searchsorted(rows, own[within]), ~np.isnan(values[within])
        sums = np.bincount(places[valid], values[within][valid], len(rows))
        with np.errstate(invalid="ignore"):
            column = sums / np.bincount(places[valid], minlength=len(rows))
        if tag in self._spans and len(times):
            starts, ends, periods = self._spans[tag]
            last = np.searchsorted(own, rows, "right") - 1
            span = np.searchsorted(starts, times[last], "right") - 1
            stands = (last >= 0) & (own[last] < rows) & (rows <= self._slots(ends[span]))
            stands &= rows - own[last] < periods[span] + periods[span] // 10 - self.step // 2
            column[stands] = values[last[stands]]
        return column
