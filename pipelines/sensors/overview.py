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
LINES = ("measured", "estimate", "residual")
SUMMED = list(tables.OVERVIEW.columns)[3:]


def rows_per_bucket(rows: int) -> int:
    return 1 << (max(rows - 1, 0) // MOST_BUCKETS).bit_length()


def thinned(estimates: pd.DataFrame, length: int) -> pd.DataFrame:
    """`estimates` has every tag at every time, in one order. So has the result."""
    measured, estimate, low, high = estimates[READ[2:]].to_numpy().T
    times, rows = _plain(estimates.time), dict[str, np.ndarray]()
    for name, values in zip(LINES, (measured, estimate, measured - estimate), strict=True):
        for end in ("min", "max"):
            rows |= {f"{name}_{end}": values, f"{name}_{end}_at": times}
    rows |= {"interval_min": low, "interval_max": high, "margin_max": high - estimate}
    rows |= {"count": np.isfinite(measured).astype(np.int64)}
    return _merged(estimates[["time", "tag"]], rows, length)


def _plain(column: pd.Series) -> np.ndarray:
    return np.asarray(column.dt.tz_convert(None) if column.dtype.kind == "M" else column)


def _merged(keys: pd.DataFrame, columns: dict[str, np.ndarray], length: int) -> pd.DataFrame:
    """Each extreme keeps the time at which it was."""
    width = int(keys.time.searchsorted(keys.time.iloc[0], "right"))
    starts = np.arange(0, len(keys) // width, length)
    firsts = (starts[:, None] * width + np.arange(width)).ravel()
    found = {"count": np.add.reduceat(columns["count"].reshape(-1, width), starts).ravel()}
    for name in (name for name in columns if name.endswith(("_min", "_max"))):
        signed = np.full((len(starts), length, width), np.inf)
        np.fmin(
            columns[name] * (1 if name.endswith("_min") else -1),
            np.inf,
            signed.ravel()[: len(keys)],
        )
        rows = firsts + width * signed.argmin(axis=1).ravel()
        found[name] = columns[name][rows]
        if (at := f"{name}_at") in columns:
            found[at] = pd.DatetimeIndex(columns[at][rows], tz="UTC")
    return pd.DataFrame({name: keys[name].array[firsts] for name in keys} | found)


def updated(folder: Path, judged: Judged, rows: int) -> pd.DataFrame:
    """Reads only the segments that have been judged since. `rows` is about how many all have.

    The table is in order of tag, so that one tag's rows can be read alone.
    """
    stored = Single(folder, tables.OVERVIEW)
    (before, remark), length = stored.read_with_remark(), rows_per_bucket(rows)
    factor = length // remark.get("length", length) * (list(before)[3:] == SUMMED)
    known = before.groupby("segment", observed=True).indices if factor else {}
    if factor == 1 and set(known) == set(judged.with_rows.key):
        return before
    parts = []
    for number, key in enumerate(judged.with_rows.key):
        if key not in known:
            part = thinned(judged.read(judged.with_rows.iloc[[number]], READ), length)
        elif len(part := before.iloc[known[key]]) and factor > 1:
            part = part.sort_values("time", kind="stable")
            part = _merged(part[["time", "tag"]], {n: _plain(part[n]) for n in SUMMED}, factor)
        parts.append(part.assign(segment=key))
    table = tables.OVERVIEW.of(pd.concat(parts, ignore_index=True) if parts else ())
    table["tag"] = table.tag.cat.reorder_categories(sorted(table.tag.cat.categories))
    table = table.sort_values("tag", kind="stable", ignore_index=True)
    stored.write(table, {"length": length})
    return table
