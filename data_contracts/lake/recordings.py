"""A monitor's recordings in the lake: a catalogue of all that were ingested, and their samples."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from data_contracts import tables
from data_contracts.lake import screening, spelling
from data_contracts.lake.forgetting import Forgotten, Selection
from data_contracts.lake.intake import Intake
from data_contracts.lake.stored import Partitioned, releasing
from data_contracts.lake.waveforms import StoredSamples, Waveforms
from data_contracts.readers.recording.reading import Defaults, Rule
from data_contracts.sources.arrivals import Ingested
from data_contracts.sources.manifest import Entry

TO_READ = ["recording", "signal", "length", "rate_hz", "rpm", "speeds", "unit", "machine", "time"]


class RecordingStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, Partitioned(folder, tables.CATALOGUE)
        self._waveforms = Waveforms(folder / "recordings")

    def catalogue(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """In the order of their ingestion."""
        return self.table.read(columns)

    def find(self, **wanted: Collection[str]) -> pd.DataFrame:
        """What it takes to read some waveforms, by `recording` or by `signal`."""
        return self.table.where(TO_READ, None, **wanted).drop_duplicates("signal")

    def has(self, signal: str) -> bool:
        return self._waveforms.samples(signal, 0).path.exists()

    def samples(self, signal: str, length: int) -> StoredSamples:
        return self._waveforms.samples(signal, length)

    def ingest(
        self,
        root: Path,
        entries: Sequence[Entry],
        defaults: Defaults,
        rules: Mapping[str, Rule],
        too_short: screening.TooShort,
        declared: spelling.Declared | None = None,
        timezone: str = "UTC",
    ) -> Ingested:
        """Adds what is new, and follows what `entries` now say of the rest. Removes no samples."""
        before = self.catalogue()
        intake = Intake(before, self._waveforms, Forgotten(self.folder), defaults, rules)
        catalogue, look = intake.take(root, entries)
        spelling.unify(catalogue, before, declared or {})
        screening.screen(catalogue, too_short, timezone)
        self._store(catalogue, before)
        return Ingested(catalogue, intake.read, look)

    def selected(self, selection: Selection, unnamed: str) -> pd.DataFrame:
        """`unnamed` is what a recording without a machine is taken to be of."""
        rows = self.catalogue()
        wanted = selection.names(rows.file) & recorded_or_saved(rows).between(*selection.period)
        if selection.machine:
            wanted &= rows.machine.fillna(unnamed).str.casefold() == selection.machine.casefold()
        content = rows.file + " " + rows.content_hash  # a file goes with all its channels
        return rows[tables.among(content, content[wanted].dropna())]

    def forget(self, rows: pd.DataFrame) -> None:
        Forgotten(self.folder).add_contents(tables.records(rows))
        before = self.catalogue()
        self._store(before[~tables.among(before.recording, rows.recording)], before)

    def expire(self, before: pd.Timestamp, spared: Collection[str]) -> int:
        """Removes the samples of older recordings that have no label. Returns how many went.

        `spared` are signals.
        """
        rows = self.catalogue()
        old = rows.kept & (recorded_or_saved(rows) < before) & rows.label.isna()
        old &= ~tables.among(rows.signal, spared)
        self._store(rows.assign(kept=rows.kept & ~old), rows)
        return int(old.sum())

    def _store(self, catalogue: pd.DataFrame, before: pd.DataFrame) -> None:
        old, new = (rows.signal[rows.kept].tolist() for rows in (before, catalogue))
        with releasing(self._waveforms.folder, old, new):
            self.table.update(catalogue, before)


def recorded_or_saved(catalogue: pd.DataFrame) -> pd.Series:
    """An undated recording counts as made when its file was last changed."""
    return catalogue.time.fillna(catalogue.saved_at)
