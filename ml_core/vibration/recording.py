"""A recording, as the models see it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np


class Samples(Protocol):
    """An array (time, channels), or anything that yields one when sliced in time."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Excerpt:
    """Part of some samples, read only when it is sliced."""

    whole: Samples
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, _ = span.indices(len(self))
        return self.whole[self.start + start : self.start + stop]


@dataclass(frozen=True)
class Recording:
    """`rpm` is the mean speed, and 0 for a machine at rest.

    `speeds` come from a tacho: pairs of a time in seconds and the speed then, as a share of `rpm`.
    """

    samples: Samples
    rate_hz: float
    rpm: float | None = None
    machine: str | None = None
    label: str | None = None
    specimen: str | None = None
    load: str | None = None
    unit: str | None = None
    point: str | None = None
    channel: str | None = None
    speeds: Sequence[Sequence[float]] | None = None

    def excerpt(self, start: int, stop: int) -> Self:
        speeds = self.speeds and [(at - start / self.rate_hz, share) for at, share in self.speeds]
        return replace(self, samples=Excerpt(self.samples, start, stop), speeds=speeds)

    def middle(self, length: int) -> Self:
        start = max(0, (len(self.samples) - length) // 2)
        return self.excerpt(start, min(start + length, len(self.samples)))


def load_number(load: str) -> float | None:
    """A load is free text, but is often a number, such as `73%` or `1,5 kW`."""
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?)\D*", load)
    return float(match[1].replace(",", ".")) if match else None
