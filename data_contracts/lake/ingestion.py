"""The loop that every store shares: each file is identified, and read only if it is new."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import fingerprints, parquet, storage
from data_contracts.errors import DataError, UnavailableError
from data_contracts.sources import filesystem

READER_VERSION = 3  # raise it when a reader or a rule changes, to have files read again
Row = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """`listed` is what the user says of a file, and `asked` all that bears on reading it.

    `store` is given the file and its key, writes to the lake, and returns its part of the row.
    """

    path: Path
    listed: Row
    asked: str
    store: Callable[[Path, str], Row]


@dataclass(frozen=True)
class Ledger:
    """A catalogue, and the folder of the files that it refers to by its column `stored_as`."""

    path: Path
    folder: Path
    stored_as: str

    def path_of(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"

    def update(
        self,
        root: Path,
        listed: Iterable[Source],
        schema: Any,
        outcome: Mapping[str, object],
        refusal: Mapping[str, object],
        compare: Callable[[pd.DataFrame], None] | None = None,
    ) -> tuple[pd.DataFrame, int]:
        """The new catalogue, and how many files were read into the lake for it.

        `outcome` has the columns that reading fills, and their values for a file that cannot be
        read; `refusal` marks such a file. `compare` may then set more aside.
        """
        before = parquet.read_table(self.path) if self.path.exists() else pd.DataFrame()
        known, present = records(before), storage.names_in(self.folder)
        hashes = {(row["file"], row["stamp"]): row["content_hash"] for row in known}
        outcomes = {}
        for row in known:
            name = row.get(self.stored_as)
            if row["reading"] and name is None and row["reason"]:
                outcomes[row["reading"]] = {k: row.get(k) for k in (*outcome, *refusal, "reason")}
            elif row["reading"] and f"{name}.parquet" in present:
                outcomes[row["reading"]] = {key: row.get(key) for key in outcome}
        rows, read = [], 0
        for source in listed:
            row = {**source.listed, "file": filesystem.name_in(root, source.path)}
            try:
                row["stamp"] = stamp = filesystem.stamp_of(source.path)
                digest = hashes.get((row["file"], stamp))
                if not digest or (key := _key(source, digest)) not in outcomes:
                    with filesystem.at_hand(source.path) as local:
                        key = _key(source, digest := digest or filesystem.hash_of(local))
                        if key not in outcomes:
                            outcomes[key] = {**outcome, **_attempt(source, local, key, refusal)}
                            read += outcomes[key][self.stored_as] is not None
                    if filesystem.stamp_of(source.path) != stamp:
                        raise UnavailableError("it was still being written")
                row["content_hash"] = digest
                rows.append(row | outcomes[key] | {"reading": key})
            except DataError as error:  # not the content's fault, and so not remembered
                rows.append(row | {**outcome, **refusal, "reason": str(error)})

        types = {name: column.dtype.type for name, column in schema.columns.items()}
        catalogue = parquet.typed(rows, types)
        if compare:
            compare(catalogue)
        if not catalogue.equals(before):
            parquet.write_table(schema.validate(catalogue), self.path)
        used = {f"{name}.parquet" for name in catalogue[self.stored_as].dropna()}
        storage.remove(self.folder, storage.names_in(self.folder) - used)
        storage.remove_partial_files(self.path.parent)
        return catalogue, read


def _key(source: Source, digest: str) -> str:
    return fingerprints.fingerprint(READER_VERSION, digest, source.asked)


def _attempt(source: Source, local: Path, key: str, refusal: Mapping[str, object]) -> Row:
    try:
        return source.store(local, key)
    except UnavailableError:
        raise
    except DataError as error:
        return {**refusal, "reason": str(error)}


def records(table: pd.DataFrame) -> list[Row]:
    """With None where a cell is empty."""
    columns = [table[name].to_numpy(object, na_value=None) for name in table]
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
