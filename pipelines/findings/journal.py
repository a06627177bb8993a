"""What people did: who, when and why. Entries are only ever added."""

import getpass
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Partitioned

USER_VARIABLE = "PLANTWATCH_USER"


def present_user() -> str:
    try:
        return os.environ.get(USER_VARIABLE) or getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "unknown"


class Journal:
    def __init__(self, folder: Path) -> None:
        self.table = Partitioned(folder, tables.JOURNAL)

    def read(self) -> pd.DataFrame:
        """Oldest first."""
        return self.table.read()

    def add(self, entries: Iterable[Mapping[str, Any]]) -> None:
        """All at once or none. The caller holds the monitor's lock `findings`."""
        at = tables.now()
        self.table.append(tables.JOURNAL.of([{**entry, "at": at} for entry in entries]))

    def repairs(self) -> pd.DataFrame:
        """`subject`, `since` and `at`, in order of `since`."""
        entries = self.read()
        repairs = entries.loc[entries.deed == "repaired", ["subject", "since", "at"]]
        return repairs.drop_duplicates().sort_values("since")

    def labels(self) -> dict[str, str]:
        """By recording, the label that a person last gave it."""
        entries = self.read().dropna(subset=["recording", "label"])
        return dict(zip(entries.recording, entries.label, strict=True))
