"""Finds the recordings that were cut from one signal, and where in it each lies.

As in rsync, a recording leaves a few marks, and a new one is searched for them at every sample.
A mark's code is the rises and falls of the first channel, which no gain or offset changes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ml_core.vibration.recording import Samples

BITS = 64
LAGS = (1, 8)  # the short one finds short overlaps; the long one tells smooth signals apart
MARK_EVERY = 512
STRETCH = 2**20
MOST_MISSES = 8  # per stretch: look-alikes cost no more than this, however many files there are
COMPARED = 4096
PREDICTOR_ORDER = 16
ROUNDING = 1e-3  # of the range: what saving a scaled cut may change a sample by


class Link(NamedTuple):
    """The first sample of `one` is sample `offset` of `other`, which may be negative."""

    one: str
    other: str
    offset: int


class Place(NamedTuple):
    """Where a recording starts in the signal that it was cut from."""

    source: str
    offset: int


def marks_of(samples: Samples) -> pd.DataFrame:
    """`start` and `code`, at even steps and at both ends."""
    parts = []
    for first, codes in _stretches(samples):
        starts = np.union1d(np.arange(0, len(codes), MARK_EVERY), [len(codes) - 1])
        parts.append(pd.DataFrame({"start": first + starts, "code": codes[starts]}))
    return pd.concat(parts, ignore_index=True)


def links_of(
    new: Iterable[str], marks: pd.DataFrame, samples: Mapping[str, Samples]
) -> Iterator[Link]:
    """`marks` are those of all recordings, the new ones last, each with its `signal`."""
    marks = marks.drop_duplicates("code")  # whatever holds a code is linked to the first that does
    index, owners, starts = pd.Index(marks.code), marks.signal.to_numpy(), marks.start.to_numpy()
    for one in new:
        linked = {one}
        for first, codes in _stretches(samples[one]):
            found = index.get_indexer(codes)
            at = np.flatnonzero(found >= 0)
            # A code that recurs is of a periodic or a flat signal, and says nothing of the place.
            at = at[~pd.Index(found[at]).duplicated(keep=False)]
            pairs = list(zip(owners[found[at]], starts[found[at]] - first - at, strict=True))
            seen_at, misses = dict(zip(pairs, first + at, strict=True)), 0
            for (other, offset), _ in Counter(pairs).most_common():
                if other in linked:
                    continue
                if _same(samples[one], samples[other], offset, seen_at[other, offset]):
                    linked.add(other)
                    yield Link(one, other, int(offset))
                elif (misses := misses + 1) == MOST_MISSES:
                    break


def places_of(links: Iterable[Link]) -> dict[str, Place]:
    """Of the linked recordings. Any other is its own source."""
    neighbours = defaultdict(list)
    for one, other, offset in sorted(links):
        neighbours[other].append((one, offset))
        neighbours[one].append((other, -offset))
    places: dict[str, Place] = {}
    for source in sorted(neighbours):
        waiting = [(source, 0)]
        while waiting:
            name, at = waiting.pop()
            if name not in places:
                places[name] = Place(source, at)
                waiting += [(other, at + offset) for other, offset in neighbours[name]]
    return places


def groups_of(places: Sequence[Place], lengths: Sequence[int]) -> list[int]:
    """A number for each stretch. Those that overlap, or do so through others, have the same."""
    groups, group, end = [0] * len(places), 0, Place("", 0)
    for n in sorted(range(len(places)), key=places.__getitem__):
        group += places[n] >= end
        groups[n], end = group, max(end, Place(places[n].source, places[n].offset + lengths[n]))
    return groups


def _stretches(samples: Samples) -> Iterator[tuple[int, np.ndarray]]:
    """For each stretch and lag: the first sample's number, and a code for each sample."""
    for first in range(0, len(samples), STRETCH):
        values = samples[first : first + STRETCH + BITS * max(LAGS)][:, 0]
        for lag in (lag for lag in LAGS if len(values) > BITS * lag):
            codes, width = (values[lag:] > values[:-lag]).astype(np.int64), 1
            while width < BITS:
                codes, width = codes[: -width * lag] << width | codes[width * lag :], 2 * width
            yield first, codes


def _same(one: Samples, other: Samples, offset: int, around: int) -> bool:
    """Whether they differ by rounding alone, and agree in what their past does not predict."""
    start = max(0, -offset, around - COMPARED // 2)
    stop = min(len(one), len(other) - offset, start + COMPARED)
    own, theirs = one[start:stop][:, 0], other[start + offset : stop + offset][:, 0]
    # A few equal steps of a coarse converter are a coincidence.
    if np.count_nonzero(np.diff(own)) < BITS / 2 or not np.isfinite(own + theirs).all():
        return False
    mismatch = _residual(own, theirs[:, None])
    if np.abs(mismatch).max() > ROUNDING * np.ptp(own):
        return False
    noise = _residual(own[PREDICTOR_ORDER:], sliding_window_view(own[:-1], PREDICTOR_ORDER))
    return bool(mismatch.std() < noise.std() / 2)


def _residual(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    values, by = (each - each.mean(axis=0, dtype=np.float64) for each in (values, by))
    return np.asarray(values - by @ np.linalg.lstsq(by, values, rcond=None)[0])
