"""One module per file format. A new one has a `read(path) -> Signals` and a line below."""

from importlib import import_module
from pathlib import Path

from data_contracts.errors import DataError, listing
from data_contracts.readers.signals import Signals
from data_contracts.sources import opening

READERS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".txt": "delimited",
    ".dat": "delimited",
    ".mat": "mat",
    ".wav": "wav",
}


def read_signals(path: Path) -> Signals:
    with opening():
        if not path.stat().st_size:
            raise DataError("it is empty")
        if path.suffix.lower() not in READERS:
            raise DataError(f"its format is not one of {listing(READERS)}")
        signals: Signals = import_module(f"{__name__}.{READERS[path.suffix.lower()]}").read(path)
    return signals
