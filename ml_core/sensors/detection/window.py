"""The latest rows, and their estimates from the readings that are trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ml_core.sensors.detection.alarms import FAULTY, MISSING, OK
from ml_core.sensors.detection.episodes import Pauses
from ml_core.sensors.detection.replays import Replays, estimates_of, left_out
from ml_core.sensors.detection.sequential import Limits, Residuals
from ml_core.sensors.estimators.base import Estimator, Rows
from ml_core.sensors.grid import rows_per_day
from ml_core.sensors.plant import Plant


@dataclass(frozen=True)
class Learned:
    """What detection reads of a model."""

    tags: list[str]
    estimator: Estimator
    plant: Plant
    limits: Limits
    interval_s: float

    @property
    def day(self) -> int:
        """In rows."""
        return rows_per_day(self.interval_s)

    @property
    def period(self) -> int:
        """The rows from one review of the tags' levels to the next."""
        return self.rows_in(self.limits.settings.review_days)

    @property
    def pauses(self) -> Pauses:
        return Pauses(self.day, self.rows_in(self.limits.settings.rejoining_days))

    @property
    def event_rows(self) -> int:
        settings = self.limits.settings
        return min(settings.event_rows, round(settings.event_days * self.day))

    def rows_in(self, days: float) -> int:
        return round(days * max(86_400 / self.interval_s, 24))


@dataclass
class Window:
    """Standardised arrays (rows, tags) that all end at row `stop`, though some are shorter.

    `tested` lacks the readings that failed a screen. `trusted` flags those that estimates may use.
    `shift` (tags) is how far each has come to lie from its estimate for good. `level` is how much
    of that it shows at present, which is taken off for the others' estimates.
    """

    stop: int
    times: np.ndarray
    tested: np.ndarray
    trusted: np.ndarray
    estimate: np.ndarray
    spread: np.ndarray
    status: np.ndarray
    shift: np.ndarray
    level: np.ndarray

    @classmethod
    def empty(cls, tags: int) -> Self:
        dtypes = np.float32, bool, np.float32, np.float32, np.int8
        empty: list[Any] = [np.empty((0, tags), dtype) for dtype in dtypes]
        return cls(0, np.empty(0, "datetime64[us]"), *[*empty, *np.zeros((2, tags), np.float32)])

    def span(self, start: int, stop: int | None = None) -> slice:
        """These rows in any of the arrays, as far as it reaches back."""
        if start >= self.stop:
            return slice(0)
        return slice(start - self.stop, None if stop is None else stop - self.stop or None)

    def set_levels(self, shown: np.ndarray) -> None:
        """Each as far as it lies between no shift and the tag's own. NaN changes none."""
        within = np.median([np.zeros_like(self.shift), shown, self.shift], axis=0)
        self.level[:] = np.where(np.isnan(shown), self.level, within)

    def add(self, times: np.ndarray, values: np.ndarray, screened: np.ndarray) -> None:
        """The new rows have no estimates yet."""
        status = np.full(values.shape, OK, np.int8)
        status[np.isnan(values)], status[screened] = MISSING, FAULTY
        unknown = np.full_like(values, np.nan)
        self.stop, self.times = self.stop + len(times), np.append(self.times, times)
        self.tested = np.vstack([self.tested, np.where(screened, unknown, values)])
        self.trusted = np.vstack([self.trusted, np.ones_like(screened)])
        self.estimate = np.vstack([self.estimate, unknown])
        self.spread = np.vstack([self.spread, unknown])
        self.status = np.vstack([self.status, status])

    def trim(self, readings: int, answers: int) -> None:
        """Keep so many rows of each."""
        for name in ("times", "tested", "trusted"):
            setattr(self, name, getattr(self, name)[-readings:])
        for name in ("estimate", "spread", "status"):
            setattr(self, name, getattr(self, name)[-answers:])


class Estimates:
    """Runs the estimator over a window."""

    def __init__(self, learned: Learned, window: Window) -> None:
        self.learned, self.window, self.replays = learned, window, Replays(learned.estimator)

    def fill(self, start: int, stop: int) -> None:
        (rows, lead), span = self._inputs(start, stop), self.window.span(start, stop)
        found = self._corrected(span, rows[lead:], *self.learned.estimator.estimate(rows, lead))
        self.window.estimate[span], self.window.spread[span] = found.estimate, found.spread

    def fill_rivals(self, start: int, stop: int, blamed: list[int], rivals: list[int]) -> None:
        """What each rival should read if it, and not the blamed tag, is the wrong one."""
        found, span = self.supposing(start, stop, blamed, rivals), self.window.span(start, stop)
        self.window.estimate[span, rivals] = found.estimate[:, rivals]
        self.window.spread[span, rivals] = found.spread[:, rivals]

    def supposing(self, start: int, stop: int, sound: list[int], wrong: list[int]) -> Residuals:
        """Filled rows, with the `wrong` tags estimated again, or with none the `sound` ones."""
        (rows, lead), window = self._inputs(start, stop), self.window
        inputs = window.tested[window.span(start - lead, stop)] - window.level
        rows.values[:, sound] = inputs[:, sound]
        rows, span, again = left_out(rows, wrong), window.span(start, stop), wrong or sound
        both = np.stack([window.estimate[span], window.spread[span]])
        both[..., again] = estimates_of(self.learned.estimator, rows, lead, again)
        return replace(
            self._corrected(span, rows[lead:], *both), shift=window.shift, level=window.level
        )

    def residuals(self, start: int, stop: int | None = None) -> Residuals:
        """Of rows that have been filled."""
        window, span = self.window, self.window.span(max(0, start), stop)
        tested = np.where(self.learned.plant.roles.commanded, np.nan, window.tested[span])
        doubt = self.learned.plant.doubt(np.isnan(window.tested[span]) | ~window.trusted[span])
        return Residuals(
            tested, window.estimate[span], window.spread[span], doubt, window.shift, window.level
        )

    def replay(self, start: int, stop: int, without: Sequence[int]) -> Residuals:
        (rows, lead), span = self._inputs(start, stop), self.window.span(start, stop)
        both = self.replays.estimate(start, rows, lead, without)
        found = self._corrected(span, left_out(rows[lead:], without), *both)
        return replace(found, shift=self.window.shift, level=self.window.level)

    def _corrected(
        self, span: slice, inputs: Rows, estimate: np.ndarray, spread: np.ndarray
    ) -> Residuals:
        tested = self.window.tested[span]
        trusted = np.where(np.isnan(inputs.values), np.nan, tested)
        return self.learned.plant.residuals(tested, trusted, estimate, spread)

    def _inputs(self, start: int, stop: int) -> tuple[Rows, int]:
        """The trusted rows, led by those that the estimator looks back on, and how many lead."""
        window, first = self.window, max(0, start - self.learned.estimator.memory)
        span = window.span(first, stop)
        values = np.where(window.trusted[span], window.tested[span] - window.level, np.nan)
        return Rows(self.learned.plant.inputs(values), window.times[span]), start - first
