"""A historian's export as a table of readings: a row per UTC time, and a column per tag."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts.errors import DataError, listing
from data_contracts.readers import READERS, text
from data_contracts.readers.times import Clock, to_utc
from data_contracts.sources import opening

TIME_OF_DAY = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
COUNTERS = ("record", "index", "no", "row", "#")
SUFFIXES = [".parquet", *(suffix for suffix, reader in READERS.items() if reader == "delimited")]


def read_history(path: Path, clock: Clock) -> pd.DataFrame:
    """Sorted by time. Whatever is not a finite number, such as `Bad`, is NaN."""
    with opening():
        cells, decimal = _cells(path)
    name, stamps = _time_column(cells)
    times = to_utc(stamps, clock)
    values = cells.drop(columns=name).apply(text.numbers, decimal=decimal).astype("float64")
    if values.columns.empty or times.isna().all():
        raise DataError("it needs a column of times and at least one of readings")

    # Below the last time lies a footer at most. Above it, a row of readings needs its time.
    lost = times.isna() & values.notna().any(axis=1) & times[::-1].notna().cummax()[::-1]
    if lost.any():
        raise DataError(f'data row {lost.argmax() + 1} has no valid time: "{stamps[lost].iloc[0]}"')
    if times.nunique() < 0.6 * times.count():
        raise DataError("most of its times repeat; it needs one row per time and a column per tag")
    values = values.loc[:, [not _is_counter(tag, values[tag]) for tag in values.columns]]
    return values.where(np.isfinite(values)).groupby(times.rename("time")).last()


def _cells(path: Path) -> tuple[pd.DataFrame, str]:
    if path.suffix.lower() not in SUFFIXES:
        raise DataError(f"its format is not one of {listing(SUFFIXES)}")
    if path.suffix.lower() == ".parquet":
        try:
            with path.open("rb") as source:
                table = pd.read_parquet(source)
        except pa.ArrowException as error:
            raise DataError(f"it is cut short or is no Parquet file ({error})") from error
        return table.reset_index(drop=not isinstance(table.index, pd.DatetimeIndex)).rename(
            columns=str
        ), "."
    layout = text.find_layout(path)
    if not layout.headers:
        raise DataError("it has no header row that names the tags")
    cells = text.read_cells(path, layout).reset_index(drop=True)
    return cells.set_axis(text.column_names(layout), axis=1), layout.decimal


def _time_column(cells: pd.DataFrame) -> tuple[list[str], pd.Series]:
    """The first column of dates, joined with a column of times of day if one follows."""

    def mostly(name: str, form: str) -> bool:
        return bool(
            cells[name].dropna().head(50).astype("str").str.strip().str.fullmatch(form).mean() > 0.5
        )

    for name, following in zip(cells.columns, [*cells.columns[1:], None], strict=True):
        if pd.api.types.is_datetime64_any_dtype(cells[name]):
            return [name], cells[name]
        if mostly(name, text.DATE):
            if following and mostly(following, TIME_OF_DAY):
                return [name, following], cells[name].str.strip() + " " + cells[
                    following
                ].str.strip()
            return [name], cells[name]
    raise DataError("no column holds dates and times, such as 2026-01-31 13:05")


def _is_counter(name: str, values: pd.Series) -> bool:
    """Spreadsheets and loggers number their rows. A column with no heading is named by place."""
    return (name.lower() in COUNTERS or name == "1") and bool(
        (values.diff().dropna() == 1).mean() > 0.9
    )
