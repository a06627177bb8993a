"""Cuts windows from samples as they are needed, so that overlap costs no disk or memory."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ml_core.vibration.recording import Samples

CACHED_WINDOWS = 32


def evenly_spaced(last: int, most: int) -> np.ndarray:
    """Up to `most` distinct indices from 0 to `last`."""
    return np.unique(np.linspace(0, last, most).astype(int))


def spread_starts(length: int, window: int, most: int, overlap: float = 0.0) -> np.ndarray:
    """Evenly spaced starts from end to end: enough to overlap by `overlap`, but at most `most`."""
    count = 1 + math.ceil((length - window) / (window * (1 - overlap)))
    return np.linspace(0, length - window, min(count, most)).astype(int)


def cut_tail(length: int, window: int, share: float) -> tuple[int, int] | None:
    """Where the head stops and the tail starts, if both can hold a window.

    The gap between them is one window, and shrinks to nothing as the recording gets short.
    """
    if length < 2 * window:
        return None
    tail = max(window, int(share * length))
    gap = min(window, (length - tail - window) // 8)
    return length - tail - gap, length - tail


def cut(samples: Samples, starts: Iterable[int], window: int) -> np.ndarray:
    """Normalised windows (count, window, channels)."""
    return normalised(np.stack([samples[start : start + window] for start in starts]))


def normalised(windows: np.ndarray) -> np.ndarray:
    """Each channel of each window at zero mean and unit variance, in float32."""
    scaled = np.empty(windows.shape, np.float32)
    for first in range(0, len(windows), CACHED_WINDOWS):
        part = windows[first : first + CACHED_WINDOWS]
        part = part - part.mean(axis=1, keepdims=True, dtype=np.float64)
        spread = np.sqrt(np.square(part).mean(axis=1, keepdims=True))
        scaled[first : first + CACHED_WINDOWS] = part / np.where(spread > 0, spread, 1)
    return scaled


def draw(
    by_class: Sequence[Sequence[Samples]], count: int, window: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fresh random windows and their classes, shuffled. Classes, then recordings, weigh equally."""
    classes = rng.permutation(len(by_class))[np.arange(count) % len(by_class)]
    picks = sorted((k, int(rng.integers(len(by_class[k]))), rng.random()) for k in classes.tolist())
    windows = []
    for k, index, position in picks:  # in stored order, which is the cheapest to read
        samples = by_class[k][index]
        start = int(position * (len(samples) - window + 1))
        windows.append(samples[start : start + window])
    order = rng.permutation(count)
    return normalised(np.stack([windows[n] for n in order])), np.sort(classes)[order]
