"""Runs of rows: of one value, or of one condition."""

import numpy as np


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def flat_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each run of one value, in a series without gaps."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    return starts, np.diff(starts, append=len(values))


def leaps(values: np.ndarray) -> np.ndarray:
    """How far each row stands above both its neighbours, or below both; else zero."""
    steps = np.diff(values, axis=0, prepend=values[:1], append=values[-1:])
    out, back = steps[:-1], -steps[1:]
    return np.nan_to_num(np.minimum(out, back).clip(min=0) + np.maximum(out, back).clip(max=0))
