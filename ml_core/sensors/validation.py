"""From tables of readings to the detector's rows, and from its answers back to tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ml_core.sensors.detection.alarms import FAULTY, PROCESS, STATUSES, UNMONITORED, Alarm
from ml_core.sensors.detection.detector import Answers, Detector
from ml_core.sensors.detection.takeover import warm
from ml_core.sensors.grid import Grid, times_of
from ml_core.sensors.offsets import Offset, shifts


@dataclass(frozen=True)
class Validation:
    """`columns` are (times, tags): measured, estimate, low, high, status and sound_estimate."""

    times: pd.DatetimeIndex
    tags: list[str]
    columns: dict[str, np.ndarray]
    alarms: list[Alarm]

    def table(self) -> pd.DataFrame:
        """A row per time and tag."""
        tags = pd.array(self.tags, "str").take(np.tile(np.arange(len(self.tags)), len(self.times)))
        columns = {name: values.ravel() for name, values in self.columns.items()}
        columns["status"] = pd.array(STATUSES, "str").take(columns["status"])
        return pd.DataFrame({"time": self.times.repeat(len(self.tags)), "tag": tags, **columns})


@dataclass(frozen=True)
class Step:
    """The alarms of `validation` became final in this step, and are never reported again.

    `pending` are all that are on, or could still be extended, merged, moved or withdrawn.
    """

    state: bytes
    validation: Validation
    pending: list[Alarm]


@dataclass(frozen=True)
class Feed:
    """Feeds a detector with tables, which are indexed by rising UTC times."""

    detector: Detector
    interval_s: float
    idle: dict[str, float | None]
    counters: list[str]
    offsets: list[Offset]

    @property
    def tags(self) -> list[str]:
        return [*self.detector.learned.tags, *self.idle]

    def by_start(self, alarms: Iterable[Alarm]) -> list[Alarm]:
        place = {tag: number for number, tag in enumerate([None, *self.tags])}
        return sorted(alarms, key=lambda a: (a.start, place.get(a.tag, len(place)), a.end))

    def warm(self, readings: pd.DataFrame) -> None:
        (_, values, _), times = self._read(readings), times_of(readings)
        row_of = self.detector.state.clock.place(times, self.interval_s)
        for rows in self.detector.pieces(row_of.max(initial=-1) + 1):
            grid = Grid.of_rows(values, times, row_of, rows)
            warm(self.detector, grid.values, grid.times)

    def judge(self, readings: pd.DataFrame, following: pd.DataFrame | None = None) -> Validation:
        """With the alarms that have become final."""
        detector, times = self.detector, times_of(readings)
        measured, values, shift = self._read(readings)
        row_of, count = detector.state.clock.place(times, self.interval_s), values.shape[1]
        columns = {"measured": measured}
        for name in ("estimate", "low", "high"):
            columns[name] = np.empty(measured.shape)
            columns[name][:, count:] = np.array(list(self.idle.values()), dtype=float)
            for column in map(self.tags.index, self.counters):
                columns[name][:, column] = measured[:, column]
        columns["status"] = np.full(measured.shape, UNMONITORED, np.int8)
        columns["sound_estimate"] = np.zeros(measured.shape, bool)

        def enter(answers: Answers) -> None:
            stop = answers.first + len(answers.status)
            own = slice(*np.searchsorted(row_of, [answers.first, stop]))
            rows = row_of[own] - answers.first
            estimate, margin = answers.estimate[rows] + shift[own], answers.margin[rows]
            status = answers.status[rows]
            status[np.isnan(estimate) & (status != FAULTY) & (status != PROCESS)] = UNMONITORED
            columns["estimate"][own, :count], columns["status"][own, :count] = estimate, status
            columns["sound_estimate"][own, :count] = answers.sound[rows]
            columns["low"][own, :count] = estimate - margin
            columns["high"][own, :count] = estimate + margin

        if len(times) and row_of[0] < detector.state.window.stop:
            enter(detector.answers(row_of[0]))  # that interval was judged by its earlier readings
        for rows in detector.pieces(row_of.max(initial=-1) + 1):
            grid = Grid.of_rows(values, times, row_of, rows)
            enter(detector.advance(grid.values, grid.times))
        if following is not None and self._comes_next(following[:1]):
            enter(detector.peek(self._read(following[:1])[1], times_of(following[:1])))
        index = readings.index if len(times) else pd.DatetimeIndex(times, tz="UTC")
        return Validation(index, self.tags, columns, self.by_start(detector.final))

    def _comes_next(self, row: pd.DataFrame) -> bool:
        clock = self.detector.state.clock
        rows = replace(clock).place(times_of(row), self.interval_s)
        return clock.row >= 0 and rows.tolist() == [clock.row + 1]

    def _read(self, readings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All tags as measured, the modelled ones less their offsets, and those offsets."""
        measured = readings.reindex(columns=self.tags).to_numpy(np.float64)
        measured = np.where(np.isfinite(measured), measured, np.nan)
        tags = self.detector.learned.tags
        values = measured[:, : len(tags)]
        if not (self.offsets and len(values)):
            return measured, values, np.broadcast_to(0.0, values.shape)
        shift = shifts(pd.DataFrame(values, readings.index, tags, copy=False), self.offsets)
        return measured, values - shift, shift
