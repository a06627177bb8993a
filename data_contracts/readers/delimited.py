"""Recordings as CSV or other delimited text, one row per sample."""

from pathlib import Path

import numpy as np
import pandas as pd

from data_contracts.errors import DataError
from data_contracts.readers import text
from data_contracts.readers.columns import as_signals
from data_contracts.readers.signals import Signals, check_size


def read(path: Path) -> Signals:
    layout = text.find_layout(path)
    cells = text.read_cells(path, layout)
    check_size(cells.size)
    values = cells.apply(text.numbers, decimal=layout.decimal)
    filled = np.flatnonzero(values.notna().any(axis=1))
    rows = slice(filled[-1] + 1 if len(filled) else 0)  # below them lies a footer at most
    columns = {}
    for number, name in enumerate(text.column_names(layout)):
        if values[number].count() * 2 > cells[number].count():
            columns[name] = values[number].to_numpy()[rows]
        elif (seconds := _seconds(cells[number].iloc[rows])) is not None:
            columns[f"{name} [s]"] = seconds
    if not columns:
        raise DataError("it holds no column of numbers")
    return as_signals(columns)


def _seconds(cells: pd.Series) -> np.ndarray | None:
    """A column of ISO timestamps as seconds from the first, if they move at all."""
    times = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if times.isna().any() or times.nunique() < 3:
        return None
    return (times - times.iloc[0]).dt.total_seconds().to_numpy()
