"""What a server has sent, as Parquet files that are ingested like anyone's exports.

Only the last file is ever written again. It ends with the rows that are still open to change, and
carries the mark from which the server is asked next, so rows and mark change in one step.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from data_contracts import parquet, storage

SPOOLS = "state/inbox"  # in the site
FILE_CELLS = 1_000_000  # each new row has the last file read again, which this bounds
LEAD_IN = 8  # a file starts with this fraction of the one before, as a few rows show no layout


def spool_of(name: str) -> str | None:
    """The folder, if this name in the site is that of a spool's file."""
    return name.rpartition("/")[0] if name.startswith(f"{SPOOLS}/") else None


def cells_in(rows: pa.Table) -> int:
    return int(rows.num_rows * rows.num_columns)


def joined(parts: Iterable[pa.Table]) -> pa.Table:
    """A column that has numbers in one part and words in another becomes text."""
    parts = list(parts)
    texts = {field.name for part in parts for field in part.schema if field.type == pa.string()}
    schemas = (
        pa.schema(f.with_type(pa.string()) if f.name in texts else f for f in part.schema)
        for part in parts
    )
    return pa.concat_tables(
        map(pa.Table.cast, parts, schemas, strict=True), promote_options="permissive"
    )


def _same(one: pa.Table, other: pa.Table) -> bool:
    """To Arrow, NaN is unlike itself. It also stays unlike null here."""
    if one.schema != other.schema:
        return False
    pairs = zip(one.columns, other.columns, strict=True)
    same_nulls = all(a.is_null().equals(b.is_null()) for a, b in pairs)
    return same_nulls and bool(one.to_pandas().equals(other.to_pandas()))


@dataclass(frozen=True)
class Spool:
    folder: Path

    def files(self) -> list[Path]:
        names = storage.names_in(self.folder)
        return [self.folder / name for name in sorted(names) if name.endswith(".parquet")]

    def last(self) -> pa.Table | None:
        return parquet.read_arrow(files[-1]) if (files := self.files()) else None

    def mark(self) -> dict[str, Any]:
        if not (files := self.files()):
            return {}
        with parquet.opened(files[-1]) as stored:
            return dict(parquet.remark_in(stored.schema_arrow.empty_table())["mark"])

    def add(self, rows: pa.Table, mark: dict[str, Any], settled: bool = True) -> None:
        """They take the place of the open rows. A mark with another `key` begins a new file."""
        last, number, parts = self.last(), 1, []
        if last is not None:
            number, remark = int(self.files()[-1].stem), parquet.remark_in(last)
            kept = last[: remark["settled"]]
            if remark["mark"].get("key") != mark.get("key"):
                number += 1
            elif cells_in(kept) < FILE_CELLS // 2 or not settled:
                parts = [kept]
            else:
                short = cells_in(rows) < FILE_CELLS // LEAD_IN
                number, parts = number + 1, [kept[-(len(kept) // LEAD_IN) - 1 :]] * short
        whole = joined([*parts, rows])
        remark = {"mark": mark, "settled": len(whole) - len(rows) * (not settled)}
        if last is None or remark != parquet.remark_in(last) or not _same(whole, last):
            storage.remove_partial_files(self.folder)
            parquet.write_arrow(whole, self.folder / f"{number:08d}.parquet", remark)
