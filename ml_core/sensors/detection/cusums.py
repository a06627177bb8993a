"""The running sums of the tests, and how far back an alarm from them can still reach."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.detection.sequential import TESTS, Limits


@dataclass
class Cusums:
    """`sums` and `onsets`, the rows since which they have been above zero, are (tests, tags).

    No alarm starts before its tag's row in `restarts`. No new episode joins one that ended over a
    day before `watermark`, which only rises.
    """

    sums: np.ndarray
    onsets: np.ndarray
    restarts: np.ndarray
    watermark: int = 0

    @classmethod
    def empty(cls, tags: int, row: int = 0) -> Self:
        shape = len(TESTS), tags
        return cls(np.zeros(shape), np.full(shape, row), np.full(tags, row))

    def restart(self, tag: int, row: int) -> None:
        self.sums[:, tag], self.onsets[:, tag], self.restarts[tag] = 0, row, row

    def ahead(
        self, steps: np.ndarray, start: int, tested: np.ndarray, limits: Limits
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """The sums, onsets and watermark after each of `steps`, which begin at row `start`.

        `tested` (rows, tags) flags the tags that can raise an alarm.
        """
        sums, last, settings = steps.astype(np.float64), self.sums, limits.settings
        floor, cap = np.zeros_like(last), settings.most_height * limits.cusum * np.ones_like(last)
        for now in sums:
            last = np.minimum(np.maximum(last + now, floor), cap, out=now)
        rows = start + np.arange(len(steps))
        onsets = np.maximum.accumulate(np.where(sums == 0, rows[:, None, None] + 1, self.onsets))

        earliest = np.where(tested, onsets.min(axis=1), rows[:, None]).min(axis=1)
        # Any episode within a replay's reach may yet be moved to another tag by a review.
        earliest = earliest.clip(rows - settings.sketch_rows, rows - settings.replayed_rows)
        return sums, onsets, np.maximum.accumulate(earliest.clip(min=self.watermark)).tolist()
