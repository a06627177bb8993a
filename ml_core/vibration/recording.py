"""A recording, as the models see it."""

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
    samples: Samples
    rate_hz: float
    rpm: float | None = None
    machine: str | None = None
    label: str | None = None
    specimen: str | None = None
    load: str | None = None
    unit: str | None = None

    def excerpt(self, start: int, stop: int) -> Self:
        return replace(self, samples=Excerpt(self.samples, start, stop))
