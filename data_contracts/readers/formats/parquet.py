"""Tables as Parquet files, streamed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_contracts import limits
from data_contracts.errors import DataError, listing, parsing
from data_contracts.readers.layout import Layout
from data_contracts.readers.table import Block, Table
from data_contracts.readers.text.headings import plain
from data_contracts.readers.text.stated import Stated
from data_contracts.readers.text.units import split_unit
from data_contracts.sources import filesystem

BLOCK_VALUES = 2**20
LONGEST_CELL = 200


def read(path: Path, layout: Layout) -> list[Table]:
    with path.open("rb") as source, parsing("Parquet"):
        stored = pq.ParquetFile(source)
        schema, about = stored.schema_arrow, stored.metadata
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
    fields = [field for field in schema if not pa.types.is_nested(field.type)]
    if not fields:
        raise DataError(f"it holds no plain columns, only: {listing(schema.names) or 'nothing'}")
    limits.check(len(fields), limits.MOST_COLUMNS, "columns")
    values = sum(group.num_rows for group in groups) * len(fields)
    limits.check(values, limits.MOST_VALUES, "values")
    unpacked = max(4 * values, sum(group.total_byte_size for group in groups))
    limits.check_unpacked(unpacked, filesystem.size_of(path), 8 * limits.MOST_VALUES)
    headings = ["" if f.name.startswith("__index_level_") else plain(f.name) for f in fields]
    units = [_stated(field).unit or split_unit(field.name)[1] for field in fields]
    blocks = partial(_blocks, path, fields)
    return [Table(headings, units, blocks, layout.decimal or "", _stated(schema), layout=layout)]


def _stated(holder: pa.Field | pa.Schema) -> Stated:
    pairs = (holder.metadata or {}).items()
    return Stated.among({k.decode(errors="replace"): v.decode(errors="replace") for k, v in pairs})


def _blocks(path: Path, fields: list[pa.Field], *_: object) -> Iterator[Block]:
    names = [field.name for field in fields]
    texts = [field.name for field in fields if "string" in str(field.type)]
    with path.open("rb") as source, parsing("Parquet"):
        stored = pq.ParquetFile(source, read_dictionary=texts, buffer_size=2**16, pre_buffer=False)
        for batch in stored.iter_batches(BLOCK_VALUES // len(names), columns=names):
            yield [_plain(column) for column in batch.columns]


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary).take(column.indices)
    if pa.types.is_duration(column.type):
        return pc.divide(column.cast(pa.duration("ns")).cast(pa.int64()), 1e9)
    kind = column.type
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    if pa.types.is_timestamp(kind) or any(is_kind(kind) for is_kind in numeric):
        return column
    if "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.nulls(len(column), pa.string())
    return pc.utf8_slice_codeunits(column.cast(pa.string()), 0, LONGEST_CELL)
