"""The latest rows, and their estimates from the readings that are trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.detection.alarms import FAULTY, MISSING, OK
from ml_core.sensors.detection.replays import Replays, estimates_of, left_out
from ml_core.sensors.detection.sequential import Limits, Residuals
from ml_core.sensors.estimators.base import Estimator, Rows
from ml_core.sensors.profile import Profile


@dataclass(frozen=True)
class Learned:
    """What detection reads of a model. `day` is in rows."""

    tags: list[str]
    estimator: Estimator
    profile: Profile
    limits: Limits
    day: int


@dataclass
class Window:
    """Standardised arrays (rows, tags) that all end at row `stop`, though some are shorter.

    `tested` lacks the readings that failed a screen. `trusted` flags those that estimates may use.
    """

    stop: int
    times: np.ndarray
    tested: np.ndarray
    trusted: np.ndarray
    estimate: np.ndarray
    spread: np.ndarray
    status: np.ndarray

    @classmethod
    def empty(cls, tags: int) -> Self:
        dtypes = np.float32, bool, np.float32, np.float32, np.int8
        return cls(0, np.empty(0, "datetime64[us]"), *(np.empty((0, tags), d) for d in dtypes))

    def span(self, start: int, stop: int | None = None) -> slice:
        """These rows in any of the arrays, as far as it reaches back."""
        if start >= self.stop:
            return slice(0)
        return slice(start - self.stop, None if stop is None else stop - self.stop or None)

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

    def residuals(self, start: int, stop: int | None = None) -> Residuals:
        span = self.span(max(0, start), stop)
        return Residuals(self.tested[span], self.estimate[span], self.spread[span])


class Estimates:
    """Runs the estimator over a window."""

    def __init__(self, learned: Learned, window: Window) -> None:
        self.learned, self.window, self.replays = learned, window, Replays(learned.estimator)

    def fill(self, start: int, stop: int) -> None:
        (rows, lead), span = self._inputs(start, stop), self.window.span(start, stop)
        self.window.estimate[span], spread = self.learned.estimator.estimate(rows, lead)
        self.window.spread[span] = spread * self._inflation(rows[lead:])

    def fill_rivals(self, start: int, stop: int, blamed: list[int], rivals: list[int]) -> None:
        """What each rival should read if it, and not the blamed tag, is the wrong one."""
        (rows, lead), window = self._inputs(start, stop), self.window
        rows.values[:, blamed] = window.tested[window.span(start - lead, stop), blamed]
        rows, span = left_out(rows, rivals), window.span(start, stop)
        estimate, spread = estimates_of(self.learned.estimator, rows, lead, rivals)
        window.estimate[span, rivals] = estimate
        window.spread[span, rivals] = spread * self._inflation(rows[lead:])[:, rivals]

    def replay(self, start: int, stop: int, without: Sequence[int]) -> Residuals:
        rows, lead = self._inputs(start, stop)
        estimate, spread = self.replays.estimate(start, rows, lead, without)
        spread = spread * self._inflation(left_out(rows[lead:], without))
        return Residuals(self.window.tested[self.window.span(start, stop)], estimate, spread)

    def _inputs(self, start: int, stop: int) -> tuple[Rows, int]:
        """The trusted rows, led by those that the estimator looks back on, and how many lead."""
        window, first = self.window, max(0, start - self.learned.estimator.memory)
        span = window.span(first, stop)
        values = np.where(window.trusted[span], window.tested[span], np.nan)
        return Rows(values, window.times[span]), start - first

    def _inflation(self, rows: Rows) -> np.ndarray:
        """The limits were measured with every partner in, so doubt grows with each that is out."""
        profile, most = self.learned.profile, self.learned.limits.settings.most_inflation
        absent, inflation = np.isnan(rows.values), np.ones(rows.values.shape)
        if len(tags := np.flatnonzero(absent.any(axis=0)[profile.partners].any(axis=1))):
            reliance = np.where(absent[:, profile.partners[tags].T], profile.reliance[tags].T, 1)
            inflation[:, tags] = np.sqrt(reliance.max(axis=1)).clip(max=most)
        return inflation
