"""The Parquet lake: versioned tables, written whole or not at all."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.errors import DataError

FORMAT_VERSION = 1
VERSION_KEY = b"plantwatch.format_version"
BLOCK = 65_536  # samples per row group: what reading one window costs


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which then replaces `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write(table: pa.Table, path: Path, **options: object) -> None:
    stamp = {**(table.schema.metadata or {}), VERSION_KEY: str(FORMAT_VERSION)}
    with atomically(path) as partial:
        pq.write_table(table.replace_schema_metadata(stamp), partial, **options)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    _write(pa.Table.from_pandas(frame, preserve_index=False), path)


def read_table(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as stored:
            table = stored.read()
    except FileNotFoundError:
        raise DataError(
            f"{path} is not there yet. Materialise the assets upstream first."
        ) from None
    except pa.ArrowException as error:
        raise DataError(f"{path} is damaged ({error}). Delete it and run again.") from error
    if int(table.schema.metadata[VERSION_KEY]) > FORMAT_VERSION:
        raise DataError(f"{path} was written by a newer plantwatch. Upgrade plantwatch.")
    frame: pd.DataFrame = table.to_pandas()
    return frame


def write_samples(samples: np.ndarray, path: Path) -> None:
    """Store (time, channels), one column per channel. Noise does not compress, so none is tried."""
    table = pa.table({f"channel_{n}": channel for n, channel in enumerate(samples.T)})
    _write(table, path, row_group_size=BLOCK, use_dictionary=False, compression="none")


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


@lru_cache(maxsize=256)  # safe, as a file's name is the hash of its content
def _block(path: Path, number: int) -> np.ndarray:
    with pq.ParquetFile(path) as stored:
        columns = stored.read_row_group(number, use_threads=False).columns
    block = np.column_stack([column.to_numpy() for column in columns])
    block.flags.writeable = False
    return block


def fingerprint(*parts: object) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def table_fingerprint(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table).to_numpy()
    return fingerprint(list(table.columns), hashlib.sha256(rows.tobytes()).hexdigest())
