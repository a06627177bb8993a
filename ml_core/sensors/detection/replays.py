"""Estimates rows again with suspects left out, working out only what that can have changed."""

from collections.abc import Sequence

import numpy as np

from ml_core.sensors.estimators.base import Estimator, Rows


def left_out(rows: Rows, tags: Sequence[int]) -> Rows:
    values = rows.values.copy()
    values[:, list(tags)] = np.nan
    return Rows(values, rows.times)


def estimates_of(estimator: Estimator, rows: Rows, first: int, tags: list[int]) -> np.ndarray:
    """The estimates and the spreads of these tags alone, (2, rows from `first`, tags)."""
    if hasattr(estimator, "estimate_tags"):
        return estimator.estimate_tags(rows, first, tags)
    return np.stack(estimator.estimate(rows, first))[..., tags]


class Replays:
    """A review goes over the rows of the last one again, and a tag is read by only some others."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self._kept: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}

    def forget_before(self, start: int) -> None:
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] >= start}

    def estimate(self, start: int, rows: Rows, first: int, without: Sequence[int]) -> np.ndarray:
        """Estimates and spreads, (2, rows from `first`, tags). `start` is that row's own number."""
        key, masked = (start, *sorted(without)), left_out(rows, without)
        values, known, done = masked.values, [], first
        if key in self._kept:
            seen, answer = self._kept[key]
            if np.array_equal(seen, values[: len(seen)], equal_nan=True):
                known, done = [answer], len(seen)
        if done == len(rows):
            return known[0]
        if without and hasattr(self.estimator, "readers_of"):
            new = self.estimate(start, rows, first, ())[:, done - first :].copy()
            if readers := self.estimator.readers_of(without):
                new[..., readers] = estimates_of(self.estimator, masked, done, readers)
        else:
            new = np.stack(self.estimator.estimate(masked, done))
        self._kept[key] = values, np.concatenate([*known, new], axis=1)
        return self._kept[key][1]
