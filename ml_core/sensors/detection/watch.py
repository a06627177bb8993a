"""Goes through a history row by row, raising and clearing alarms as an online monitor would.

From the row after its alarm, a tag is left out of the other tags' estimates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ml_core.sensors.detection import isolation
from ml_core.sensors.detection.replays import Replays, estimates_of, left_out
from ml_core.sensors.detection.screening import Episode, screen
from ml_core.sensors.detection.sequential import ROUGH, TESTS, Limits, Residuals, increments
from ml_core.sensors.estimators.base import Estimator, Rows
from ml_core.sensors.grid import Grid
from ml_core.sensors.profile import Profile
from ml_core.sensors.runs import leaps

STATUSES = ("ok", "missing", "suspect", "faulty", "process", "unmonitored")
OK, MISSING, SUSPECT, FAULTY, PROCESS, UNMONITORED = range(len(STATUSES))

CAUTION = 3.0  # the most that a missing partner widens a spread
CHUNKS = (64, 512)  # rows estimated ahead
MOST_REPLAYED = 432  # rows
REVIEWS = 6  # of a blame that had rivals, as more rows come
TOGETHER = 36  # rows within which onsets count as one event
INVOLVED = 0.4  # of its limit: a sum this high counts a tag into an event
CAP = 1.25  # of its limit, so that a sum falls back soon after a fault has ended
RELAPSE = 6.0  # the sum that shows an alarmed tag to be wrong still
HYSTERESIS = 0.35  # added to its steps, so that a fault near the limit does not come and go


def many(tags: int) -> int:
    """So many tags going wrong at once, each on its own account, are the process."""
    return 3 if tags < 8 else max(4, round(tags**0.5 / 2))


@dataclass
class _Open:
    """An alarm that is on. `quiet` counts the rows since its fault last showed."""

    episode: Episode
    reviews: int = 0
    relapse: float = RELAPSE
    quiet: int = 0


class Watch:
    """After `run`: `residuals`, `status` (rows, tags) and `episodes`, screened ones too."""

    def __init__(
        self, estimator: Estimator, limits: Limits, profile: Profile, grid: Grid, day: int
    ) -> None:
        self.estimator, self.limits, self.profile = estimator, limits, profile
        self.times, self.day = grid.times, day
        self.tested = profile.standardised(grid.values)
        self.status = np.where(np.isnan(self.tested), MISSING, OK).astype(np.int8)
        self.episodes = screen(grid.values, profile)
        self.frozen: dict[int, list[Episode]] = {}
        for episode in self.episodes:
            self.tested[episode.raised : episode.stop, episode.tag] = np.nan
            self.status[episode.raised : episode.stop, episode.tag] = FAULTY
            if episode.cause == "stuck":
                self.frozen.setdefault(episode.raised, []).append(episode)
        self.trusted = self.tested.copy()
        self.residuals = Residuals(
            self.tested, np.empty_like(self.tested), np.empty_like(self.tested)
        )
        self.sums = np.zeros(limits.allowance.shape)
        self.onsets = np.zeros(limits.allowance.shape, int)
        self.free = np.ones(self.tested.shape[1], bool)
        self.open: list[_Open] = []
        self.process: _Open | None = None
        self.replays = Replays(estimator)

    def run(self) -> "Watch":
        row, ahead = 0, CHUNKS[1]
        while row < len(self.tested):
            planned = min(row + ahead, len(self.tested))
            row = self._advance(row, planned)
            # An alarm voids what was estimated ahead, and alarms come in bunches.
            ahead = min(2 * ahead, CHUNKS[1]) if row == planned else CHUNKS[0]
        self._add_spikes()
        return self

    def _inputs(self, start: int, stop: int) -> tuple[Rows, int]:
        """The trusted rows, led by those that the estimator looks back on, and how many lead."""
        first = max(0, start - self.estimator.memory)
        return Rows(self.trusted[first:stop].copy(), self.times[first:stop]), start - first

    def _caution(self, rows: Rows) -> np.ndarray:
        """The limits were measured with every partner in, so doubt grows with each that is out."""
        absent = np.isnan(rows.values)[:, self.profile.partners.T]
        return np.sqrt(np.where(absent, self.profile.reliance.T, 1).max(axis=1)).clip(max=CAUTION)

    def _replay(self, start: int, stop: int, without: Sequence[int]) -> Residuals:
        rows, lead = self._inputs(start, stop)
        estimate, spread = self.replays.estimate(start, rows, lead, without)
        caution = self._caution(left_out(rows[lead:], without))
        return Residuals(self.tested[start:stop], estimate, spread * caution)

    def _advance(self, start: int, stop: int) -> int:
        """Go on until the set of trusted tags changes. Returns the next row."""
        (rows, lead), kept, first = self._inputs(start, stop), self.residuals, max(0, start - ROUGH)
        kept.estimate[start:stop], spread = self.estimator.estimate(rows, lead)
        kept.spread[start:stop] = spread * self._caution(rows[lead:])
        if undecided := [alarm.episode for alarm in self.open if alarm.episode.also]:
            self._estimate_rivals(undecided, start, stop)
        span = Residuals(*(array[first:stop] for array in vars(kept).values()))
        steps = increments(self.limits.statistics(span)[start - first :], self.limits.allowance)
        steps[:, :, [tag for episode in undecided for tag in episode.also]] = -1
        sums, onsets = self._sums_ahead(steps, start)
        heights = self.limits.heights(sums) * self.free
        fired = heights.max(axis=1) >= 1
        # What changes the sums or the free tags also ends this loop.
        for n, row in enumerate(range(start, stop)):
            self.sums, self.onsets, step = sums[n], onsets[n], steps[n]
            changed = any([self._follow(alarm, row, step) for alarm in list(self.open)])  # noqa: C419
            for episode in self.frozen.get(row, ()):
                changed = self._acquit_partners(episode)
            if self.process:
                self._follow_process(self.process, row, heights[n], step)
            elif not changed and fired[n]:
                changed = self._raise(int(heights[n].argmax()), row)
            self._mark(row)
            if changed:
                return row + 1
        return stop

    def _sums_ahead(self, steps: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        """The CUSUMs after each step, and the rows since which they have been above zero."""
        sums, last = steps.astype(np.float64), self.sums
        floor, cap = np.zeros_like(last), CAP * self.limits.cusum * np.ones_like(last)
        for now in sums:
            last = np.minimum(np.maximum(last + now, floor), cap, out=now)
        following = start + 1 + np.arange(len(steps))[:, None, None]
        return sums, np.maximum.accumulate(np.where(sums == 0, following, self.onsets))

    def _estimate_rivals(self, undecided: list[Episode], start: int, stop: int) -> None:
        """What each rival should read if it, and not the blamed tag, is the wrong one."""
        rivals = [tag for episode in undecided for tag in episode.also]
        blamed = [episode.tag for episode in undecided if episode.tag is not None]
        rows, lead = self._inputs(start, stop)
        rows.values[:, blamed] = self.tested[start - lead : stop, blamed]
        rows = left_out(rows, rivals)
        estimate, spread = estimates_of(self.estimator, rows, lead, rivals)
        self.residuals.estimate[start:stop, rivals] = estimate
        self.residuals.spread[start:stop, rivals] = spread * self._caution(rows[lead:])[:, rivals]

    def _mark(self, row: int) -> None:
        status = self.status[row]
        for alarm in self.open:
            for rival in alarm.episode.also:
                status[rival] = status[rival] or SUSPECT
            status[alarm.episode.tag] = FAULTY
        if self.process:
            status[status == OK] = PROCESS

    def _blame(self, trigger: int, onset: int, row: int) -> isolation.Blame:
        start = max(0, onset - isolation.LEAD_IN, row - MOST_REPLAYED)
        self.replays.forget_before(row - MOST_REPLAYED)
        replay = cache(partial(self._replay, start, row + 1))
        return isolation.blame(
            trigger, self.profile.partners[trigger].tolist(), replay, self.limits, self.free
        )

    def _raise(self, trigger: int, row: int) -> bool:
        test = int((self.sums / self.limits.cusum)[:, trigger].argmax())
        onset = int(self.onsets[test, trigger])
        found = self._blame(trigger, onset, row)
        self.sums = np.minimum(self.sums, found.sums)
        self.sums[:, trigger] *= (
            trigger == found.tag or (self.sums[:, trigger] < self.limits.cusum[:, 0]).all()
        )
        heights = self.limits.heights(found.sums)

        # An alarm that this one explains was on the wrong tag.
        for alarm in [a for a in self.open if a.episode.start >= onset - self.day and not a.quiet]:
            tag = alarm.episode.tag
            cleared = np.isfinite(self.tested[row, tag]) and heights[tag] < isolation.STIRRED
            if cleared and onset < alarm.episode.raised:
                self._withdraw(alarm)
        recent = [a for a in self.open if a.episode.start >= onset - TOGETHER]
        involved = (heights > INVOLVED) & self.free
        involved[found.tag] = True
        if involved.sum() + len(recent) >= many(len(heights)):
            start = min([onset, *(alarm.episode.start for alarm in recent)])
            for alarm in recent:
                self._withdraw(alarm)
            self.process = _Open(Episode(None, "process", start, row, row + 1))
            self.episodes.append(self.process.episode)
        else:
            episode = Episode(found.tag, TESTS[test], onset, row, row + 1, found.also)
            self.episodes.append(episode)
            self.open.append(_Open(episode, REVIEWS if found.rivals else 0))
            self._trust(episode, onset, False)
        return True

    def _acquit_partners(self, frozen: Episode) -> bool:
        """A tag has turned out to be stuck. What it has made others seem to do since is void."""
        partners = (self.profile.partners == frozen.tag).any(axis=1)
        for alarm in list(self.open):
            doubted = partners[alarm.episode.tag] or frozen.tag in alarm.episode.also
            if doubted and alarm.episode.start >= frozen.start - ROUGH:
                self._withdraw(alarm)
        self.sums[(self.onsets >= frozen.start) & partners] = 0
        self.trusted[frozen.start : frozen.raised, frozen.tag] = np.nan
        return True

    def _trust(self, episode: Episode, row: int, trusted: bool) -> None:
        self.free[episode.tag] = trusted
        self.trusted[row:, episode.tag] = self.tested[row:, episode.tag] if trusted else np.nan

    def _withdraw(self, alarm: _Open) -> None:
        self.open.remove(alarm)
        self.episodes.remove(alarm.episode)
        self._trust(alarm.episode, alarm.episode.start, True)

    def _follow(self, alarm: _Open, row: int, step: np.ndarray) -> bool:
        """Clear an alarm after a day without its fault. Returns whether trust has changed."""
        episode, value = alarm.episode, self.tested[row, alarm.episode.tag]
        if np.isnan(value):
            return False
        shown = step[: None if episode.cause == "noise" else 2, episode.tag].max()
        alarm.relapse = min(max(alarm.relapse + shown + HYSTERESIS, 0), RELAPSE)
        # A dead sensor agrees with its estimate whenever the plant happens to be at that value.
        unmoved = value == self.tested[episode.stop - 1, episode.tag] and not alarm.quiet
        if alarm.relapse == RELAPSE or unmoved:
            episode.stop, alarm.quiet = row + 1, 0
        else:
            alarm.quiet += 1
        if alarm.quiet >= self.day:
            self.open.remove(alarm)
            self._trust(episode, episode.stop, True)
            self.sums[:, episode.tag] = 0
            return True
        if (
            alarm.reviews
            and not alarm.quiet
            and not (row - episode.raised) % (MOST_REPLAYED // REVIEWS)
        ):
            return self._review(alarm, row)
        return False

    def _review(self, alarm: _Open, row: int) -> bool:
        episode, alarm.reviews = alarm.episode, alarm.reviews - 1
        # A replay that no longer reaches back to the onset knows less than the last one did.
        too_old = row - episode.start + isolation.LEAD_IN > MOST_REPLAYED
        if self.process or episode.tag is None or too_old:
            return False
        self._trust(episode, episode.start, True)
        found = self._blame(episode.tag, episode.start, row)
        episode.tag, episode.also = found.tag, found.also
        self._trust(episode, episode.start, False)
        self.sums = np.minimum(self.sums, found.sums)
        return True

    def _follow_process(
        self, process: _Open, row: int, heights: np.ndarray, step: np.ndarray
    ) -> None:
        if not step.any():  # a gap
            return
        if (
            np.count_nonzero((heights > INVOLVED) & (step.max(axis=0) > 0))
            >= many(len(heights)) - 1
        ):
            process.episode.stop, process.quiet = row + 1, 0
        else:
            process.quiet += 1
        if process.quiet >= self.day:
            self.process = None

    def _add_spikes(self) -> None:
        """A spike is known one row late, when the tag has come back."""
        spiking = (self.limits.spikes(self.residuals) > self.limits.spike) & (self.status == OK)
        spiking &= np.abs(leaps(self.tested)) * self.profile.scale > self.profile.usual_leap
        for row in np.flatnonzero(spiking.any(axis=1)).tolist():
            tags = np.flatnonzero(spiking[row]).tolist()
            process = len(tags) >= many(len(self.free))
            self.status[row, tags] = PROCESS if process else FAULTY
            self.episodes += [
                Episode(t, "spike", row, row, row + 1) for t in ([None] if process else tags)
            ]
