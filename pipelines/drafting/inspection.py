"""What one file holds, and what was assumed in reading it."""

import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import parquet
from data_contracts.errors import DataError
from data_contracts.readers import TABLES, read_signals, read_tables
from data_contracts.readers.audit import worded
from data_contracts.readers.historian import pieces
from data_contracts.readers.historian.cadence import ON_CHANGE
from data_contracts.readers.historian.files import store_export
from data_contracts.readers.historian.stamps import is_history
from data_contracts.readers.layout import UNSTATED, Layout
from data_contracts.readers.text.times import Clock
from data_contracts.samples import stretches
from ml_core.sensors.tags import type_of
from pipelines.sensors.sources import NO_ROWS, sources_of
from pipelines.site.monitor import Monitor

RECORDING, HISTORY = "recording", "history"
LEFT_OUT = "left out: "
TRIED = pd.Timedelta(days=1)
MOST_TYPED = 4_000_000  # of an export's first values, from which its tags' types are found


@dataclass
class Column:
    """A channel or a tag. `count` is the number of valid values."""

    name: str
    unit: str | None = None
    count: int = 0
    missing: int = 0
    mean: float | None = None
    rate_hz: float | None = None
    varies: bool = False
    type: str | None = None

    def add(self, values: np.ndarray) -> None:
        valid = values[np.isfinite(values)].astype(np.float64)
        self.count, self.missing = self.count + len(valid), self.missing + len(values) - len(valid)
        if len(valid):
            before = self.mean or 0.0
            self.varies |= bool(valid.min() < valid.max())
            self.mean = before + float(((valid - before) / self.count).sum())


@dataclass(frozen=True)
class Inspection:
    file: str
    kind: str
    channels: list[Column]
    notes: list[str]
    rate_hz: float | None = None
    rpm: float | None = None
    start: str | None = None
    end: str | None = None
    rows: int | None = None
    interval_s: float | None = None
    on_change: bool = False
    suspect_markers: list[float] = field(default_factory=list)
    audit: dict[str, Any] | None = None
    layout: dict[str, object] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        return asdict(self)

    def gist(self) -> str:
        if self.kind == HISTORY:
            what = f"{self.rows:,} times, about every {self.interval_s:g} s, "
            what += f"from {self.start} to {self.end}"
        else:
            rates = sorted({f"{c.rate_hz:g} Hz" if c.rate_hz else "no rate" for c in self.channels})
            what = ", ".join([*rates, "no speed" if self.rpm is None else f"{self.rpm:g} rpm"])
        return f"a {self.kind}; {what}"

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(map(vars, self.channels)).drop(columns=["rate_hz", "varies"])
        table = table if self.kind == HISTORY else table.drop(columns="type")
        return table.assign(unit=table.unit.fillna(""), mean=table["mean"].astype(float))

    def remarks(self) -> list[str]:
        return [*self.notes, *(worded(*each) for each in (self.audit or {}).items())]

    def text(self) -> str:
        shown = self.table().to_string(index=False, na_rep="", float_format="{:.6g}".format)
        lines = [*shown.splitlines(), *(f"- {remark}" for remark in self.remarks())]
        return "\n  ".join([f"{self.file}: {self.gist()}", *lines])


def holds_history(path: Path, layout: Layout = UNSTATED) -> bool:
    return path.suffix.lower() in TABLES and any(map(is_history, read_tables(path, layout)))


def inspect(path: Path, clock: Clock) -> Inspection:
    if holds_history(path, clock.layout):
        return _history(path, clock)
    signals, columns = read_signals(path, clock.layout), []
    for name in sorted(signals.channels, key=lambda name: name not in signals.candidates):
        channel = signals.channels[name]
        columns.append(
            Column(name, channel.unit, rate_hz=channel.rate.hz if channel.rate else None)
        )
        for _, values in stretches(channel.samples):
            columns[-1].add(values)
    return Inspection(
        str(path),
        RECORDING,
        columns,
        signals.notes,
        signals.rate_hz,
        signals.rpm,
        audit=signals.audit,
        layout=signals.found,
    )


def of_server(monitor: Monitor) -> Inspection:
    """Its latest readings, which are stored nowhere. Of two servers, OPC UA's."""
    if monitor.settings.kind != "sensors" or not (sources := sources_of(monitor)):
        raise DataError("it has no `sql` or `opcua` to try; name one of its files")
    source = sources[-1]
    rows = source.latest(min(TRIED, 12 * pd.Timedelta(source.own.overlap)))
    faults = [f"{name}: {cause}" for name, cause in source.faults.items()]
    if not len(rows):
        raise DataError("; ".join(faults) or NO_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        parquet.write_arrow(rows, path := Path(folder, "rows.parquet"))
        seen = _history(path, source.clock())
    name = f"{monitor.name} ({source.name}, the latest rows)"
    return replace(seen, file=name, notes=[*seen.notes, *faults])


def _history(path: Path, clock: Clock) -> Inspection:
    """The readings are counted as they were logged, before any is held or averaged."""
    with tempfile.TemporaryDirectory() as folder:
        export = store_export(path, clock, Path(folder, "export.parquet"))
        columns = {tag: Column(tag, export.units.get(tag)) for tag in export.tags}
        samples = dict.fromkeys(columns, np.empty(0))
        for window in pieces.windows(
            export.without(export.markers).parts, 3 if export.is_long else 2 + len(columns)
        ):
            for tag, (_, values) in pieces.series_in(window).items():
                columns[tag].add(values)
                if len(sample := samples[tag]) < MOST_TYPED // len(columns):
                    samples[tag] = np.append(sample, values)
    for tag, values in samples.items():
        columns[tag].type = type_of(pd.Series(values, name=tag))
    for column in () if export.is_long else columns.values():
        column.missing = export.rows - column.count
    standards = set(export.codes.values())
    start, end = (
        pd.Timestamp(t, unit="us", tz="UTC").isoformat() for t in (export.start, export.end)
    )
    return Inspection(
        str(path),
        HISTORY,
        list(columns.values()),
        [*export.notes, *(LEFT_OUT + row for row in export.left_out)],
        start=start,
        end=end,
        rows=export.rows,
        interval_s=export.step / 1e6,
        on_change=ON_CHANGE in export.holds.values(),
        suspect_markers=sorted({marker for own in export.markers.values() for marker in own}),
        audit=export.audit,
        layout=export.found | ({"good_quality": standards.pop()} if len(standards) == 1 else {}),
    )
