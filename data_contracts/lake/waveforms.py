"""A recording's samples in the lake, in blocks, so that a window costs only its own."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_contracts.lake.stored import partitions_in
from data_contracts.parquet import opened, write_parts
from data_contracts.samples import Samples, stretches

BLOCK = 65_536  # samples per row group: what reading one window costs


def write_samples(samples: Samples, path: Path) -> None:
    """Store (time, channels), one column per channel."""
    parts = (
        pa.table({f"channel_{n}": channel for n, channel in enumerate(stretch.T)})
        for _, stretch in stretches(samples, 16 * BLOCK)
    )
    write_parts(parts, path, BLOCK)


@dataclass(frozen=True)
class StoredSamples:
    """Samples in the lake, sliced in time like an array. Only the blocks needed are read."""

    path: Path
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, _ = span.indices(self.length)
        first = min(start, self.length - 1) // BLOCK
        last = max(first, (stop - 1) // BLOCK)
        blocks = [_block(self.path, number) for number in range(first, last + 1)]
        joined = np.concatenate(blocks) if last > first else blocks[0]
        return joined[start - first * BLOCK : stop - first * BLOCK]


@functools.lru_cache(maxsize=256)  # safe, as a file's name is the hash of its content
def _block(path: Path, number: int) -> np.ndarray:
    with opened(path) as stored:
        columns = stored.read_row_group(number, use_threads=False).columns
    block = np.column_stack([column.to_numpy() for column in columns])
    block.flags.writeable = False
    return block


@dataclass(frozen=True)
class Waveforms:
    """A folder of them. Each is named by its `signal`, the hash of its samples."""

    folder: Path

    def signals(self) -> set[str]:
        return set(partitions_in(self.folder))

    def samples(self, signal: str, length: int) -> StoredSamples:
        return StoredSamples(self.folder / f"{signal}.parquet", length)

    def add(self, signal: str, samples: Samples) -> None:
        if not (path := self.folder / f"{signal}.parquet").exists():
            write_samples(samples, path)
