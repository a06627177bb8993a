"""The estimates in brief, for the charts: each tag's extremes in some hundreds of buckets.

Buckets double in length as the history grows, so a page costs the same after a year as after a day.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Single
from pipelines.sensors.segments import Judged

MOST_BUCKETS = 600
READ = ["time", "tag", "measured", "estimate", "low", "high"]
EXTREMES = [name for name in tables.OVERVIEW.columns if name.endswith(("_min", "_max"))]


def rows_per_bucket(rows: int) -> int:
    return 1 << (max(rows - 1, 0) // MOST_BUCKETS).bit_length()


def thinned(estimates: pd.DataFrame, length: int) -> pd.DataFrame:
    """`estimates` has every tag at every time, in one order. So has the result."""
    measured, estimate, low, high = estimates[READ[2:]].to_numpy().T
    shown = {"measured": measured, "estimate": estimate, "residual": measured - estimate}
    rows = {f"{name}_{end}": values for name, values in shown.items() for end in ("min", "max")}
    rows |= {"interval_min": low, "interval_max": high, "margin_max": high - estimate}
    rows |= {"count": np.isfinite(measured).astype(np.int64)}
    return _merged(estimates[["time", "tag"]], rows, length)


def _merged(keys: pd.DataFrame, columns: dict[str, np.ndarray], length: int) -> pd.DataFrame:
    width = int(keys.time.searchsorted(keys.time.iloc[0], "right"))
    starts = np.arange(0, len(keys) // width, length)
    joins = {"min": np.fmin, "max": np.fmax, "unt": np.add}
    values = {
        name: joins[name[-3:]].reduceat(column.reshape(-1, width), starts).ravel()
        for name, column in columns.items()
    }
    return keys.iloc[(starts[:, None] * width + np.arange(width)).ravel()].assign(**values)


def updated(folder: Path, judged: Judged, rows: int) -> pd.DataFrame:
    """Reads only the segments that have been judged since. `rows` is about how many all have."""
    stored = Single(folder, tables.OVERVIEW)
    (before, remark), length = stored.read_with_remark(), rows_per_bucket(rows)
    factor = length // remark.get("length", length)
    known = before.groupby("segment", observed=True).indices if factor else {}
    if factor == 1 and set(known) == set(judged.with_rows.key):
        return before
    parts = []
    for number, key in enumerate(judged.with_rows.key):
        if key not in known:
            part = thinned(judged.read(judged.with_rows.iloc[[number]], READ), length)
        elif len(part := before.iloc[known[key]]) and factor > 1:
            columns = {name: part[name].to_numpy() for name in (*EXTREMES, "count")}
            part = _merged(part[["time", "tag"]], columns, factor)
        parts.append(part.assign(segment=key))
    table = tables.OVERVIEW.of(pd.concat(parts, ignore_index=True) if parts else ())
    stored.write(table, {"length": length})
    return table
