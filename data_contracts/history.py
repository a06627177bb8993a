"""Ingests a historian's exports into the lake, and merges them into one history."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import lake, sources
from data_contracts.errors import DataError
from data_contracts.readers.historian import read_history
from data_contracts.readers.times import Clock

READER_VERSION = 1  # raise it when the reader changes, to have files read again
MOST_VALUES = 100_000_000  # rows times tags: 500 tags at 10 minutes for nearly four years
_READ = ("rows", "tags", "start", "end")


@dataclass(frozen=True)
class HistoryStore:
    """One monitor's exports in the lake, and the history that they make up."""

    folder: Path

    @property
    def catalogue_path(self) -> Path:
        return self.folder / "exports.parquet"

    @property
    def history_path(self) -> Path:
        return self.folder / "history.parquet"

    def _path_of(self, reading: str) -> Path:
        return self.folder / "exports" / f"{reading}.parquet"

    def catalogue(self) -> pd.DataFrame:
        return lake.read_table(self.catalogue_path)

    def history(self) -> pd.DataFrame:
        """Indexed by UTC time, on one interval. Times with no reading at all have no row."""
        return lake.read_table(self.history_path).set_index("time")

    def ingest(
        self, root: Path, paths: Sequence[Path], clock: Clock, interval: pd.Timedelta | None
    ) -> tuple[pd.DataFrame, int]:
        """The new catalogue, and how many files had to be read for it."""
        from data_contracts.schemas import EXPORTS, history_schema  # pandera is slow to import

        before = (
            lake.read_table(self.catalogue_path).to_dict("records")
            if self.catalogue_path.exists()
            else []
        )
        hashes = {row["stamp"]: row["content_hash"] for row in before}
        stored = {row["reading"]: row for row in before if pd.isna(row["reason"])}
        rows, read = [], 0
        for path in paths:
            row: dict[str, Any] = {"file": sources.name_in(root, path), "rows": 0, "tags": 0}
            try:
                row["stamp"], row["content_hash"] = sources.identify(path, hashes)
                key = row["reading"] = lake.fingerprint(
                    READER_VERSION, row["content_hash"], astuple(clock)
                )
                if key in stored and self._path_of(key).exists():
                    row |= {name: stored[key][name] for name in _READ}
                else:
                    table = read_history(path, clock)
                    lake.write_table(
                        history_schema(table.columns).validate(table).reset_index(),
                        self._path_of(key),
                    )
                    row |= dict(
                        zip(_READ, (*table.shape, table.index[0], table.index[-1]), strict=True)
                    )
                    read += 1
            except DataError as error:
                row["reason"] = str(error)
            rows.append(row)
        catalogue = EXPORTS.validate(pd.DataFrame(rows, columns=list(EXPORTS.columns)))

        used = catalogue[catalogue.reason.isna()].sort_values(["end", "file"])
        exports = [lake.read_table(self._path_of(key)).set_index("time") for key in used.reading]
        history = _regular(exports, interval)
        lake.write_table(
            history_schema(history.columns).validate(history).reset_index(), self.history_path
        )
        lake.write_table(catalogue, self.catalogue_path)
        return catalogue, read


def interval_of(times: pd.DatetimeIndex) -> pd.Timedelta:
    """The usual step, as a whole number of seconds if it is about one."""
    step = pd.Series(times).diff().median()
    if pd.isna(step):
        return pd.Timedelta(seconds=1)
    round_steps = (step.round(unit) for unit in ("min", "s", "ms"))
    return next((rounded for rounded in round_steps if abs(rounded - step) < 0.02 * step), step)


def _regular(exports: Sequence[pd.DataFrame], interval: pd.Timedelta | None) -> pd.DataFrame:
    """Where exports overlap, the later one's value wins. Readings in one interval are averaged."""
    if not exports:
        return pd.DataFrame(index=pd.DatetimeIndex([], dtype="datetime64[us, UTC]", name="time"))
    tags = len({tag for export in exports for tag in export.columns})
    if (values := tags * sum(map(len, exports))) > MOST_VALUES:
        raise DataError(
            f"The exports hold {values:,} values, and the limit is {MOST_VALUES:,}. Export at a "
            "longer interval, or share the tags among several monitors."
        )
    merged = pd.concat(exports)
    if not (merged.index.is_monotonic_increasing and merged.index.is_unique):
        merged = merged.groupby(level="time").last()
    usual = interval_of(merged.index)
    step = interval or usual
    # The grid keeps the phase that most readings have, such as five past the hour.
    own = min(step, usual)
    phase = pd.Series(merged.index - merged.index.floor(own)).mode()[0]
    # Half a reading's step of slack: a late clock snaps, and a longer interval takes what follows.
    slots = ((merged.index - phase + own / 2).floor(step) + phase).as_unit("us").rename("time")
    if not np.array_equal(slots.asi8, merged.index.asi8):
        merged = merged.groupby(slots).mean()
    return merged.dropna(how="all")
