"""One module per file format, imported when a file of that format is first read.

A format of tables has a `read(path, layout) -> list[Table]`, and serves recordings and histories
alike. Any other has a `read(path) -> Signals`. Either takes a line below.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from data_contracts.errors import DataError, listing
from data_contracts.readers.layout import UNSTATED, Layout
from data_contracts.readers.recording.signals import Signals
from data_contracts.readers.recording.tabular import signals_of
from data_contracts.readers.table import Table
from data_contracts.sources import filesystem

TABLES = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
READERS = {
    **TABLES,
    ".mat": "mat",
    ".wav": "wav",
    ".tdms": "tdms",
    **dict.fromkeys((".uff", ".unv", ".uff58"), "uff"),
    ".lvm": "lvm",
    **dict.fromkeys((".npy", ".npz"), "npy"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
}


def _read(path: Path, readers: Mapping[str, str], layout: Layout) -> Any:
    filesystem.size_of(path)
    if path.suffix.lower() not in readers:
        raise DataError(f"its format is not one of {listing(readers, len(readers))}")
    with filesystem.opening():
        read = import_module(f"{__name__}.formats.{readers[path.suffix.lower()]}").read
        return read(path, layout) if path.suffix.lower() in (*TABLES, ".lvm") else read(path)


def read_tables(path: Path, layout: Layout = UNSTATED) -> list[Table]:
    tables: list[Table] = _read(path, TABLES, layout)
    return tables


def read_signals(path: Path, layout: Layout = UNSTATED) -> Signals:
    found = _read(path, READERS, layout)
    with filesystem.opening():
        return found if isinstance(found, Signals) else signals_of(found)
