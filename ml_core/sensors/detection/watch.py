"""Goes through new rows in order: estimates them, sums the tests, and hands on what fires."""

import numpy as np

from ml_core.sensors.detection.alarms import FAULTY
from ml_core.sensors.detection.cases import Cases
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.following import follow
from ml_core.sensors.detection.raising import Raiser
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.window import Estimates, Learned

CHUNKS = (64, 512)  # rows estimated ahead


class Watch:
    """Fills in the window's estimates and statuses from row `first` on, and updates the state."""

    def __init__(self, learned: Learned, state: State, first: int) -> None:
        self.window, self.cusums, self.first = state.window, state.cusums, first
        self.limits, self.settings, self.day = learned.limits, learned.limits.settings, learned.day
        self.cases, self.estimates = Cases(learned, state, first), Estimates(learned, state.window)
        self.raiser = Raiser(learned, self.cases, self.estimates)
        self.screened: dict[int, list[Episode]] = {}
        for episode in state.episodes:
            if episode.screened and episode.raised >= first and not episode.inherited:
                self.screened.setdefault(episode.raised, []).append(episode)

    def run(self) -> None:
        row, ahead = self.first, CHUNKS[1]
        while row < self.window.stop:
            planned = min(row + ahead, self.window.stop)
            row = self._advance(row, planned)
            # An alarm voids what was estimated ahead, and alarms come in bunches.
            ahead = min(2 * ahead, CHUNKS[1]) if row == planned else CHUNKS[0]

    def _advance(self, start: int, stop: int) -> int:
        """Go on until the set of trusted tags changes. Returns the next row."""
        cases, cusums, (steps, shown) = self.cases, self.cusums, self._steps(start, stop)
        status = self.window.status[self.window.span(start, stop)]
        tested = cases.free & (status != FAULTY)
        sums, onsets, watermarks = cusums.ahead(steps, start, tested, self.limits)
        heights = self.limits.heights(sums) * cases.free
        fired, marked = (heights.max(axis=1) >= 1).tolist(), 0
        for n, row in enumerate(range(start, stop)):
            eventful = fired[n] or row in self.screened or row == stop - 1
            if not (eventful or cases.open):
                continue
            due = [e for e in cases.open if self._is_due(e, row, shown[n])]
            if not (eventful or due):
                continue
            cases.mark(status[marked:n])
            cusums.sums, cusums.onsets, cusums.watermark = sums[n], onsets[n], watermarks[n]
            changed = [self._attend(episode, row) for episode in due]
            changed += [self.raiser.screened(episode) for episode in self.screened.get(row, ())]
            if fired[n] and not any(changed):
                self.raiser.fired(int(heights[n].argmax()), row)
            cases.mark(status[n : (marked := n + 1)])
            if fired[n] or any(changed):
                return row + 1
        return stop

    def _steps(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Estimates these rows, and returns their increments (rows, tests, tags).

        The second are for the open episodes, and have the hysteresis.
        """
        self.estimates.fill(start, stop)
        if rivals := [tag for episode in self.cases.open for tag in episode.also]:
            blamed = [episode.tag for episode in self.cases.open if episode.also]
            self.estimates.fill_rivals(start, stop, blamed, rivals)
        residuals = self.estimates.residuals(start - self.settings.noise_rows, stop)
        steps = self.limits.increments(residuals)[start - stop :]
        steps[:, :, rivals] = self.settings.least_increment
        if not self.cases.open:
            return steps, steps
        shown = self.limits.increments(residuals, self.settings.hysteresis)[start - stop :]
        # Tags that are all left out cannot show each other that their upset is over.
        for group in sorted({episode.group for episode in self.cases.open} - {""}):
            tags = [episode.tag for episode in self.cases.open if episode.group == group]
            together = self.estimates.supposing(start, stop, tags, [])
            levels = self.limits.increments(together, self.settings.hysteresis)[:, :2, tags]
            over = levels.max(axis=(1, 2), keepdims=True) < 0
            shown[..., tags] = np.where(over, self.settings.least_increment, shown[..., tags])
        return steps, shown

    def _is_due(self, episode: Episode, row: int, steps: np.ndarray) -> bool:
        """Follows it through this row. Returns whether it is to be closed or reviewed."""
        if (reading := self.cases.reading(row, episode.tag)) is None:
            return False
        follow(episode, row, reading, steps[:, episode.tag], self.settings)
        if episode.quiet:
            return episode.quiet >= self.day
        every = min(self.settings.review_rows, self.day // 2)
        return episode.reviews > 0 and not (row - episode.raised) % every

    def _attend(self, episode: Episode, row: int) -> bool:
        """Returns whether trust has changed."""
        if not episode.quiet:
            return self.raiser.review(episode, row)
        self.cases.close(episode, row)
        return True
