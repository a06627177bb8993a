"""Series too long for the memory: they are sliced like arrays, and walked in stretches."""

import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

STRETCH = 2**21
IN_MEMORY_BYTES = 2**26


class Samples(Protocol):
    """An array, or anything that yields one when sliced in time."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Lazy:
    """Samples that `read` gives, from a start to a stop."""

    length: int
    read: Callable[[int, int], np.ndarray]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, _ = span.indices(self.length)
        return self.read(start, max(start, stop))


def stretches(samples: Samples, length: int = STRETCH) -> Iterator[tuple[int, np.ndarray]]:
    """Each stretch, after the number of its first sample."""
    for start in range(0, len(samples), length):
        yield start, samples[start : start + length]


class Spool:
    """Collects a table's columns block by block; in a temporary file, once they are large."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts, self._width = [0], 0

    def __len__(self) -> int:
        return self._starts[-1]

    def append(self, columns: Sequence[np.ndarray]) -> None:
        for column in columns:
            self._file.write(np.ascontiguousarray(column, np.float64).data)
        self._starts.append(len(self) + len(columns[0]))
        self._width = len(columns)

    def column(self, number: int, length: int) -> Samples:
        return Lazy(length, partial(self._read, number))

    def _read(self, column: int, start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start)
        for first, end in zip(self._starts, self._starts[1:], strict=False):
            low, high = max(first, start), min(end, stop)
            if low < high:
                self._file.seek(8 * (first * self._width + column * (end - first) + low - first))
                self._file.readinto(values[low - start : high - start].data)
        return values
