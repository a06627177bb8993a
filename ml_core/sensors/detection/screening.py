"""Faults that show in a tag alone: a jump to an unreachable value, a frozen reading, a dropout."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ml_core.sensors.profile import Profile, reach
from ml_core.sensors.runs import flat_runs, stretches

ABSURD = 10  # widths of a tag's reach: no ramp gets there
STEPS_RECALLED = 8
UNSEEN_COARSENESS = 6  # assumed of a tag that has not moved since the data began


@dataclass
class Episode:
    """Rows `start` to `stop` of a fault, which was known from row `raised`.

    `tag` is None for the process. `cause` is the test that raised it.
    """

    tag: int | None
    cause: str
    start: int
    raised: int
    stop: int
    also: list[int] = field(default_factory=list)


def dropouts(values: np.ndarray) -> np.ndarray:
    """Where a tag is missing while others are there. A gap in all of them is no tag's fault."""
    absent = np.isnan(values)
    return absent & ~absent.all(axis=1, keepdims=True)


def screen(values: np.ndarray, profile: Profile) -> list[Episode]:
    """`values` is (rows, tags), in the tags' own units."""
    episodes, logged = [], np.flatnonzero(np.isfinite(values).any(axis=1))
    for tag in np.flatnonzero(_doubtful(values[logged], profile)).tolist():
        series = values[:, tag]
        rows = np.flatnonzero(np.isfinite(series))
        found = {
            "dropout": (logged, _missing(series[logged], int(profile.gap_limit[tag]))),
            "unreachable": (rows, _unreachable(series[rows], tag, profile)),
            "stuck": (rows, _frozen(series[rows], tag, profile)),
        }
        for cause, (index, spans) in found.items():
            episodes += [
                Episode(tag, cause, index[a], index[b], index[c - 1] + 1) for a, b, c in spans
            ]
    return episodes


def _doubtful(values: np.ndarray, profile: Profile) -> np.ndarray:
    """Flags the tags that are ever missing, beyond reach or long at rest. The rest are sound."""
    floor, ceiling = reach(profile.low, profile.high)
    rows = np.arange(1, len(values), dtype=np.int32)[:, None]
    rests = rows - np.maximum.accumulate(rows * (values[1:] != values[:-1]))
    within = ((values >= floor) & (values <= ceiling)).all(axis=0)
    return ~within | (1 + rests.max(axis=0, initial=0) > profile.flat_limit.min(axis=1))


Spans = list[tuple[int, int, int]]
"""Start, raised and stop."""


def _missing(series: np.ndarray, limit: int) -> Spans:
    return [(a, a + limit - 1, b) for a, b in stretches(np.isnan(series)) if b - a >= limit]


def _unreachable(known: np.ndarray, tag: int, profile: Profile) -> Spans:
    """A process can ramp anywhere, but only a sensor leaps beyond reach in one row."""
    floor, ceiling = reach(profile.low[tag], profile.high[tag])
    beyond, width = np.maximum(floor - known, known - ceiling), ceiling - floor
    leaps = np.abs(np.diff(known, prepend=np.inf)) > width / 4
    certain = leaps | (beyond > ABSURD * width)
    starts = [
        (a + int(certain[a:b].argmax()), b) for a, b in stretches(beyond > 0) if certain[a:b].any()
    ]
    return [(start, start, stop) for start, stop in starts]


def _frozen(known: np.ndarray, tag: int, profile: Profile) -> Spans:
    """Flat for far longer than ever before at that level. Zero is left to the other tags."""
    starts, lengths = flat_runs(known)
    if lengths.max(initial=0) <= profile.flat_limit[tag].min():
        return []
    levels = known[starts]
    # A sensor that now moves in coarser steps than it did will also rest for longer.
    steps = np.pad(np.abs(np.diff(levels)), (STEPS_RECALLED, 0), constant_values=np.inf)
    coarseness = sliding_window_view(steps, STEPS_RECALLED).min(axis=1) / profile.usual_step[tag]
    coarseness[0] = UNSEEN_COARSENESS
    limits = profile.rest_limit(tag, levels) * np.maximum(1, coarseness)
    frozen = np.flatnonzero((lengths > limits) & (levels != 0))
    return [(starts[i], starts[i] + int(limits[i]), starts[i] + lengths[i]) for i in frozen]
