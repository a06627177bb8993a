"""The new baselines that people have accepted for a monitor, each with its note."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from data_contracts import parquet
from pipelines.reports.findings import TIME

COLUMNS = {
    "accepted_at": TIME,
    "subject": "str",  # a tag or a machine; null for the whole plant
    "since": TIME,
    "until": TIME,  # where the data ended then
    "note": "str",
    "offset": "float64",  # of a tag
    "signals": "object",  # a machine's recordings that now count as healthy
    "retired": "object",  # and those that no longer do
}


@dataclass(frozen=True)
class Baselines:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "baselines.parquet"

    def read(self) -> pd.DataFrame:
        """Oldest first."""
        return parquet.read_or_empty(self.path, COLUMNS)

    def add(self, **row: object) -> None:
        rows = [*self.read().to_dict("records"), row | {"accepted_at": pd.Timestamp.now("UTC")}]
        parquet.write_table(parquet.typed(rows, COLUMNS), self.path)


def in_utc(time: dt.datetime) -> pd.Timestamp:
    """A time without an offset is in UTC, as the report shows times."""
    return pd.to_datetime(time, utc=True).as_unit("us")
