"""What a person has removed from the lake, so that a file still in the inbox does not come back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Partitioned
from data_contracts.sources.spool import spool_of


@dataclass(frozen=True)
class Selection:
    """What meets all that is given. `files` are names in the site, folders or glob patterns."""

    files: Sequence[str] = ()
    machine: str | None = None
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None

    @property
    def has_period(self) -> bool:
        return bool(self.start or self.end)

    @property
    def period(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        return self.start or tables.EARLIEST, self.end or tables.LATEST

    def names(self, files: pd.Series) -> pd.Series:
        def wanted(name: str) -> bool:
            return any(
                name == each or name.startswith(f"{each}/") or fnmatchcase(name, each)
                for each in self.files
            )

        return files.map(wanted).astype(bool) | (not self.files)


class Forgotten:
    def __init__(self, folder: Path) -> None:
        self._table = Partitioned(folder, tables.FORGOTTEN)
        rows = self._table.read()
        whole = rows[rows.start.isna()]
        self.files = set(whole.file)
        self.stamps = set(zip(whole.file, whole.stamp, strict=True))
        self.contents = set(zip(whole.file, whole.content_hash, strict=True))
        self._periods = rows.dropna(subset="start")

    def periods_of(self, file: str) -> list[tuple[pd.Timestamp, pd.Timestamp]]:
        """What is forgotten of one of a spool's files is forgotten of all."""
        source = spool_of(file) or file
        rows = self._periods[["file", "start", "end"]].itertuples(index=False)
        return [(start, end) for name, start, end in rows if (spool_of(name) or name) == source]

    def add_contents(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._add({k: row[k] for k in ("file", "content_hash", "stamp")} for row in rows)

    def add_period(self, files: Iterable[str], start: pd.Timestamp, end: pd.Timestamp) -> None:
        self._add({"file": file, "start": start, "end": end} for file in files)

    def _add(self, rows: Iterable[dict[str, Any]]) -> None:
        self._table.append(tables.FORGOTTEN.of([row | {"at": tables.now()} for row in rows]))
