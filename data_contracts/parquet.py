"""Parquet files with a format version, written whole or not at all."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_contracts import storage
from data_contracts.errors import DataError

FORMAT_VERSION = 2
VERSION_KEY = b"plantwatch.format_version"
REMARK_KEY = b"plantwatch.remark"
ROW_GROUP = 2**16  # rows: the least that a reader must take to have one of them


def write_table(frame: pd.DataFrame, path: Path) -> None:
    write_arrow(pa.Table.from_pandas(frame, preserve_index=False), path)


def write_arrow(table: pa.Table, path: Path, remark: object = None) -> None:
    """`remark` is plain values, which `remark_in` gives back."""
    metadata = _stamped(table.schema).metadata | {REMARK_KEY: json.dumps(remark or {})}
    # A dictionary of measurements is slow to build. LZ4 halves them as Snappy does, but sooner.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with storage.atomically(path) as partial:
        pq.write_table(
            table.replace_schema_metadata(metadata),
            partial,
            ROW_GROUP,
            compression="lz4",
            use_dictionary=repeating,
            write_statistics=False,
        )


def write_parts(parts: Iterable[pa.Table], path: Path, rows: int | None = None) -> None:
    """One table from parts that need never be in memory together, in row groups of `rows`."""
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


def _stamped(schema: pa.Schema) -> pa.Schema:
    return schema.with_metadata({**(schema.metadata or {}), VERSION_KEY: str(FORMAT_VERSION)})


@contextmanager
def opened(path: Path, whole: bool = False, **options: Any) -> Iterator[pq.ParquetFile]:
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
        raise DataError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def read_arrow(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with opened(path, whole=True) as stored:
        return stored.read(columns)


def read_where(
    path: Path, declared: pa.Schema, columns: Sequence[str] | None, **wanted: Any
) -> pa.Table:
    """The rows in which each named column has one of some values, or lies within a `slice`.

    Only the row groups that have such rows are read whole.
    """
    with opened(path, read_dictionary=list(wanted)) as stored:
        schema = pa.schema(map(declared.field, columns or declared.names))
        parts = [schema.empty_table()]
        others = [name for name in schema.names if name not in wanted]
        for group in range(stored.num_row_groups):
            mask, keys = None, {}
            for name, values in wanted.items():
                keys[name] = stored.read_row_group(group, [name])[0].combine_chunks()
                own = _among(keys[name], values)
                if not (mask := own if mask is None else pc.and_(mask, own)).true_count:
                    break
            else:
                rest = stored.read_row_group(group, others)
                found = keys | dict(zip(others, rest.columns, strict=True))
                rows = pc.indices_nonzero(mask)
                parts.append(pa.table({n: found[n].take(rows) for n in schema.names}).cast(schema))
    return pa.concat_tables(parts)


def _among(column: pa.Array, values: Any) -> pa.Array:
    if isinstance(values, slice):
        return pc.and_(pc.greater_equal(column, values.start), pc.less_equal(column, values.stop))
    return pc.is_in(column.dictionary, pa.array(values, pa.string())).take(column.indices)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    frame: pd.DataFrame = read_arrow(path, columns).to_pandas()
    return frame


def remark_in(table: pa.Table) -> dict[str, Any]:
    return dict(json.loads((table.schema.metadata or {}).get(REMARK_KEY, "{}")))


Part = Callable[[Sequence[str] | None], pa.Table]
"""Loads some rows of a table: the columns named, or all of them."""


def parts_of(path: Path) -> list[Part]:
    """A loader for each row group. None of them keeps the file open."""

    def load(number: int, columns: Sequence[str] | None) -> pa.Table:
        with opened(path, metadata=metadata, pre_buffer=False) as stored:
            return stored.read_row_group(number, columns, use_threads=False)

    with opened(path) as stored:
        metadata = stored.metadata
    return [functools.partial(load, number) for number in range(metadata.num_row_groups)]
