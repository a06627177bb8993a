"""What a listener has heard, on its way to a spool.

The listener only adds files and a run only removes them, so neither waits for the other.
"""

import datetime as dt
import time
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import parquet, storage
from data_contracts.sources.spool import Spool

FIRST = pa.field("first", pa.bool_())
"""Flags the value that a tag had when the connection was made."""
TICK = dt.timedelta(microseconds=1)
AT_ONCE = 500  # files


@dataclass(frozen=True)
class Heard:
    folder: Path

    def files(self) -> list[Path]:
        return Spool(self.folder).files()

    def add(self, rows: pa.Table) -> None:
        parquet.write_arrow(rows, self.folder / f"{time.time_ns():020d}.parquet")

    def move_to(self, spool: Spool) -> None:
        """The mark names the files that the spool took last, in case a kill has left them."""
        storage.remove(self.folder, spool.mark().get("taken", ()))
        for files in batched(self.files(), AT_ONCE, strict=False):
            last, parts = spool.last(), [parquet.read_arrow(file) for file in files]
            newest, frames = pd.NaT if last is None else last["time"].to_pandas().max(), []
            for part in parts:
                frames.append(_resumed(part.to_pandas(), newest))
                newest = pd.Series([newest, frames[-1].time.max()]).max()
            rows, names = pd.concat(frames).dropna(subset="time"), [file.name for file in files]
            if len(rows):
                schema = parts[0].drop_columns(FIRST.name).schema.remove_metadata()
                columns = [pa.array(rows[f.name], f.type, from_pandas=False) for f in schema]
                spool.add(pa.table(columns, schema=schema).sort_by("time"), {"taken": names})
            storage.remove(self.folder, names)


def _resumed(rows: pd.DataFrame, newest: pd.Timestamp) -> pd.DataFrame:
    """No value stands through a time in which nobody listened, which began after `newest`.

    A first value bears the time of its last change. It stands from the latest of those times.
    """
    first, later = rows[rows[FIRST.name]], rows[~rows[FIRST.name]]
    good = first[first.quality == "Good"]
    parts = [good.assign(time=good.time.max()), later]
    if pd.notna(newest):
        lost = first.assign(time=newest + TICK, value=np.nan, quality="Bad")
        parts = [lost, good.assign(time=max(newest + 2 * TICK, good.time.max())), later]
    return pd.concat(parts)
