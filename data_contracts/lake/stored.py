"""A declared table in a monitor's folder: one file, or a folder with a file per period.

Every write is validated first. `pandas.read_parquet` reads either form under the same name.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from data_contracts import parquet, storage
from data_contracts.tables import Table

EMPTY = "empty"  # the partition that gives a table without rows its columns


def _write(table: Table, frame: pd.DataFrame, path: Path, remark: object = None) -> None:
    valid = table.schema.validate(table.of(frame), inplace=True)
    columns = [pa.array(valid[name], from_pandas=True) for name in table.columns]
    parquet.write_arrow(pa.table(columns, list(table.columns)).cast(table.arrow), path, remark)


@dataclass(frozen=True)
class Single:
    """A small table, which is replaced in one step together with a remark of plain values."""

    folder: Path
    table: Table

    @property
    def path(self) -> Path:
        return self.folder / f"{self.table.name}.parquet"

    def read(self) -> pd.DataFrame:
        return self.read_with_remark()[0]

    def where(self, **wanted: Any) -> pd.DataFrame:
        """As `parquet.read_where`."""
        return parquet.read_where(self.path, self.table.arrow, None, **wanted).to_pandas()

    def require(self) -> pd.DataFrame:
        return parquet.read_table(self.path)

    def read_with_remark(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        if not self.path.exists():
            return self.table.of(), {}
        stored = parquet.read_arrow(self.path)
        return stored.to_pandas(), parquet.remark_in(stored)

    def write(self, frame: pd.DataFrame, remark: dict[str, Any] | None = None) -> None:
        _write(self.table, frame, self.path, remark)


@dataclass(frozen=True)
class Partitioned:
    """Partitions are named after their first time, so that their names sort as they do."""

    folder: Path
    table: Table

    @property
    def path(self) -> Path:
        return self.folder / f"{self.table.name}.parquet"

    def names(self) -> list[str]:
        return partitions_in(self.path)

    def read(
        self, columns: Sequence[str] | None = None, names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        columns = columns or list(self.table.columns)
        return self.frame([parquet.read_arrow(p, columns) for p in self._paths(names)], columns)

    def stamp(self) -> object:
        """Changes with every write. In an object store, it is never the same twice."""
        if storage.is_remote(self.path):
            return object()
        found = map(Path.stat, self._paths(None))
        return tuple((own.st_ino, own.st_mtime_ns, own.st_size) for own in found)

    def where(
        self, columns: Sequence[str] | None, names: Sequence[str] | None = None, **wanted: Any
    ) -> pd.DataFrame:
        """As `parquet.read_where`."""
        schema, paths = self.table.arrow, self._paths(names)
        return self.frame(
            [parquet.read_where(p, schema, columns, **wanted) for p in paths], columns
        )

    def _paths(self, names: Sequence[str] | None) -> list[Path]:
        return [self.path / f"{n}.parquet" for n in (self.names() if names is None else names)]

    def frame(self, parts: list[pa.Table], columns: Sequence[str] | None) -> pd.DataFrame:
        whole = pa.concat_tables(parts) if parts else self.table.arrow.empty_table()
        frame: pd.DataFrame = (whole.select(columns) if columns else whole).to_pandas()
        nullable = (name for name in frame if self.table.types[name] == "boolean")
        return frame.assign(**{name: frame[name].astype("boolean") for name in nullable})

    def put(self, name: str, frame: pd.DataFrame) -> None:
        _write(self.table, frame, self.path / f"{name}.parquet")

    def keep_only(self, names: Sequence[str]) -> None:
        if not names and EMPTY not in self.names():
            self.put(EMPTY, self.table.of())
        remove_partitions(self.path, set(self.names()) - set(names or [EMPTY]))

    def update(self, frame: pd.DataFrame, before: pd.DataFrame) -> None:
        """Writes the months in which `frame` differs from `before`, which is what `read` gave.

        Only the last step of a kill is lost, as long as no row moves to another month.
        """
        months, stored = self._by_month(self.table.of(frame)), self._by_month(before)
        for name, rows in months.items():
            if name not in stored or not _same(rows, stored[name]):
                self.put(name, rows)
        self.keep_only(list(months))

    def append(self, rows: pd.DataFrame) -> None:
        present = self.names()
        for name, new in self._by_month(rows).items():
            self.put(name, pd.concat([self.read(names=[name] * (name in present)), new]))
        remove_partitions(self.path, {EMPTY} & set(present) if len(rows) else set())

    def _by_month(self, frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
        months = frame[self.table.by].dt.tz_convert(None).to_numpy("datetime64[M]")
        groups = pd.Series(months).groupby(months).indices.items()
        return {f"{pd.Timestamp(m):%Y-%m}": frame.iloc[r].reset_index(drop=True) for m, r in groups}


def _same(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    def plain(column: pd.Series) -> pd.Series:
        if column.dtype == object:
            return column.map(tuple, na_action="ignore")
        return column.astype(object) if column.dtype == "category" else column

    return len(one) == len(other) and all(plain(one[c]).equals(plain(other[c])) for c in one)


def partition_name(start: pd.Timestamp) -> str:
    return f"{start:%Y-%m-%dT%H%M%S.%f}"


def partitions_in(folder: Path) -> list[str]:
    names = (name for name in storage.names_in(folder) if name.endswith(".parquet"))
    return sorted(name.removesuffix(".parquet") for name in names)


def remove_partitions(folder: Path, names: set[str]) -> None:
    storage.remove(folder, (f"{name}.parquet" for name in names))
    storage.remove_partial_files(folder)


@contextmanager
def releasing(
    folder: Path, candidates: Iterable[str], referred_to: Iterable[str]
) -> Iterator[None]:
    """Around a catalogue's update: afterwards, removes those candidates that it does not refer to.

    They are noted first, so that a kill only puts that off. No other file is ever removed, so a
    catalogue that is damaged or lost takes no data with it.
    """
    note = folder.with_name(f"{folder.name}.removing")
    noted = note.read_text().split() if note.exists() else []
    if doomed := {*candidates, *noted}.difference(referred_to):
        with storage.atomically(note) as partial:
            partial.write_text("\n".join(sorted(doomed)))
    yield
    remove_partitions(folder, doomed)
    storage.remove(note.parent, [note.name] * bool(doomed or noted))
    storage.remove_partial_files(note.parent)
