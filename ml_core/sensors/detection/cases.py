"""The episodes that the residual tests have open, and the trust that their tags have lost.

From the row after its alarm, a tag is left out of the other tags' estimates.
"""

import math

import numpy as np

from ml_core.sensors.detection import grouping
from ml_core.sensors.detection.alarms import FAULTY, OK, PROCESS, SHIFTED, SUSPECT
from ml_core.sensors.detection.episodes import EITHER, EQUIPMENT, SENSOR, Episode
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.window import Learned


class Cases:
    """`free` flags the tags that have none."""

    def __init__(self, learned: Learned, state: State, row: int) -> None:
        self.learned = learned
        self.roles, self.settings = learned.plant.roles, learned.limits.settings
        self.window, self.cusums, self.episodes = state.window, state.cusums, state.episodes
        self.open = [e for e in self.episodes if e.ongoing and not e.screened and not e.settled]
        self.free = np.ones(len(learned.tags), bool)
        for episode in self.open:
            self.trust(episode, row, False)

    def reading(self, row: int, tag: int) -> float | None:
        reading = float(self.window.tested[row - self.window.stop, tag])
        return None if math.isnan(reading) else reading

    def trust(self, episode: Episode, row: int, trusted: bool) -> None:
        self.free[episode.tag] = self.window.trusted[self.window.span(row), episode.tag] = trusted

    def cause_of(self, tag: int, row: int) -> str:
        """What it means that this tag departs from its estimate."""
        sound = self.free & np.isfinite(self.window.tested[row - self.window.stop])
        if self.roles.contradicted(sound)[tag]:
            return SENSOR
        return EITHER if self.roles.followed[tag] else EQUIPMENT

    def add(self, tag: int, test: str, onset: int, row: int, kept_from: int) -> Episode:
        start = max(onset, int(self.cusums.restarts[tag]))
        joins_from, kept_from = max(start, self.cusums.watermark), max(start, kept_from)
        episode = Episode(tag, test, start, row, row + 1, joins_from, kept_from)
        episode.relapse, episode.reading = self.settings.relapse, self.reading(row, tag)
        episode.cause = self.cause_of(tag, row)
        self.episodes.append(episode)
        self.open.append(episode)
        self.trust(episode, start, False)
        return episode

    def join(self, episode: Episode) -> None:
        grouping.join(episode, self.episodes, self.learned, self.window.shift[episode.tag])

    def close(self, episode: Episode, row: int) -> None:
        self.open.remove(episode)
        if all(other.tag != episode.tag for other in self.open):  # two may be inherited
            self.trust(episode, episode.stop, True)
        episode.closed, self.cusums.sums[:, episode.tag] = row + 1, 0

    def withdraw(self, episode: Episode) -> None:
        self.open.remove(episode)
        self.episodes.remove(episode)
        self.trust(episode, episode.start, True)

    def own_since(self, row: int) -> list[Episode]:
        """The open episodes from this row on. An earlier model's are never withdrawn."""
        return [e for e in self.open if e.start >= row and not e.inherited]

    def mark(self, status: np.ndarray) -> None:
        """Sets the statuses (rows, tags) of rows in which these episodes were open."""
        for episode in self.open:
            for rival in episode.also:
                status[np.isin(status[:, rival], (OK, SHIFTED)), rival] = SUSPECT
        for episode in self.open:
            own = status[:, episode.tag]
            own[(own != FAULTY) & (own != PROCESS)] = (
                PROCESS if episode.cause == EQUIPMENT else FAULTY
            )
