"""The ways in which the SRMANet paper's experiments part recordings into training and test."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ml_core.vibration.dsp.windows import cut_tail, spread_starts
from ml_core.vibration.recording import Recording

FOLDS = 5
TRAINING_SHARE = 0.3  # Table 2
LEAKY_OVERLAP = 0.9
MOST_LEAKY_WINDOWS = 2000  # of a class


@dataclass(frozen=True)
class Window:
    """So many samples at a rate. A faster recording needs more of its own to fill one."""

    samples: int
    rate_hz: float

    def length_in(self, recording: Recording) -> int:
        return math.ceil(self.samples * recording.rate_hz / self.rate_hz)


@dataclass
class Partition:
    training: list[Recording] = field(default_factory=list)
    test: list[Recording] = field(default_factory=list)

    def covers(self, recordings: Sequence[Recording]) -> bool:
        """Whether both sides have all the classes of `recordings`, and those are two or more."""
        labels = labels_of(recordings)
        return len(labels) > 1 and labels_of(self.training) == labels_of(self.test) == labels


def labels_of(recordings: Sequence[Recording]) -> set[str | None]:
    return {recording.label for recording in recordings}


def fold_by_time(recordings: Sequence[Recording], window: Window, fold: int) -> Partition:
    """One fifth of each recording tests, and a gap of up to a window parts it from the rest.

    Recordings too short for that take turns whole.
    """
    parts = Partition()
    for recording, length, turn in _long_enough(recordings, window):
        whole = len(recording.samples)
        block = whole // FOLDS
        if block < length:
            (parts.test if turn % FOLDS == fold else parts.training).append(recording)
            continue
        start, stop, gap = fold * block, (fold + 1) * block, min(length, block - length)
        parts.test.append(recording.excerpt(start, stop))
        rest = (0, start - gap), (stop + gap, whole)
        parts.training += [recording.excerpt(a, b) for a, b in rest if b - a >= length]
    return parts


def head_and_rest(recordings: Sequence[Recording], window: Window) -> Partition:
    """The first 30% of each recording trains. Of those too short to cut, every third does."""
    parts = Partition()
    for recording, length, turn in _long_enough(recordings, window):
        whole = len(recording.samples)
        if cut := cut_tail(whole, length, TRAINING_SHARE):  # mirrored, as the small part is first
            parts.training.append(recording.excerpt(0, whole - cut[1]))
            parts.test.append(recording.excerpt(whole - cut[0], whole))
        else:
            (parts.test if turn % 3 else parts.training).append(recording)
    return parts


def leaky_fold(recordings: Sequence[Recording], window: Window, fold: int, seed: int) -> Partition:
    """Cuts overlapping windows first, and deals them out at random. It leaks, to show how much."""
    by_class, counts = defaultdict(list), Counter(recording.label for recording in recordings)
    for recording, length, _ in _long_enough(recordings, window):
        most = max(2, MOST_LEAKY_WINDOWS // counts[recording.label])
        # A long recording gives only its head, or its windows would lie too far apart to overlap.
        span = min(len(recording.samples), length + int(length * (1 - LEAKY_OVERLAP) * most))
        for start in spread_starts(span, length, most, LEAKY_OVERLAP):
            by_class[recording.label].append(recording.excerpt(start, start + length))
    parts, rng = Partition(), np.random.default_rng(seed)
    for cut in by_class.values():
        for turn, index in enumerate(rng.permutation(len(cut))):
            (parts.test if turn % FOLDS == fold else parts.training).append(cut[index])
    return parts


def _long_enough(
    recordings: Sequence[Recording], window: Window
) -> Iterator[tuple[Recording, int, int]]:
    """Each that holds a window, with the window's length there and its place in its class."""
    seen: Counter[str | None] = Counter()
    for recording in recordings:
        if len(recording.samples) >= (length := window.length_in(recording)):
            yield recording, length, seen[recording.label]
            seen[recording.label] += 1
