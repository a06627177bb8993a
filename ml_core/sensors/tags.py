"""What kind of thing each tag is: as the user declares it, or as its history shows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

TYPES = ("measurement", "angle", "setpoint", "counter", "state")
MEASUREMENT, ANGLE, SETPOINT, COUNTER, STATE = TYPES
TURN = 360.0  # degrees
SETPOINT_NAME = re.compile(r"set[\W_]?point|sollwert|[\W_](sp|setp|ref)$", re.IGNORECASE)
MOST_STATES = 6
MOST_STATE_CODE = 10
SETPOINT_CHANGES = 0.01  # of the rows
FEWEST_RISES = 20
FEWEST_WRAPS = 3


@dataclass(frozen=True)
class Tag:
    """What is declared of a tag. `low`, `high` and `tolerance` are in its own units."""

    type: str | None = None
    low: float | None = None
    high: float | None = None
    tolerance: float | None = None


@dataclass(frozen=True)
class Group:
    """Tags that run while the tag `by` is above `above` and below `below`.

    Those of a `redundant` group all measure one quantity.
    """

    tags: list[str]
    by: str | None = None
    above: float | None = None
    below: float | None = None
    redundant: bool = False


@dataclass(frozen=True)
class Vouched:
    """A stretch that a person has called sound: of these tags, or with none, of all."""

    tags: list[str]
    start: str
    end: str


@dataclass(frozen=True)
class Declared:
    """What people know of a plant, and its history does not say."""

    tags: dict[str, Tag] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    vouched: list[Vouched] = field(default_factory=list)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            {name: Tag(**tag) for name, tag in record["tags"].items()},
            [Group(**group) for group in record["groups"]],
            [Vouched(**stretch) for stretch in record["vouched"]],
        )

    def of(self, tag: str) -> Tag:
        return self.tags.get(tag, Tag())

    def types(self, history: pd.DataFrame) -> dict[str, str]:
        return {tag: self.of(tag).type or type_of(history[tag]) for tag in history.columns}

    def needed(self) -> set[str]:
        """The tags that must be read even if they have never varied."""
        limited = {n for n, tag in self.tags.items() if (tag.low, tag.high) != (None, None)}
        return limited | {group.by for group in self.groups if group.by}

    def sound(self, times: np.ndarray, tags: list[str]) -> np.ndarray:
        """Flags the vouched readings, (times, tags). The times are datetime64, in UTC."""
        flags = np.zeros((len(times), len(tags)), bool)
        for stretch in self.vouched:
            start, end = (pd.Timestamp(t).to_datetime64() for t in (stretch.start, stretch.end))
            flags[
                np.ix_((times >= start) & (times <= end), np.isin(tags, stretch.tags or tags))
            ] = 1
        return flags


def type_of(readings: pd.Series) -> str:
    """From a tag's readings in order of time, and for a set point also from its name."""
    values = readings.dropna().to_numpy(np.float64)
    steps, levels = np.diff(values), np.unique(values)
    if len(levels) < 2:
        return MEASUREMENT
    if SETPOINT_NAME.search(str(readings.name)):
        return SETPOINT
    if _wraps(values, np.abs(steps)):
        return ANGLE
    if _counts(values, steps):
        return COUNTER
    codes = (levels == levels.round()).all() and np.abs(levels).max() <= MOST_STATE_CODE
    if len(levels) == 2 or (codes and len(levels) <= MOST_STATES):
        return STATE
    # A coarse sensor changes seldom too, but by one step of its converter at a time.
    moves = np.abs(steps[steps != 0])
    rare = len(moves) < SETPOINT_CHANGES * len(values) and len(levels) <= 5 * MOST_STATES
    return SETPOINT if rare and np.median(moves) > 1.5 * moves.min() else MEASUREMENT


def _wraps(values: np.ndarray, steps: np.ndarray) -> bool:
    """It fills a circle, and goes from one end to the other more often than half way."""
    low, high = np.quantile(values, [0.0005, 0.9995])
    if not (0.9 * TURN < high - low <= TURN + 1 and low >= -TURN / 2 - 1 and high <= TURN + 1):
        return False
    wraps, halves = (steps > 0.85 * TURN).sum(), (np.abs(steps / TURN - 0.5) < 0.075).sum()
    return bool(wraps >= max(FEWEST_WRAPS, halves))


def _counts(values: np.ndarray, steps: np.ndarray) -> bool:
    """It only ever rises, but for resets, which lose nearly all that it has counted."""
    rises, falls = np.count_nonzero(steps > 0), steps < 0
    resets = falls & (values[1:] < 0.1 * values[:-1]) & (values[1:] >= 0)
    slips = np.count_nonzero(falls & ~resets)
    return bool(rises >= max(FEWEST_RISES, 5 * int(falls.sum())) and slips <= 0.005 * rises)
