"""A test has fired: which tag is to blame, or is it the process? And was that right?"""

from functools import cache, partial

import numpy as np

from ml_core.sensors.detection import isolation
from ml_core.sensors.detection.cases import Cases
from ml_core.sensors.detection.episodes import EQUIPMENT, SENSOR, Episode
from ml_core.sensors.detection.sequential import TESTS, cusum
from ml_core.sensors.detection.window import Estimates, Learned


class Raiser:
    def __init__(self, learned: Learned, cases: Cases, estimates: Estimates) -> None:
        self.cases, self.cusums, self.estimates = cases, cases.cusums, estimates
        self.limits, self.settings, self.day = learned.limits, learned.limits.settings, learned.day
        self.partners = learned.plant.profile.partners

    def fired(self, trigger: int, row: int) -> None:
        cases, cusums, settings = self.cases, self.cusums, self.settings
        tests = (cusums.sums / self.limits.cusum).argmax(axis=0)
        onsets = cusums.onsets[tests, np.arange(len(tests))]
        replay = self._replay(onset := int(onsets[trigger]), row)
        if self._levels_have_moved(replay):
            replay = self._replay(onset, row)
            cusums.sums = np.minimum(cusums.sums, cusum(self.limits.increments(replay(())))[-1])
            if self.limits.heights(cusums.sums)[trigger] < 1:
                return
        found = self._blame(trigger, replay)
        cusums.sums = np.minimum(cusums.sums, found.sums)
        if trigger != found.tag and self.limits.heights(cusums.sums)[trigger] >= 1:
            cusums.sums[:, trigger] = 0
        heights = self.limits.heights(found.sums)

        # An alarm that this one explains was on the wrong tag.
        for other in cases.own_since(onset - self.day):
            showing = not other.quiet and cases.reading(row, other.tag) is not None
            if showing and heights[other.tag] < settings.suspect_height and onset < other.raised:
                cases.withdraw(other)

        # Older residuals are kept only of a tag whose own sum is up.
        kept = settings.sketch_rows if found.tag == trigger else settings.replayed_rows
        episode = cases.add(found.tag, TESTS[tests[trigger]], onset, row, row - kept)
        episode.also, episode.lead = found.also, found.lead
        episode.reviews = settings.reviews if found.rivals else 0

        event_rows, enough = cases.learned.event_rows, settings.upset_tags(len(heights))
        together = cases.free & (np.abs(onsets - onset) <= event_rows)
        recent = [e for e in cases.open if abs(e.start - onset) <= event_rows]
        wanted = enough - len(recent)
        for tag in isolation.involved(found, wanted, replay, self.limits, together):
            cases.add(tag, TESTS[tests[tag]], int(onsets[tag]), row, row - kept)
        cases.join(episode)

    def review(self, episode: Episode, row: int) -> bool:
        """Blames again, with the rows since. Returns whether it did."""
        cases, episode.reviews = self.cases, episode.reviews - 1
        age = row - episode.start + self.settings.rows_before_onset
        if (late := age > self.settings.replayed_rows) and not episode.also:
            episode.reviews = 0
            return False
        cases.trust(episode, episode.start, True)
        found = self._blame(episode.tag, self._replay(episode.start, row))
        # A replay that has lost sight of the onset knows less, unless the fault has grown.
        if late and found.lead <= episode.lead:
            cases.trust(episode, episode.start, False)
            return False
        episode.tag, episode.also, episode.lead = found.tag, found.also, found.lead
        episode.reading, episode.cause = (
            cases.reading(row, found.tag),
            cases.cause_of(found.tag, row),
        )
        if episode.start < (restart := int(self.cusums.restarts[found.tag])):
            episode.start = episode.joins_from = episode.kept_from = restart
        cases.trust(episode, episode.start, False)
        self.cusums.sums = np.minimum(self.cusums.sums, found.sums)
        return True

    def screened(self, episode: Episode) -> bool:
        """Takes up what a screen has raised in this row. Returns whether trust has changed."""
        cases, row = self.cases, episode.raised
        episode.cause = cases.cause_of(episode.tag, row)
        if episode.test in ("outside", "limit") and episode.cause != SENSOR:
            episode.cause = EQUIPMENT
        cases.join(episode)
        if episode.test != "stuck":
            return False
        # What a frozen reading has made others seem to do since is void.
        partners = (self.partners == episode.tag).any(axis=1)
        for other in cases.own_since(episode.start - self.settings.noise_rows):
            if partners[other.tag] or episode.tag in other.also:
                cases.withdraw(other)
        self.cusums.sums[(self.cusums.onsets >= episode.start) & partners] = 0
        cases.window.trusted[cases.window.span(episode.start, row), episode.tag] = False
        return True

    def _levels_have_moved(self, replay: isolation.Replay) -> bool:
        """A shifted tag may have come back, or gone out again, and so misled the others."""
        window = self.cases.window
        if not window.shift.any():
            return False
        before, recent = window.level.copy(), replay(()).error[-self.settings.rows_before_onset :]
        window.set_levels(np.ma.median(np.ma.masked_invalid(recent), axis=0).filled(np.nan))
        moved = np.abs(window.level - before) > self.limits.least
        window.level[~moved] = before[~moved]
        return bool(moved.any())

    def _replay(self, onset: int, row: int) -> isolation.Replay:
        earliest = row - self.settings.replayed_rows
        start = max(0, onset - self.settings.rows_before_onset, earliest)
        self.estimates.replays.forget_before(earliest)
        return cache(partial(self.estimates.replay, start, row + 1))

    def _blame(self, trigger: int, replay: isolation.Replay) -> isolation.Blame:
        free = self.cases.free & ~self.cases.roles.commanded
        return isolation.blame(trigger, self.partners[trigger].tolist(), replay, self.limits, free)
