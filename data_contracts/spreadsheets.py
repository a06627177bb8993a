"""Text and tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from data_contracts import parquet, storage
from data_contracts.errors import DataError

FORMULA_STARTS = tuple("=+-@\t\r")


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def write(table: pd.DataFrame, path: Path) -> None:
    """As Parquet, or as CSV that Excel reads as UTF-8."""
    if path.suffix.lower() == ".parquet":
        parquet.write_table(table, path)
        return
    if path.suffix.lower() != ".csv":
        raise DataError(f"{path} must end in .csv or .parquet.")
    texts = {
        name: table[name].map(inert, na_action="ignore") for name in table.select_dtypes("str")
    }
    with storage.atomically(path) as partial:
        table.assign(**texts).rename(columns=inert).to_csv(
            partial, index=False, encoding="utf-8-sig"
        )
