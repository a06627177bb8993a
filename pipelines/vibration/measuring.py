"""Takes each recording's indicators once, and keeps them for good."""

from collections.abc import Collection
from functools import cached_property
from itertools import batched

import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.keyed import PARTITION_ROWS, Keyed
from data_contracts.lake.recordings import RecordingStore
from ml_core.vibration.condition import indicators
from ml_core.vibration.condition.indicators import Indicators, indicators_of
from ml_core.vibration.condition_model import Plant
from pipelines.runtime.threads import in_threads
from pipelines.site.monitor import Monitor
from pipelines.vibration import data


class Measurements:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.table = monitor, Keyed(monitor.folder, tables.INDICATORS)

    def read(self, recordings: Collection[str] | None = None) -> dict[str, Indicators]:
        return {r: Indicators.from_json(text) for r, text in self.table.values(recordings).items()}

    @cached_property
    def _store(self) -> RecordingStore:
        return RecordingStore(self.monitor.folder)

    def update(self, catalogue: pd.DataFrame, plant: Plant) -> pd.Series:
        """Returns, by recording, the key of its indicators.

        A corrected fact or geometry has them taken again, where the waveform is still kept.
        """
        rows = catalogue[catalogue.signal.notna() & ~catalogue.replaced]
        self.table.keep_only(rows.recording)
        machines = rows.machine.fillna(plant.only_machine).str.casefold()
        geometries = {
            name: fingerprint(t.shaft_orders, t.defects, t.meshes, _shafts(t.points))
            for name, t in plant.trains.items()
        }
        facts = rows[["signal", "rate_hz", "rpm", "speeds", "load", "point", "unit"]].assign(
            geometry=machines.map(geometries).astype("str"),
            shared=fingerprint(indicators.VERSION, plant.unit),
        )
        rows = rows.assign(key=data.hashes_of(facts))
        stored = self.table.index().key.reindex(rows.recording).to_numpy()
        due = tables.records(rows[(rows.key != stored) & rows.kept])

        def measured(row: data.Row) -> tuple[str, tuple[str, str]]:
            recording = plant.completed(data.recording_of(self._store, row))
            seen = indicators_of(recording, plant.train(recording.machine))
            return row["recording"], (row["key"], seen.to_json())

        for taken in batched(in_threads(measured, due), PARTITION_ROWS, strict=False):
            self.table.put(dict(taken))
        return self.table.index().key


def _shafts(points: dict) -> dict[str, float]:
    return {name: point.shaft_order for name, point in points.items() if point.shaft_order != 1}
