"""Goes through new rows one by one, raising and clearing alarms on the residuals.

From the row after its alarm, a tag is left out of the other tags' estimates.
"""

import math
from functools import cache, partial

import numpy as np

from ml_core.sensors.detection import isolation
from ml_core.sensors.detection.alarms import FAULTY, OK, PROCESS, SUSPECT
from ml_core.sensors.detection.cusums import Cusums
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.following import follow_process, follow_tag
from ml_core.sensors.detection.sequential import TESTS
from ml_core.sensors.detection.window import Estimates, Learned, Window

CHUNKS = (64, 512)  # rows estimated ahead


class Watch:
    """Fills in the window's estimates and statuses, and updates the sums and the episodes."""

    def __init__(
        self, learned: Learned, window: Window, cusums: Cusums, episodes: list[Episode]
    ) -> None:
        self.window, self.cusums, self.episodes = window, cusums, episodes
        self.limits, self.settings, self.day = learned.limits, learned.limits.settings, learned.day
        self.partners, self.estimates = learned.profile.partners, Estimates(learned, window)
        ongoing = [e for e in episodes if e.ongoing and not e.screened]
        self.open = [e for e in ongoing if e.tag is not None]
        self.process = next((e for e in ongoing if e.tag is None), None)
        self.free = np.ones(len(learned.tags), bool)
        self.frozen: dict[int, list[Episode]] = {}
        for episode in episodes:
            if episode.screened and episode.cause == "stuck":
                self.frozen.setdefault(episode.raised, []).append(episode)

    def run(self, row: int) -> None:
        """From this row to the end of the window."""
        for episode in self.open:
            self._trust(episode, row, False)
        ahead = CHUNKS[1]
        while row < self.window.stop:
            planned = min(row + ahead, self.window.stop)
            row = self._advance(row, planned)
            # An alarm voids what was estimated ahead, and alarms come in bunches.
            ahead = min(2 * ahead, CHUNKS[1]) if row == planned else CHUNKS[0]

    def _advance(self, start: int, stop: int) -> int:
        """Go on until the set of trusted tags changes. Returns the next row."""
        window, cusums, steps = self.window, self.cusums, self._steps(start, stop)
        status = window.status[window.span(start, stop)]
        tested = self.free & (status != FAULTY)
        sums, onsets, watermarks = cusums.ahead(steps, start, tested, self.limits)
        heights = self.limits.heights(sums) * self.free
        fired = (heights.max(axis=1) >= 1).tolist()
        rows = range(start, stop)
        if not (
            self.open or self.process
        ):  # go straight to the first row in which anything happens
            events = (row for row in rows if fired[row - start] or row in self.frozen)
            rows = range(next(events, stop - 1), stop)
        # What changes the sums or the free tags also ends this loop.
        for n, row in enumerate(rows, rows.start - start):
            cusums.sums, cusums.onsets, cusums.watermark = sums[n], onsets[n], watermarks[n]
            changed = False
            for episode in list(self.open):
                changed |= self._follow(episode, row, steps[n])
            for episode in self.frozen.get(row, ()):
                self._acquit_partners(episode)
                changed = True
            if self.process:
                follow_process(self.process, row, heights[n], steps[n], self.settings)
                cusums.upset_stop = self.process.stop
                if self.process.quiet >= self.day:
                    self.process.ongoing, self.process = False, None
            elif not changed and fired[n]:
                self._raise(int(heights[n].argmax()), row)
                changed = True
            if self.open or self.process:
                self._mark(status[n])
            if changed:
                return row + 1
        return stop

    def _steps(self, start: int, stop: int) -> np.ndarray:
        """Estimates these rows, and returns their increments (rows, tests, tags)."""
        self.estimates.fill(start, stop)
        if rivals := [tag for episode in self.open for tag in episode.also]:
            blamed = [e.tag for e in self.open if e.also and e.tag is not None]
            self.estimates.fill_rivals(start, stop, blamed, rivals)
        residuals = self.window.residuals(start - self.settings.noise_rows, stop)
        steps = self.limits.increments(residuals)[start - stop :]
        steps[:, :, rivals] = self.settings.least_increment
        return steps

    def _mark(self, status: np.ndarray) -> None:
        for episode in self.open:
            for rival in episode.also:
                status[rival] = status[rival] or SUSPECT
            status[episode.tag] = FAULTY
        if self.process:
            status[status == OK] = PROCESS

    def _reading(self, row: int, tag: int | None) -> float | None:
        reading = float(self.window.tested[row - self.window.stop, tag])
        return None if math.isnan(reading) else reading

    def _blame(self, trigger: int, onset: int, row: int) -> isolation.Blame:
        earliest = row - self.settings.replayed_rows
        start = max(0, onset - self.settings.rows_before_onset, earliest)
        self.estimates.replays.forget_before(earliest)
        replay = cache(partial(self.estimates.replay, start, row + 1))
        partners = self.partners[trigger].tolist()
        return isolation.blame(trigger, partners, replay, self.limits, self.free)

    def _raise(self, trigger: int, row: int) -> None:
        cusums, settings, limit = self.cusums, self.settings, self.limits.cusum
        test = int((cusums.sums / limit)[:, trigger].argmax())
        onset = int(cusums.onsets[test, trigger])
        found = self._blame(trigger, onset, row)
        cusums.sums = np.minimum(cusums.sums, found.sums)
        if trigger != found.tag and (cusums.sums[:, trigger] >= limit[:, 0]).any():
            cusums.sums[:, trigger] = 0
        heights = self.limits.heights(found.sums)

        # An alarm that this one explains was on the wrong tag.
        for other in self._own_since(onset - self.day):
            showing = not other.quiet and self._reading(row, other.tag) is not None
            if showing and heights[other.tag] < settings.suspect_height and onset < other.raised:
                self._withdraw(other)
        recent = self._own_since(onset - settings.event_rows)
        involved = (heights > settings.involved_height) & self.free
        involved[found.tag] = True
        if involved.sum() + len(recent) >= settings.upset_tags(len(heights)):
            for other in recent:
                self._withdraw(other)
            self.process = self._add(None, "process", min([onset, *(e.start for e in recent)]), row)
            return
        episode = self._add(found.tag, TESTS[test], onset, row)
        # Older residuals are kept only of a tag whose own sum is up.
        own = found.tag == trigger
        kept = cusums.kept_from(row, settings) if own else row - settings.replayed_rows
        episode.kept_from, episode.also = max(episode.start, kept), found.also
        episode.reviews = settings.reviews if found.rivals else 0
        episode.relapse, episode.reading = settings.relapse, self._reading(row, found.tag)
        self.open.append(episode)
        self._trust(episode, episode.start, False)

    def _add(self, tag: int | None, cause: str, onset: int, row: int) -> Episode:
        start = max(onset, self.cusums.restart_of(tag))
        joins_from = max(start, self.cusums.watermark)
        self.episodes.append(Episode(tag, cause, start, row, row + 1, joins_from, start))
        return self.episodes[-1]

    def _own_since(self, row: int) -> list[Episode]:
        """The open episodes from this row on. An earlier model's are never withdrawn."""
        return [e for e in self.open if e.start >= row and not e.inherited]

    def _acquit_partners(self, frozen: Episode) -> None:
        """A tag has turned out to be stuck. What it has made others seem to do since is void."""
        partners = (self.partners == frozen.tag).any(axis=1)
        for episode in self._own_since(frozen.start - self.settings.noise_rows):
            if partners[episode.tag] or frozen.tag in episode.also:
                self._withdraw(episode)
        self.cusums.sums[(self.cusums.onsets >= frozen.start) & partners] = 0
        self.window.trusted[self.window.span(frozen.start, frozen.raised), frozen.tag] = False

    def _trust(self, episode: Episode, row: int, trusted: bool) -> None:
        self.free[episode.tag] = self.window.trusted[self.window.span(row), episode.tag] = trusted

    def _withdraw(self, episode: Episode) -> None:
        self.open.remove(episode)
        self.episodes.remove(episode)
        self._trust(episode, episode.start, True)

    def _follow(self, episode: Episode, row: int, steps: np.ndarray) -> bool:
        """Returns whether trust has changed."""
        if (reading := self._reading(row, episode.tag)) is None:
            return False
        follow_tag(episode, row, reading, steps[:, episode.tag], self.settings)
        if episode.quiet >= self.day:
            self.open.remove(episode)
            if all(other.tag != episode.tag for other in self.open):  # two may be inherited
                self._trust(episode, episode.stop, True)
            episode.ongoing, self.cusums.sums[:, episode.tag] = False, 0
            return True
        if not episode.reviews or episode.quiet:
            return False
        every = self.settings.replayed_rows // self.settings.reviews
        return not (row - episode.raised) % every and self._review(episode, row)

    def _review(self, episode: Episode, row: int) -> bool:
        episode.reviews -= 1
        # A replay that no longer reaches back to the onset knows less than the last one did.
        age = row - episode.start + self.settings.rows_before_onset
        if self.process or episode.tag is None or age > self.settings.replayed_rows:
            return False
        self._trust(episode, episode.start, True)
        found = self._blame(episode.tag, episode.start, row)
        episode.tag, episode.also = found.tag, found.also
        episode.reading = self._reading(row, found.tag)
        if episode.start < (restart := self.cusums.restart_of(found.tag)):
            episode.start = episode.joins_from = episode.kept_from = restart
        self._trust(episode, episode.start, False)
        self.cusums.sums = np.minimum(self.cusums.sums, found.sums)
        return True
