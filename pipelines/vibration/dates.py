"""When recordings were made."""

from pathlib import Path

import pandas as pd

from data_contracts.errors import DataError
from data_contracts.readers.text.times import Clock, to_utc
from data_contracts.sources import filesystem
from pipelines.reports.findings import TIME


def recorded(table: pd.DataFrame) -> pd.Series:
    """`recorded_at` in UTC. Where that is unclear, as in 01/02/2026, recordings are undated.

    So is one from the future, which would pass for its machine's latest for years.
    """
    try:
        times = to_utc(table.recorded_at.dropna(), Clock()).reindex(table.index).astype(TIME)
        return times.where(times < pd.Timestamp.now("UTC") + pd.Timedelta(days=1))
    except DataError:
        return pd.Series(pd.NaT, table.index, TIME)


def recorded_or_saved(catalogue: pd.DataFrame, root: Path) -> pd.Series:
    """An undated recording counts as made when its file was last changed."""
    times = recorded(catalogue)
    saved = catalogue.file[times.isna()].map(lambda name: _saved_s(root / name)).astype(float)
    return times.fillna(pd.to_datetime(saved, unit="s", utc=True).dt.round("us").astype(TIME))


def _saved_s(path: Path) -> float | None:
    try:
        return filesystem.status_of(path).modified_s
    except DataError:
        return None
