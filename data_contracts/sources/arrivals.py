"""What an inbox of files holds now, and taking one file from it."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from data_contracts import tables
from data_contracts.errors import DataError, UnavailableError
from data_contracts.sources import filesystem


@dataclass
class Look:
    """By name in the site: the files that are there, and why each of the others is not.

    A file that is `missing` cannot be reached. One that is `refused` is there, but is no use.
    """

    present: dict[str, filesystem.Status] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)

    @classmethod
    def at(cls, paths: Iterable[tuple[str, Path]]) -> Self:
        look = cls()
        for name, path in paths:
            try:
                look.present[name] = filesystem.status_of(path)
            except UnavailableError as error:
                look.missing[name] = str(error)
            except DataError as error:
                look.refused[name] = str(error)
        return look

    def finds(self, files: pd.Series) -> pd.Series:
        """Flags those that are there, of use or not."""
        return pd.Series(tables.among(files, [*self.present, *self.refused]), files.index)


@dataclass(frozen=True)
class Ingested:
    """`read` counts what had to be read, and `look` is what the inbox held."""

    catalogue: pd.DataFrame
    read: int
    look: Look


class Arrival(ExitStack):
    """A file that is fetched and hashed only if need be. It must not change while this is open.

    `hashes` are the content hashes that are known for it, by stamp.
    """

    def __init__(self, path: Path, stamp: str, hashes: Mapping[str, str]) -> None:
        super().__init__()
        self._path, self._stamp, self._known = path, stamp, hashes.get(stamp)

    @cached_property
    def local(self) -> Path:
        self.push(self._require_unchanged)
        return self.enter_context(filesystem.at_hand(self._path))

    @cached_property
    def content_hash(self) -> str:
        return self._known or filesystem.hash_of(self.local)

    def _require_unchanged(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure in (None, DataError) and filesystem.stamp_of(self._path) != self._stamp:
            raise UnavailableError("it was still being written")
