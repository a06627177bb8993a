"""What makes a signal unusable. Ingestion and scoring share these rules; none depends on scale."""

from collections.abc import Callable

import numpy as np

FEWEST_SAMPLES = 256
FEWEST_LEVELS = 5
FLAT_RUN = 64
MOST_FLAT = 0.2
MOST_CLIPPED = 0.01
RAIL = 0.005  # of the range that the signal keeps to, rare spikes aside
RANGE_SAMPLES = 16_384
FEW_LEVELS = f"dead channel, or a machine at rest: it takes fewer than {FEWEST_LEVELS} values"


def too_short(channel: np.ndarray) -> str | None:
    if len(channel) < FEWEST_SAMPLES:
        return f"too short: {len(channel)} samples, and at least {FEWEST_SAMPLES} are needed"
    return None


def non_finite(channel: np.ndarray) -> str | None:
    bad = ~np.isfinite(channel)
    if bad.any():
        return f"{bad.sum()} missing or non-finite values, the first at sample {bad.argmax() + 1}"
    return None


def dead(channel: np.ndarray) -> str | None:
    changed = channel[1:] != channel[:-1]
    if not changed.any():
        return "dead channel: its value never changes"
    # The head of a live signal settles this, and saves sorting all of it.
    if all(len(np.unique(part)) < FEWEST_LEVELS for part in (channel[:FEWEST_SAMPLES], channel)):
        return FEW_LEVELS
    if np.count_nonzero(changed) < (1 - MOST_FLAT / 2) * len(channel):  # else too few repeat
        runs = np.diff(np.flatnonzero(changed), prepend=-1, append=len(channel) - 1)
        flat = runs[runs >= FLAT_RUN].sum() / len(channel)
        if flat > MOST_FLAT:
            return f"dead channel: flat for {flat:.0%} of the recording"
    return None


def clipped(channel: np.ndarray) -> str | None:
    """Samples pile up at a rail. A sine lingers at its peaks too, but as long just below them."""
    low, high = float(channel.min()), float(channel.max())
    head = np.sort(channel[:RANGE_SAMPLES])  # 44 µs with the next line, and np.quantile 160
    first, last = np.interp(np.array([0.01, 0.99]) * (len(head) - 1), np.arange(len(head)), head)
    rail = RAIL * float(last - first)
    piled = 0
    for depth in (high - channel, channel - low):
        at_rail = np.count_nonzero(depth <= rail)
        if at_rail < max(4, MOST_CLIPPED / 4 * len(channel)):
            continue
        # A coarse converter's next level may lie further down than five rails.
        reach = max(5 * rail, depth[depth > rail].min(initial=high - low))
        if at_rail > 1.5 * (np.count_nonzero(depth <= reach) - at_rail):
            piled += int(at_rail)
    if piled > MOST_CLIPPED * len(channel):
        return f"clipped: {piled / len(channel):.1%} of the samples sit at the limit of the range"
    return None


# In order: each rule may assume that those before it passed.
RULES: dict[str, Callable[[np.ndarray], str | None]] = {
    "long_enough": too_short,
    "finite": non_finite,
    "not_dead": dead,
    "not_clipped": clipped,
}


def flaw(samples: np.ndarray) -> str | None:
    """Why samples (time, channels) cannot be judged, if they cannot."""
    reasons = (rule(channel) for rule in RULES.values() for channel in samples.T)
    return next(filter(None, reasons), None)


def shorter_than_window(
    count: int, rate_hz: float, window: int, window_rate_hz: float
) -> str | None:
    if count * window_rate_hz / rate_hz < window:
        return (
            f"too short: {count / rate_hz:.3g} s, and one window of {window} samples at "
            f"{window_rate_hz:g} Hz takes {window / window_rate_hz:.3g} s"
        )
    return None


def too_slow(rate_hz: float, needed_hz: float) -> str:
    return f"sampled too slowly: {rate_hz:g} Hz, and the model needs {needed_hz:.0f}"
