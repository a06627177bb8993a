"""Turns episodes into what a person reads: one alarm each, with its kind, onset and size."""

from dataclasses import replace

import numpy as np

from ml_core.sensors.detection.screening import Episode

MOST_SPIKE_ROWS = 3
GROWTH = 1.6  # from an episode's first third to its last: more is a drift


def merged(episodes: list[Episode], day: int) -> list[Episode]:
    """One per tag and event, by onset. What rests or leaps during an upset is part of the upset."""
    upsets = [e for e in episodes if e.tag is None]
    kept: list[Episode] = []
    latest: dict[int | None, Episode] = {}
    for episode in sorted(episodes, key=lambda e: (e.start, e.raised)):
        symptom = episode.tag is not None and episode.cause in ("stuck", "spike")
        if symptom and any(u.start - 2 <= episode.start < u.stop for u in upsets):
            continue
        before = latest.get(episode.tag)
        if before and episode.start <= before.stop + day:
            if episode.stop - episode.start > before.stop - before.start:
                before.cause, before.also = episode.cause, episode.also
            before.stop = max(before.stop, episode.stop)
        else:
            latest[episode.tag] = replace(episode)
            kept.append(latest[episode.tag])
    return kept


def characterise(
    episode: Episode, values: np.ndarray, error: np.ndarray, unit: np.ndarray
) -> tuple[str, int, float | None]:
    """The kind, the onset row and the size, from one tag's whole series in its own units."""
    rows = episode.start + np.flatnonzero(np.isfinite(error[episode.start : episode.stop]))
    if episode.cause == "dropout" or not len(rows):
        return (
            episode.cause if episode.cause in ("dropout", "stuck") else "spike",
            episode.start,
            None,
        )
    wrong, weight = error[rows], unit[rows] ** -2.0
    peak = float(wrong[np.abs(wrong).argmax()])
    if episode.cause == "spike" or len(rows) <= MOST_SPIKE_ROWS:
        return "spike", episode.start, peak
    if episode.cause == "stuck" or np.mean(np.diff(values[rows]) == 0) > 0.9:
        return "stuck", episode.start, peak
    roughness = float(np.diff(wrong).std() / 2**0.5)
    if episode.cause == "noise" or abs(_median(wrong, weight)) < roughness / 3:
        return "noise", episode.start, roughness

    thirds = np.array_split(np.arange(len(rows)), 3)
    first, middle, last = (_median(wrong[part], weight[part]) for part in thirds)
    if (
        middle * last > 0
        and abs(last) > GROWTH * abs(first)
        and abs(first) < abs(middle) < abs(last)
    ):
        # A drift began before it could be seen: where the line through it meets zero.
        early, late = rows[thirds[0]].mean(), rows[thirds[2]].mean()
        slope = (last - first) / (late - early)
        onset = int(np.clip(early - first / slope, 0, episode.start))
        return "drift", onset, float(last + slope * (rows[-1] - late))
    return "bias", episode.start, _median(wrong, weight)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
