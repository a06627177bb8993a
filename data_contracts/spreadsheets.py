"""Text and tables that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from data_contracts import parquet, storage
from data_contracts.errors import DataError

FORMULA_STARTS = tuple("=+-@\t\r")


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def write(pieces: Iterable[pd.DataFrame], path: Path) -> int:
    """One table's pieces, as Parquet or as CSV that Excel reads as UTF-8. Returns its rows."""
    lengths: list[int] = []

    def count(piece: pd.DataFrame) -> pd.DataFrame:
        lengths.append(len(piece))
        return piece

    counted = map(count, pieces)
    if path.suffix.lower() == ".parquet":
        parquet.write_parts((pa.Table.from_pandas(p, preserve_index=False) for p in counted), path)
    elif path.suffix.lower() == ".csv":
        with (
            storage.atomically(path) as partial,
            partial.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            for number, piece in enumerate(counted):
                _inert(piece).to_csv(file, index=False, header=not number)
    else:
        raise DataError(f"{path} must end in .csv or .parquet.")
    return sum(lengths)


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    texts = table.select_dtypes("str")
    risky = (name for name in texts if texts[name].str.startswith(FORMULA_STARTS).any())
    safe = {name: texts[name].map(inert, na_action="ignore") for name in risky}
    return table.assign(**safe).rename(columns=inert)
