"""The new baselines that people have accepted for a monitor, each with its note."""

from pathlib import Path

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Single


class Baselines:
    def __init__(self, folder: Path) -> None:
        self._table = Single(folder, tables.BASELINES)

    def read(self) -> pd.DataFrame:
        """Oldest first."""
        return self._table.read()

    def add(self, **row: object) -> None:
        rows = [*tables.records(self.read()), row | {"accepted_at": tables.now()}]
        self._table.write(tables.BASELINES.of(rows))
