"""Takes rows through the screens, the tests and the ledger, from one state to the next."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ml_core.sensors.angles import wrapped
from ml_core.sensors.detection import ageing, screening
from ml_core.sensors.detection.alarms import (
    OK,
    PROCESS,
    SHIFTED,
    STOPPED,
    SUSPECT,
    UNMONITORED,
    Alarm,
)
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.ledger import Ledger
from ml_core.sensors.detection.spikes import mark_spikes
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.watch import Watch
from ml_core.sensors.detection.window import Learned

PIECE_ROWS = 2048  # judged at a time. The state is compacted at each multiple of it.


@dataclass(frozen=True)
class Answers:
    """(rows, tags) from row `first` on, in the tags' units. `margin` is half the interval."""

    first: int
    estimate: np.ndarray
    margin: np.ndarray
    status: np.ndarray
    sound: np.ndarray  # whether the estimate is fit to stand in for the reading


class Detector:
    """`final` gathers the alarms that become final."""

    def __init__(self, learned: Learned, state: State) -> None:
        self.learned, self.state, self.settings = learned, state, learned.limits.settings
        self.ledger = Ledger(learned, state)
        self.final: list[Alarm] = []

    def pieces(self, stop: int) -> Iterator[range]:
        """The rows still to come before `stop`, as `advance` takes them."""
        while (start := self.state.window.stop) < stop:
            ends = ((start // rows + 1) * rows for rows in (PIECE_ROWS, self.learned.period))
            yield range(start, min(stop, *ends))

    def advance(self, values: np.ndarray, times: np.ndarray) -> Answers:
        """The answers begin a row before `values`, as that row may have turned out a spike."""
        learned, state, window = self.learned, self.state, self.state.window
        first, repeated = window.stop, self._screen(values, times)
        Watch(learned, state, first).run()
        self._add(mark_spikes(learned, window, state.cusums.restarts, first))

        answers, new = self.answers(first - 1), slice(-len(values), None)
        unit = learned.limits.unit(window.spread[new])
        residuals, angles = values - answers.estimate[new], learned.plant.angles.tags
        residuals[:, angles] = wrapped(residuals[:, angles])
        state.evidence.add(residuals, unit, repeated)
        if not window.stop % learned.period:
            ageing.Review(learned, state).run()
        self.final += self.ledger.settle()
        self.trim()
        if not window.stop % PIECE_ROWS:
            self.ledger.compact()
        return answers

    def _screen(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Adds the rows to the window, with the statuses that need no estimate.

        Returns where a reading repeats the one before.
        """
        state, plant, window = self.state, self.learned.plant, self.state.window
        first, scores = window.stop, plant.profile.standardised(values)
        screened, repeated = state.screens.advance(values, first, plant, self.settings)
        on = screening.follow(screened, scores, first, state.episodes, self.settings.sketch_rows)
        limit, outside = on.pop("limit"), on.pop("outside")
        faulty = np.any(list(on.values()), axis=0)
        window.add(times, scores, faulty | outside)
        state.clock.add(first, times)
        status = window.status[window.span(first)]
        shifted = np.zeros(len(window.shift), bool)
        shifted[[e.tag for e in state.episodes if e.settled and e.ongoing]] = True
        sound = status == OK
        status[sound & shifted] = SHIFTED
        status[sound & plant.roles.commanded] = UNMONITORED
        status[sound & plant.modes.stopped(values)] = STOPPED
        status[~faulty & ((outside & ~plant.roles.contradicted(sound)) | limit)] = PROCESS
        return repeated

    def trim(self) -> None:
        replayed = self.settings.replayed_rows + self.learned.estimator.memory
        self.state.window.trim(replayed, self.settings.noise_rows)
        self.ledger.trim()

    def peek(self, values: np.ndarray, times: np.ndarray) -> Answers:
        """The last row's answers once the next, `values`, has shown whether it was a spike."""
        state, plant, first = self.state, self.learned.plant, self.state.window.stop
        screened, _ = copy.deepcopy(state.screens).advance(values, first, plant, self.settings)
        failed = np.any([screened[t].failed for t in ("unreachable", "zeroed", "outside")], axis=0)
        window = replace(state.window)
        window.add(times, plant.profile.standardised(values), failed)
        self._add(mark_spikes(self.learned, window, state.cusums.restarts, first))
        return replace(self.answers(first - 1), status=window.status[-2:-1])

    def answers(self, first: int) -> Answers:
        first, window, profile = max(0, first), self.state.window, self.learned.plant.profile
        span = window.span(first)
        margin = window.spread[span] * self.learned.limits.widening * profile.scale
        margin = margin.clip(max=np.maximum(profile.high - profile.low, profile.resolution))
        estimate, status = profile.in_units(window.estimate[span]), window.status[span]
        return Answers(first, estimate, margin, status, self._sound(estimate, margin, status))

    def _sound(self, estimate: np.ndarray, margin: np.ndarray, status: np.ndarray) -> np.ndarray:
        plant, profile = self.learned.plant, self.learned.plant.profile
        known = np.abs(estimate - estimate.clip(profile.low, profile.high)) <= profile.resolution
        known[:, plant.angles.tags] = True
        sound = known & (margin <= self.settings.widest_stand_in * profile.scale)
        if (upset := (status == PROCESS) | (status == SUSPECT)).any():
            sound &= ~upset[:, profile.partners].any(axis=2)
        # Only a twin can say that a machine ran, and its neighbours cannot.
        leads = plant.modes.leads
        sound[:, leads] &= plant.roles.contradicted(status == OK)[:, leads]
        return sound & ~plant.roles.commanded

    def _add(self, spikes: list[Episode]) -> None:
        peeked = {(e.tag, e.start) for e in self.state.episodes if e.test == "spike"}
        self.state.episodes += [e for e in spikes if (e.tag, e.start) not in peeked]
