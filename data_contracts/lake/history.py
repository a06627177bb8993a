"""Ingests a historian's exports into the lake, and merges them into one history."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import fingerprints, limits, parquet
from data_contracts.errors import DataError
from data_contracts.lake.ingestion import Ledger, Row, Source
from data_contracts.readers.historian import merging, pieces
from data_contracts.readers.historian.cadence import Export, interval_of
from data_contracts.readers.historian.files import store_export
from data_contracts.readers.text.times import Clock

__all__ = ["HistoryStore", "interval_of"]

_UNREAD = dict.fromkeys(("start", "end", "export", "facts")) | {"rows": 0, "tags": 0}
_TOO_MUCH = "Set a longer `interval`, or share the tags among several monitors."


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

    @property
    def _ledger(self) -> Ledger:
        return Ledger(self.catalogue_path, self.folder / "exports", "export")

    def catalogue(self) -> pd.DataFrame:
        return parquet.read_table(self.catalogue_path)

    def history(self) -> pd.DataFrame:
        """Indexed by UTC time, on one interval. Times with no reading at all have no row."""
        rows, columns = parquet.shape_of(self.history_path)
        if (values := rows * (columns - 1)) > limits.MOST_HISTORY_VALUES:
            raise DataError(
                f"The history holds {values:,} values, and a model takes up to "
                f"{limits.MOST_HISTORY_VALUES:,}. {_TOO_MUCH}"
            )
        return parquet.read_table(self.history_path).set_index("time")

    def periods(self, tags: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The history a period at a time, for when it may not fit in the memory."""
        for part in parquet.parts_of(self.history_path):
            yield part(None if tags is None else ["time", *tags]).to_pandas().set_index("time")

    def origins(self, times: pd.DatetimeIndex, tags: Sequence[str]) -> pd.Categorical:
        """For each time, and within it each tag: the latest export that covers it, if any."""
        used = self.catalogue().query("reason.isna()").sort_values(["end", "file"])
        codes, slack = np.full((len(times), len(tags)), -1, np.int32), interval_of(times)
        # A reading is snapped to the interval, so it can lie just outside its export's span.
        for reach in (slack, 0 * slack):
            for code, export in enumerate(used.itertuples()):
                rows = times.slice_indexer(export.start - reach, export.end + reach)
                codes[rows, np.isin(tags, json.loads(export.facts)["tags"])] = code
        return pd.Categorical.from_codes(codes.ravel(), used.file)

    def summary(self) -> tuple[int, pd.DataFrame]:
        """The history's length, and by tag its share of missing values, its mean and its sd."""
        tags = parquet.remark_of(self.history_path)["tags"]
        table = pd.DataFrame(tags, columns=["tag", "missing", "mean", "sd"])
        return parquet.shape_of(self.history_path)[0], table

    def ingest(self, root: Path, paths: Sequence[Path], clock: Clock) -> tuple[pd.DataFrame, int]:
        """The new catalogue, and how many files had to be read for it."""
        from data_contracts.tables import EXPORTS

        settings = repr(replace(clock, interval=None))
        listed = (
            Source(path, {}, f"{path.name} {settings}", partial(self._store, clock))
            for path in paths
        )
        catalogue, read = self._ledger.update(root, listed, EXPORTS, _UNREAD, {})
        used = catalogue[catalogue.reason.isna()].sort_values(["end", "file"])
        key = fingerprints.fingerprint(list(used.export), clock.interval)
        if (parquet.remark_of(self.history_path) or {}).get("key") != key:
            exports = [
                Export(parquet.parts_of(self._ledger.path_of(name)), **json.loads(facts))
                for name, facts in zip(used.export, used.facts, strict=True)
            ]
            self._merge(exports, clock.interval, key)
        return catalogue, read

    def _store(self, clock: Clock, path: Path, key: str) -> Row:
        export = store_export(path, clock, self._ledger.path_of(key))
        start, end = (pd.Timestamp(t, unit="us", tz="UTC") for t in (export.start, export.end))
        shape = {"rows": export.rows, "tags": len(export.tags), "start": start, "end": end}
        return shape | {"export": key, "facts": json.dumps(export.facts())}

    def _merge(self, exports: list[Export], interval: str | None, key: str) -> None:
        from data_contracts.tables import HISTORY

        tally = _Tally()

        def validated() -> Iterator[pa.Table]:
            for frame in pieces.ahead(merging.merge(exports, interval)) if exports else ():
                missing = np.isnan(frame.to_numpy())
                tally.add(frame, missing)
                if tally.rows * frame.shape[1] > limits.MOST_VALUES:
                    raise DataError(
                        f"The history exceeds {limits.MOST_VALUES:,} values. {_TOO_MUCH}"
                    )
                values = HISTORY.validate(frame, inplace=True).to_numpy()
                columns = [
                    pa.array(column, mask=mask if mask.any() else None)
                    for column, mask in zip(values.T, missing.T, strict=True)
                ]
                table = pa.table([pa.array(frame.index), *columns], ["time", *frame.columns])
                empty = missing.all(axis=1)
                yield table.filter(~empty) if empty.any() else table
            if not exports:
                yield pa.table({"time": pa.array([], pieces.UTC)})

        parquet.write_parts(
            validated(), self.history_path, remark=lambda: {"key": key, "tags": tally.by_tag()}
        )


class _Tally:
    """Each tag's count, mean and sum of squared deviations, period after period."""

    def __init__(self) -> None:
        self.rows = 0
        self._moments: dict[str, tuple[int, float, float]] = {}

    def add(self, frame: pd.DataFrame, missing: np.ndarray) -> None:
        self.rows += int((~missing.all(axis=1)).sum())
        for tag, column, mask in zip(frame.columns, frame.to_numpy().T, missing.T, strict=True):
            before, mean, squares = self._moments.setdefault(tag, (0, 0.0, 0.0))
            if len(values := column[~mask] if mask.any() else column):
                count, own = before + len(values), float(values.mean())
                centred = values - own
                # Not `@`: BLAS's threads would spin on the cores that read and write.
                squares += float(np.einsum("i,i", centred, centred))
                squares += (own - mean) ** 2 * before * len(values) / count
                self._moments[tag] = count, mean + (own - mean) * len(values) / count, squares

    def by_tag(self) -> list[tuple[str, float, float, float]]:
        return [
            (
                tag,
                1 - count / max(self.rows, 1),
                mean if count else np.nan,
                (squares / (count - 1)) ** 0.5 if count > 1 else np.nan,
            )
            for tag, (count, mean, squares) in self._moments.items()
        ]
