"""A plant does not stay as it was learned, so every few days each tag's level is looked at.

A tag's *shift* is how far it has come to lie from its estimate for good. Its tests let anything
between no shift and that one pass. A shift is never silent: past the tag's usual deviation it is
an alarm. Twins do not age apart, so a lone departure from a twin never becomes one.
"""

import numpy as np
import pandas as pd

from ml_core.sensors.detection.episodes import EITHER, EQUIPMENT, SENSOR, Episode, merged
from ml_core.sensors.detection.grouping import AGEING, LINK, family_of
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.window import Estimates, Learned

FEWEST_READINGS = 12
ROUNDS = 6


class Review:
    """At the end of a period, from the residuals that the state has kept. All are standardised."""

    def __init__(self, learned: Learned, state: State) -> None:
        self.learned, self.state, self.settings = learned, state, learned.limits.settings
        self.shift, self.now = state.window.shift, state.window.stop
        self.usual, self.scale = learned.limits.usual, learned.plant.profile.scale
        self.first = self.now - min(learned.period, self.settings.replayed_rows)
        errors = state.evidence.residual[self.first - self.now :] / self.scale
        self.seen = np.isfinite(errors).sum(axis=0) >= FEWEST_READINGS
        self.flat = state.evidence.repeated[self.first - self.now :].mean(axis=0)
        lower, self.level, upper = _quantiles(errors, [0.25, 0.5, 0.75])
        self.far = np.maximum(-lower, upper)
        self.most = learned.limits.most_ageing
        self.on = [e for e in state.episodes if e.ongoing]

    def run(self) -> None:
        lasting = [episode for episode in self.on if self._is_the_new_level(episode)]
        for episode in lasting:
            own = self.state.evidence.of(episode)["residual"] / self.scale[episode.tag]
            shown = own[np.abs(own) > self.usual[episode.tag]]
            settle(self.state, episode, np.median(shown) if len(shown) else self.level[episode.tag])
        if len(tags := [episode.tag for episode in lasting if episode.group]) > 1:
            self._reconcile(tags)
        self._end_what_has_gone()
        self._follow_levels()
        self.state.window.set_levels(np.where(self.seen, self.level, self.state.window.level))

    def _is_the_new_level(self, episode: Episode) -> bool:
        tag, learned = episode.tag, self.learned
        if episode.screened or episode.settled or family_of(episode.group) == LINK:
            return False
        if not self.seen[tag] or self.flat[tag] > self.settings.flat_share:
            return False
        moved = np.isin(learned.plant.profile.partners[tag], [e.tag for e in self.on]).sum()
        # The median of a tag that often rests at zero says little of its fault.
        size = self.far[tag] if tag in learned.plant.modes.leads else abs(self.level[tag])
        lone = size > self.most[tag] and moved < self.settings.moved_partners
        if episode.cause == SENSOR or (episode.cause == EITHER and lone):
            return False
        own = [e for e in self.state.episodes if e.tag == tag and not e.settled]
        start = min(e.start for e in merged(own, learned.pauses) if e.ongoing)
        return self.now - start >= learned.rows_in(self.settings.settling_days)

    def _reconcile(self, tags: list[int]) -> None:
        """Each was measured with the others left out, and now they must fit each other."""
        for _ in range(ROUNDS):
            found = Estimates(self.learned, self.state.window).replay(self.first, self.now, ())
            self.shift[tags] += _quantiles(found.departure[:, tags], [0.5])[0] / 2
            self.level[tags] = self.state.window.level[tags] = self.shift[tags]

    def _end_what_has_gone(self) -> None:
        size = np.abs(self.shift)
        back = self.far < np.maximum(self.usual, size) / 2
        for episode in (e for e in self.on if e.settled and self.seen[e.tag]):
            if back[episode.tag] or size[episode.tag] < self.usual[episode.tag] / 2:
                episode.quiet += 1
            else:
                episode.stop, episode.quiet = self.now, 0
            if episode.quiet * self.settings.review_days >= self.settings.settling_days:
                episode.closed, self.shift[episode.tag] = self.now, 0

    def _follow_levels(self) -> None:
        """So slowly, and only so far, that a drifting sensor gets away from it."""
        state, roles, settings = self.state, self.learned.plant.roles, self.settings
        followed = (
            self.seen & (roles.twins[:, 0] < 0) & ~roles.commanded & np.isnan(roles.tolerance)
        )
        followed[[e.tag for e in self.on if e.test != AGEING]] = False
        pace = self.learned.limits.least * settings.ageing_pace * settings.review_days
        most = np.maximum(self.most, np.abs(self.shift))
        self.shift += followed * (self.level.clip(-most, most) - self.shift).clip(-pace, pace)

        followed[[e.tag for e in self.on]] = False
        known = (e.group for e in self.on if e.ongoing and family_of(e.group) == AGEING)
        group, now = next(known, f"{AGEING} {self.now}"), self.now
        for tag in np.flatnonzero(followed & (np.abs(self.shift) >= self.usual)).tolist():
            start = max(self.first, int(state.cusums.restarts[tag]), state.cusums.watermark)
            state.episodes.append(
                Episode(tag, AGEING, start, now, now, start, start, EQUIPMENT, group, settled=True)
            )


def settle(state: State, episode: Episode, shift: float) -> None:
    """The alarm goes on, and its tag is watched for any further change."""
    tag, window = episode.tag, state.window
    episode.settled, episode.also, episode.quiet = True, [], 0
    window.shift[tag] = window.level[tag] = max(window.shift[tag], shift, key=abs)
    window.trusted[:, tag] = True
    state.cusums.sums[:, tag], state.cusums.onsets[:, tag] = 0, window.stop


def _quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    if np.isfinite(values).all():
        return np.quantile(values, shares, axis=0)
    return pd.DataFrame(values).quantile(shares).fillna(0).to_numpy(copy=True)
