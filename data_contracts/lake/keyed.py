"""A table of one JSON value per recording, in which a new row costs no more as the table grows."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import parquet, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.stored import EMPTY, Partitioned
from data_contracts.tables import Table

PARTITION_ROWS = 1000
INDEXED = ["recording", "key", "digest"]


class Keyed:
    """A row is added before the one that it replaces is removed. Of two, the later counts."""

    def __init__(self, folder: Path, table: Table) -> None:
        self.stored = Partitioned(folder, table)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        names = self.stored.names()
        parts = [parquet.read_arrow(self.stored.path / f"{n}.parquet", INDEXED) for n in names]
        rows = self.stored.frame(parts, INDEXED)
        return rows.assign(part=pd.Index(names, "str").repeat([len(part) for part in parts]))

    def index(self) -> pd.DataFrame:
        """By recording: its `key`, and the `digest` of its value."""
        return self._rows.drop_duplicates("recording", keep="last").set_index("recording")

    def values(self, recordings: Collection[str] | None = None) -> dict[str, str]:
        rows = (
            self._rows
            if recordings is None
            else self._rows[tables.among(self._rows.recording, recordings)]
        )
        found: dict[str, str] = {}
        # One machine's rows lie in all partitions, so only one of those is held at a time.
        for name, own in rows.recording.groupby(rows.part):
            part = parquet.read_arrow(self.stored.path / f"{name}.parquet", ["recording", "value"])
            part = part.filter(pc.is_in(part["recording"], pa.array(own, pa.string())))
            found.update(zip(*part.to_pydict().values(), strict=True))
        return found

    def put(self, rows: Mapping[str, tuple[str, str]]) -> None:
        """By recording, its key and its value."""
        if not rows:
            return
        before = self._rows
        new = pd.DataFrame(
            [(r, key, fingerprint(value), value) for r, (key, value) in rows.items()],
            columns=[*INDEXED, "value"],
        )
        last = before.part.iloc[-1] if len(before) else None
        number = int(last) + 1 if last else 0
        if last and (before.part == last).sum() < PARTITION_ROWS:
            kept = self.stored.read(names=[last])
            new = pd.concat([kept[~kept.recording.isin(rows.keys())], new], ignore_index=True)
            number, before = number - 1, before[before.part != last]
        # Last to first, so that no row is missing from a partition before it is in the next.
        for start in reversed(range(0, len(new), PARTITION_ROWS)):
            name = f"{number + start // PARTITION_ROWS:06}"
            self.stored.put(name, new[start : start + PARTITION_ROWS])
        self._remove(before[before.recording.isin(rows.keys())])

    def keep_only(self, recordings: Collection[str]) -> None:
        if len(gone := self._rows[~tables.among(self._rows.recording, recordings)]):
            self._remove(gone)

    def _remove(self, gone: pd.DataFrame) -> None:
        emptied = {EMPTY}
        for name, own in gone.groupby("part"):
            rows = self.stored.read(names=[str(name)])
            if len(rows := rows[~rows.recording.isin(own.recording)]):
                self.stored.put(str(name), rows)
            else:
                emptied.add(str(name))
        self.stored.keep_only([name for name in self.stored.names() if name not in emptied])
        del self._rows
