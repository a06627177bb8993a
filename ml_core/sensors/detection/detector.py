"""Takes rows through the screens, the tests and the ledger, from one state to the next."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ml_core.sensors.detection import screening
from ml_core.sensors.detection.alarms import Alarm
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


class Detector:
    """`final` gathers the alarms that become final."""

    def __init__(self, learned: Learned, state: State) -> None:
        self.learned, self.state, self.settings = learned, state, learned.limits.settings
        self.ledger = Ledger(learned, state)
        self.final: list[Alarm] = []

    def pieces(self, stop: int) -> Iterator[range]:
        """The rows still to come before `stop`, as `advance` takes them."""
        while (start := self.state.window.stop) < stop:
            yield range(start, min(stop, (start // PIECE_ROWS + 1) * PIECE_ROWS))

    def advance(self, values: np.ndarray, times: np.ndarray) -> Answers:
        """The answers begin a row before `values`, as that row may have turned out a spike."""
        learned, state, window = self.learned, self.state, self.state.window
        first, profile = window.stop, learned.profile
        screened, repeated = state.screens.advance(values, first, profile, self.settings)
        faulty = screening.follow(screened, first, state.episodes, self.settings.sketch_rows)
        window.add(times, profile.standardised(values), faulty)
        state.clock.add(first, times)
        Watch(learned, window, state.cusums, state.episodes).run(first)
        self._add(mark_spikes(learned, window, state.cusums, first))

        answers, new = self.answers(first - 1), slice(-len(values), None)
        unit = learned.limits.unit(window.spread[new])
        state.evidence.add(values - answers.estimate[new], unit, repeated)
        self.final += self.ledger.settle()
        self.trim()
        if not window.stop % PIECE_ROWS:
            self.ledger.compact()
        return answers

    def trim(self) -> None:
        replayed = self.settings.replayed_rows + self.learned.estimator.memory
        self.state.window.trim(replayed, self.settings.noise_rows)
        self.ledger.trim()

    def peek(self, values: np.ndarray, times: np.ndarray) -> Answers:
        """The last row's answers once the next, `values`, has shown whether it was a spike."""
        state, profile, first = self.state, self.learned.profile, self.state.window.stop
        screened, _ = copy.deepcopy(state.screens).advance(values, first, profile, self.settings)
        window = replace(state.window)
        window.add(times, profile.standardised(values), screened["unreachable"].failed)
        self._add(mark_spikes(self.learned, window, state.cusums, first))
        self.ledger.mark_symptoms()
        return replace(self.answers(first - 1), status=window.status[-2:-1])

    def answers(self, first: int) -> Answers:
        first, window, profile = max(0, first), self.state.window, self.learned.profile
        span = window.span(first)
        estimate = window.estimate[span] * profile.scale + profile.mean
        margin = window.spread[span] * self.learned.limits.widening * profile.scale
        return Answers(first, estimate, margin, window.status[span])

    def _add(self, spikes: list[Episode]) -> None:
        peeked = {(e.tag, e.start) for e in self.state.episodes if e.cause == "spike"}
        self.state.episodes += [e for e in spikes if (e.tag, e.start) not in peeked]
