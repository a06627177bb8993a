"""Parquet files with a format version, written whole or not at all."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts import storage
from data_contracts.errors import DataError
from data_contracts.samples import Samples, stretches

FORMAT_VERSION = 1
VERSION_KEY = b"plantwatch.format_version"
REMARK_KEY = b"plantwatch.remark"
BLOCK = 65_536  # samples per row group: what reading one window costs


def write_table(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with storage.atomically(path) as partial:
        pq.write_table(table.replace_schema_metadata(_stamped(table.schema).metadata), partial)


def write_parts(
    parts: Iterable[pa.Table],
    path: Path,
    rows: int | None = None,
    remark: Callable[[], object] | None = None,
) -> None:
    """One table from one or more parts, which need never be in memory together.

    `rows` is the most in a row group. `remark` is asked at the end for what `remark_of` will give.
    Noise does not compress, so none is tried.
    """
    with storage.atomically(path) as partial, ExitStack() as stack:
        writer = None
        for part in parts:
            if writer is None:
                texts = [field.name for field in part.schema if pa.types.is_string(field.type)]
                options = {"compression": "none", "write_statistics": False}
                writer = stack.enter_context(
                    pq.ParquetWriter(
                        partial, _stamped(part.schema), use_dictionary=texts, **options
                    )
                )
            writer.write_table(part, rows)
        if writer and remark:
            writer.add_key_value_metadata({REMARK_KEY: json.dumps(remark())})


def _stamped(schema: pa.Schema) -> pa.Schema:
    return schema.with_metadata({**(schema.metadata or {}), VERSION_KEY: str(FORMAT_VERSION)})


@contextmanager
def _opened(path: Path, whole: bool = False, **options: Any) -> Iterator[pq.ParquetFile]:
    try:
        with storage.reading(path, whole) as source, pq.ParquetFile(source, **options) as stored:
            if int((stored.metadata.metadata or {}).get(VERSION_KEY, 0)) > FORMAT_VERSION:
                raise DataError(f"{path} was written by a newer plantwatch. Upgrade plantwatch.")
            yield stored
    except FileNotFoundError:
        raise DataError(
            f"{path} is not there yet. Materialise the assets upstream first."
        ) from None
    except pa.ArrowException as error:
        raise DataError(f"{path} is damaged ({error}). Delete it and run again.") from error


def read_table(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    with _opened(path, whole=True) as stored:
        frame: pd.DataFrame = stored.read(columns).to_pandas()
    return frame


def typed(rows: Iterable[Any], types: Mapping[str, Any]) -> pd.DataFrame:
    """A table with these columns and types, even if it has no rows."""
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def read_or_empty(path: Path, types: Mapping[str, Any]) -> pd.DataFrame:
    return read_table(path) if path.exists() else typed([], types)


def shape_of(path: Path) -> tuple[int, int]:
    with _opened(path) as stored:
        return stored.metadata.num_rows, stored.metadata.num_columns


def remark_of(path: Path) -> Any:
    """What `write_parts` was told about the table, if the table is there and it was told."""
    if not path.exists():
        return None
    with _opened(path) as stored:
        return json.loads((stored.metadata.metadata or {}).get(REMARK_KEY, "null"))


Part = Callable[[Sequence[str] | None], pa.Table]
"""Loads some rows of a table: the columns named, or all of them."""


def parts_of(path: Path) -> list[Part]:
    """A loader for each row group. None of them keeps the file open."""

    def load(number: int, columns: Sequence[str] | None) -> pa.Table:
        with _opened(path, metadata=metadata, pre_buffer=False) as stored:
            return stored.read_row_group(number, columns, use_threads=False)

    with _opened(path) as stored:
        metadata = stored.metadata
    return [functools.partial(load, number) for number in range(metadata.num_row_groups)]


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
    with _opened(path) as stored:
        columns = stored.read_row_group(number, use_threads=False).columns
    block = np.column_stack([column.to_numpy() for column in columns])
    block.flags.writeable = False
    return block
