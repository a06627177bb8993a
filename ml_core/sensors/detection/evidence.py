"""The residuals that alarms are sized from: every tag's latest, and older ones where needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.detection.episodes import Episode

SAMPLE = np.dtype(
    [
        ("tag", "<i4"),
        ("row", "<i8"),
        ("residual", "<f4"),  # in the tag's units
        ("unit", "<f2"),  # the residual that a sound sensor would typically show, standardised
        ("repeated", "?"),  # the reading equals the one before
        ("halvings", "u1"),  # how often the rows around it have been thinned
    ]
)
COARSER = 16  # the sketch of each tag of a group, as there may be hundreds
GOLDEN_RATIO = (5**0.5 - 1) / 2


def sketch(samples: np.ndarray, most: int) -> np.ndarray:
    """All of them, or an even sample of at most `most`, chosen by row number alone.

    Each halving keeps a subset of the last. Unlike a stride, it resonates with no plant's cycle.
    """
    draws, halvings = samples["row"] * GOLDEN_RATIO % 1, int(samples["halvings"].max())
    while np.count_nonzero(draws < 0.5**halvings) > most:
        halvings += 1
    kept = samples[draws < 0.5**halvings]
    kept["halvings"] = halvings
    # What little is left of a long event that was withdrawn in part is used as it is.
    return kept if len(kept) > most // 8 else samples


@dataclass
class Evidence:
    """The arrays (rows, tags) end at row `stop`. `older` holds SAMPLEs from before them."""

    stop: int
    residual: np.ndarray
    unit: np.ndarray
    repeated: np.ndarray
    older: np.ndarray

    @classmethod
    def empty(cls, tags: int) -> Self:
        none = np.empty((0, tags), SAMPLE)
        return cls(0, none["residual"], none["unit"], none["repeated"], np.empty(0, SAMPLE))

    def add(self, residual: np.ndarray, unit: np.ndarray, repeated: np.ndarray) -> None:
        self.stop += len(residual)
        self.residual = np.vstack([self.residual, _within(residual, np.float32)])
        self.unit = np.vstack([self.unit, _within(unit, np.float16)])
        self.repeated = np.vstack([self.repeated, repeated])

    def of(self, event: Episode) -> np.ndarray:
        """The SAMPLEs of the event's rows that have a residual, in order."""
        first = self.stop - len(self.residual)
        rows = np.arange(max(event.kept_from, first), event.stop) - first
        rows = rows[np.isfinite(self.residual[rows, event.tag])]
        return np.concatenate([self.older[self._in(event)], self._samples(rows, event.tag)])

    def trim(self, recent_rows: int, since: np.ndarray) -> None:
        """Before the recent rows, keep only each tag's from its row in `since` on."""
        leaving, first = max(0, len(self.residual) - recent_rows), self.stop - len(self.residual)
        wanted = first + np.arange(leaving)[:, None] >= since
        rows, tags = np.nonzero(wanted & np.isfinite(self.residual[:leaving]))
        kept = self.older[self.older["row"] >= since[self.older["tag"]]]
        self.older = np.concatenate([kept, self._samples(rows, tags)])
        self.residual, self.unit = self.residual[leaving:], self.unit[leaving:]
        self.repeated = self.repeated[leaving:]

    def thin(self, events: Iterable[Episode], most: int) -> None:
        """Keep each event's sketch and peak, and of other rows only the last `most`."""
        kept = self.older["row"] >= self.stop - most
        for event in events:
            if len(own := np.flatnonzero(self._in(event))):
                samples = self.older[own]
                chosen = sketch(samples, most // (COARSER if event.group else 1))
                kept[own] = np.isin(samples["row"], chosen["row"])
                kept[own[np.abs(samples["residual"]).argmax()]] = True
                self.older["halvings"][own] = chosen["halvings"].max()
        self.older = self.older[kept]

    def _in(self, event: Episode) -> np.ndarray:
        rows = self.older["row"]
        return (self.older["tag"] == event.tag) & (rows >= event.kept_from) & (rows < event.stop)

    def _samples(self, rows: np.ndarray, tags: np.ndarray | int) -> np.ndarray:
        samples = np.zeros(len(rows), SAMPLE)
        samples["tag"], samples["row"] = tags, rows + self.stop - len(self.residual)
        for name in ("residual", "unit", "repeated"):
            samples[name] = getattr(self, name)[rows, tags]
        return samples


def _within(values: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    most = float(np.finfo(dtype).max) / 4
    return values.clip(-most, most).astype(dtype)
