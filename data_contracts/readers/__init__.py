"""One module per file format, imported when a file of that format is first read.

A format of text or tables has a `read(path, layout)`. Its `Table`s serve recordings and histories
alike. A binary one has a `read(source, size) -> Signals`. Either takes a line below.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from data_contracts.errors import DataError, listing, parsing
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
    size, suffix = filesystem.size_of(path), path.suffix.lower()
    if suffix not in readers:
        raise DataError(f"its format is not one of {listing(readers, len(readers))}")
    read = import_module(f"{__name__}.formats.{readers[suffix]}").read
    if suffix in (*TABLES, ".lvm"):
        return read(path, layout)
    with path.open("rb") as source, parsing(readers[suffix].upper()):
        return read(source, size)


@filesystem.opening()
def read_tables(path: Path, layout: Layout = UNSTATED) -> list[Table]:
    return list(_read(path, TABLES, layout))


@filesystem.opening()
def read_signals(path: Path, layout: Layout = UNSTATED) -> Signals:
    found = _read(path, READERS, layout)
    return found if isinstance(found, Signals) else signals_of(found)
