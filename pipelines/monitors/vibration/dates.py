"""When recordings were made."""

from pathlib import Path

import pandas as pd

from data_contracts.errors import DataError
from data_contracts.readers.times import Clock, to_utc
from pipelines.reports.findings import TIME


def recorded(table: pd.DataFrame) -> pd.Series:
    """`recorded_at` in UTC. Where that is unclear, as in 01/02/2026, recordings are undated."""
    try:
        return to_utc(table.recorded_at.dropna(), Clock()).reindex(table.index).astype(TIME)
    except DataError:
        return pd.Series(pd.NaT, table.index, TIME)


def recorded_or_saved(catalogue: pd.DataFrame, root: Path) -> pd.Series:
    """An undated recording counts as made when its file was last changed."""
    times = recorded(catalogue)
    paths = catalogue.file[times.isna()].map(root.joinpath)
    saved = pd.Series(
        [p.stat().st_mtime if p.is_file() else None for p in paths], paths.index, float
    )
    return times.fillna(pd.to_datetime(saved, unit="s", utc=True).dt.round("us").astype(TIME))
