"""The history that a monitor's exports make up. Only the periods that they change are merged."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from data_contracts import parquet, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.exports import ExportStore, at_us, in_us
from data_contracts.lake.planning import Layouts, span_of
from data_contracts.lake.stored import (
    EMPTY,
    Single,
    partition_name,
    partitions_in,
    remove_partitions,
)
from data_contracts.readers.historian import merging, pieces

SAMPLE_BLOCKS = 48
LEAST_BLOCK_ROWS = 360


class History:
    """A partition per period, with `time` and a column per tag. A time with no reading has no row.

    The table `periods` lists them, and its remark says from what they were merged. An object
    shows the history as it was when first asked.
    """

    def __init__(self, folder: Path) -> None:
        self.path, self.exports = folder / "history.parquet", ExportStore(folder)
        self._index = Single(folder, tables.PERIODS)

    @cached_property
    def _stored(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        return self._index.read_with_remark()

    @property
    def periods(self) -> pd.DataFrame:
        return self._stored[0]

    @property
    def tags(self) -> list[str]:
        return list(self._stored[1].get("plan", {}).get("tags", []))

    @property
    def step(self) -> pd.Timedelta:
        return pd.Timedelta(microseconds=self._stored[1].get("plan", {}).get("step", 0))

    def period(self, start: pd.Timestamp, tags: Sequence[str] | None = None) -> pd.DataFrame:
        """Indexed by UTC time."""
        columns = None if tags is None else ["time", *tags]
        stored = parquet.read_arrow(self.path / f"{partition_name(start)}.parquet", columns)
        values = np.empty((stored.num_columns - 1, len(stored)))
        for row, column in zip(values, stored.columns[1:], strict=True):
            row[:] = column.to_numpy()
        index = pd.DatetimeIndex(stored["time"].to_pandas(), name="time")
        return pd.DataFrame(values.T, index, stored.column_names[1:], copy=False)

    def between(
        self,
        first: pd.Timestamp = tables.EARLIEST,
        last: pd.Timestamp = tables.LATEST,
        most_values: int | None = None,
    ) -> pd.DataFrame:
        """If they hold more than `most_values`, evenly spaced blocks of the rows, to the last."""
        periods = self.within(first, last)
        counts = [
            len(self.period(p.start, [])[first:last])
            if p.first < first or p.last > last
            else p.rows
            for p in periods.itertuples()
        ]
        wanted = _blocks(sum(counts), (most_values or 2**62) // max(len(self.tags), 1))
        parts = [
            self.period(start)[first:last][own]
            for start, own in zip(periods.start, np.split(wanted, np.cumsum(counts)), strict=False)
            if own.any()
        ]
        none = pd.DatetimeIndex([], dtype=tables.TIME, name="time")
        return pd.concat(parts) if parts else pd.DataFrame([], none, self.tags, "float64")

    def before(self, time: pd.Timestamp, rows: int) -> pd.DataFrame:
        earlier = self.periods[self.periods["first"] < time].tail(2)
        first = earlier["first"].min() if len(earlier) else time
        return self.between(first, time - pd.Timedelta(microseconds=1)).tail(rows)

    def digest_until(self, last: pd.Timestamp) -> str:
        """Changes when, and only when, the readings up to that time do."""
        return fingerprint(
            [
                period.digest
                if period.last <= last
                else digest_of(self.period(period.start)[:last])
                for period in self.within(tables.EARLIEST, last).itertuples()
            ]
        )

    def within(self, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        return self.periods[(self.periods["last"] >= first) & (self.periods["first"] <= last)]

    def update(self, interval: str | None, markers: bool = True) -> None:
        """What is to be merged is noted first, so that a kill leaves it still to be merged."""
        (periods, done), used = self._stored, self.exports.ranked()
        del self._stored
        if used.empty:
            self._keep(tables.PERIODS.of(), {}, bool(done) or not partitions_in(self.path))
            return
        layouts = Layouts(used, markers)
        plan = layouts.plan(interval, done.get("plan"))
        span, merged = span_of(plan.step), layouts.extents()
        remark = {"plan": asdict(plan), "merged": merged, "due": []}
        if done == remark:
            return
        if done.get("plan") == remark["plan"]:
            changed = merged.keys() ^ done["merged"].keys()
            extents = [*done["due"], *((merged | done["merged"])[name] for name in changed)]
        else:
            periods, extents = periods[:0], [list(pieces.ALWAYS)]
        self._index.write(self._stored[0], remark | {"due": extents})
        del self._stored
        for first, stop in _ranges(extents, plan, span):
            # Only a period with rows has a record of the values that stand at its start.
            starts = periods.start.astype("int64")
            start = periods[starts <= first].tail(int(bool(plan.held)))
            first = min([first, *map(in_us, start.start)])
            standing = json.loads(start.standing.iloc[0]) if len(start) else {}
            near = layouts.near(first - plan.margin, stop + plan.margin)
            found = merging.periods(
                [
                    replace(self.exports.open(row), holds=holds).without(blanks)
                    for row, holds, blanks in near
                ],
                plan,
                span,
                (first, stop),
                {tag: merging.Held(*held) for tag, held in standing.items()},
                _checked,
            )
            written = (self._written(*each) for each in pieces.ahead(_partitions(found)))
            rows = tables.PERIODS.of(written)
            periods = pd.concat([periods[(starts < first) | (starts >= stop)], rows])
            periods = periods.sort_values("start", ignore_index=True)
        self._keep(periods, remark, True)

    def _written(self, table: pa.Table, period: dict[str, Any]) -> dict[str, Any]:
        parquet.write_arrow(table, self.path / f"{partition_name(period['start'])}.parquet")
        return period

    def _keep(self, periods: pd.DataFrame, remark: dict[str, Any], changed: bool) -> None:
        if not changed:
            return
        names = set(map(partition_name, periods.start)) or {EMPTY}
        if periods.empty:
            table = pa.table({"time": pa.array([], pieces.UTC)})
            parquet.write_arrow(table, self.path / f"{EMPTY}.parquet")
        remove_partitions(self.path, set(partitions_in(self.path)) - names)
        self._index.write(periods, remark)


def _checked(readings: pd.DataFrame) -> None:
    from data_contracts.validation import HISTORY  # pandera is slow to import

    HISTORY.validate(readings, inplace=True)


def _partitions(found: Iterator[Any]) -> Iterator[tuple[pa.Table, dict[str, Any]]]:
    """Each partition that has readings, with its row of `periods`."""
    for start, frame, standing in found:
        if (empty := np.isnan(frame.to_numpy()).all(axis=1)).all():
            continue
        frame = frame[~empty] if empty.any() else frame
        values = frame.to_numpy().T.ravel()
        present = np.packbits(~np.isnan(values), bitorder="little")  # `from_pandas` is far slower
        cells = pa.Array.from_buffers(
            pa.float64(), len(values), [*map(pa.py_buffer, (present, values))]
        )
        columns = [cells.slice(first, len(frame)) for first in range(0, len(cells), len(frame))]
        period = {
            "start": at_us(start),
            "rows": len(frame),
            "first": frame.index[0],
            "last": frame.index[-1],
            "digest": digest_of(frame),
            "standing": json.dumps(standing, sort_keys=True),
        }
        yield pa.table([pa.array(frame.index), *columns], ["time", *frame.columns.tolist()]), period


def digest_of(readings: pd.DataFrame) -> str:
    """Tags without readings do not count, and nor does the tags' order."""
    digest = xxhash.xxh3_128(readings.index.asi8.tobytes())
    missing = np.isnan(values := readings.to_numpy().T)
    filled = np.where(missing, np.inf, values) if missing.any() else values
    tags = readings.columns.tolist()
    places = sorted(np.flatnonzero(~missing.all(axis=1)).tolist(), key=tags.__getitem__)
    digest.update(json.dumps([tags[place] for place in places]).encode())
    digest.update(np.ascontiguousarray(filled[places]).data)
    return digest.hexdigest()[:20]


def _ranges(extents: list[list[int]], plan: merging.Plan, span: int) -> list[list[int]]:
    """The runs of whole periods that readings within these extents can bear on."""
    ranges: list[list[int]] = []
    for start, end in sorted(extents):
        first = (start - plan.margin * bool(plan.held) - plan.step + 1) // span * span
        # A held value stands for as long as no other comes.
        stop = ((pieces.ALWAYS[1] if plan.held else end + plan.slack) // span + 1) * span
        if ranges and first <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], stop)
        else:
            ranges.append([first, stop])
    return ranges


def _blocks(rows: int, most: int) -> np.ndarray:
    """Flags the rows of a sample."""
    if rows <= most:
        return np.ones(rows, bool)
    length = max(min(most, LEAST_BLOCK_ROWS), most // SAMPLE_BLOCKS)
    flags = np.zeros(rows, bool)
    for start in np.linspace(rows - length, 0, most // length).astype(int):
        flags[start : start + length] = True
    return flags
