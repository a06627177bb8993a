"""Each machine's assessments and indicators in a file of its own, for pages that are quick.

The tables in the lake are in order of arrival, so one machine's rows lie in all their partitions.
These files are only a copy: without them, the next run writes them again.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import parquet, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.stored import partitions_in, remove_partitions
from ml_core.vibration.condition.indicators import Indicators
from pipelines.site.monitor import Monitor
from pipelines.vibration import blame, data, states
from pipelines.vibration.measuring import Measurements

AT_ONCE = 100_000  # recordings whose indicators are held in the memory
COPIED = [
    *("recording", "file", "machine", "point", "channel", "content_hash", "model_version"),
    *("recorded_at", "time", "arrived_at", "running", "grade", "faults", "rise_db"),
    *("state", "since", "order", "amplitude", *tables.DIAGNOSIS),
]
STORED_AS = ["signal", "length", "speeds", "unit"]  # from the catalogue
# Beside those: whose geometry applies, the point that accounts for its symptoms, and its duty.
ADDED = pa.schema(
    dict.fromkeys(("geometry", "strongest_at", "digest", "load"), pa.string())
    | dict.fromkeys(("rate_hz", "rpm", "channels", "calibrated"), pa.float64())
    | {name: tables.CATALOGUE.arrow.field(name).type for name in STORED_AS}
)
FIXED = pa.unify_schemas([pa.schema(map(tables.VERDICTS.arrow.field, COPIED)), ADDED])
DUTY = ["rate_hz", "rpm", "load", "calibrated", "channels"]


def column_of(indicator: str, channel: int) -> str:
    return f"{indicator} {channel}"


class ByMachine:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.folder = monitor, monitor.folder / "machines"

    def indicators(self, name: str) -> list[str]:
        """Those that any of its recordings has."""
        with parquet.opened(self._path(name)) as stored:
            columns = stored.schema_arrow.names[len(FIXED) :]
        return list(dict.fromkeys(column.rpartition(" ")[0] for column in columns))

    def read(
        self, name: str, renewals: pd.DataFrame, indicators: Collection[str] = ()
    ) -> pd.DataFrame:
        """Oldest first, with what `states.in_series` adds, and these indicators of each channel."""
        with parquet.opened(self._path(name), whole=True) as stored:
            columns = stored.schema_arrow.names[len(FIXED) :]
            wanted = [column for column in columns if column.rpartition(" ")[0] in indicators]
            rows = stored.read([*FIXED.names, *wanted]).to_pandas().astype({"running": "boolean"})
        said = renewals[(renewals.deed != "dismiss") & (renewals.subject == name)]
        rows = states.in_series(rows, self.monitor.name, said)
        return rows.sort_values("time", kind="stable", na_position="first")

    def update(self, rows: pd.DataFrame, written: Mapping[str, str]) -> dict[str, str]:
        """Writes those whose key is not the one `written`, and returns every machine's key.

        `rows` are from `states.in_series`.
        """
        measurements = Measurements(self.monitor)
        digests = measurements.table.index().digest.reindex(rows.recording).array
        columns = ["recording", *STORED_AS, *data.OF_LABELS]
        catalogue = RecordingStore(self.monitor.folder).catalogue(columns).set_index("recording")
        geometry = rows.machine.fillna(data.only_machine(catalogue))
        rows = rows.join(catalogue[STORED_AS], "recording").assign(
            digest=digests, geometry=geometry
        )
        shown = ["recording", "key", "condition", "chain", "model_version", "file", "recorded_at"]
        hashes = data.numbers_of(
            rows[[*shown, "machine", "renewed", "digest", "geometry", "signal"]]
        )
        places = {str(name): own for name, own in rows.groupby("name").indices.items()}
        keys = {name: fingerprint(hashes[own].sum()) for name, own in places.items()}
        there = set(partitions_in(self.folder))
        due = [n for n in keys if keys[n] != written.get(n) or self._path(n).stem not in there]
        batches = pd.Series([len(places[name]) for name in due], due).cumsum() // AT_ONCE
        for _, batch in batches.groupby(batches):
            self._write({name: rows.iloc[places[name]] for name in batch.index}, measurements)
        remove_partitions(self.folder, there - {self._path(name).stem for name in keys})
        return keys

    def _write(self, machines: Mapping[str, pd.DataFrame], measurements: Measurements) -> None:
        """Only the indicators that are new are fetched, and those for all machines at once."""
        known = {name: self._still_valid(name, rows) for name, rows in machines.items()}
        new = {
            n: rows.recording[~tables.among(rows.recording, known[n].index)]
            for n, rows in machines.items()
        }
        texts = measurements.table.values(pd.concat(new.values()))
        for name, rows in machines.items():
            found = {r: _flat(Indicators.from_json(texts[r])) for r in new[name] if r in texts}
            values = pd.concat([known[name], pd.DataFrame(list(found.values()), list(found))])
            names = sorted(set(values.dropna(axis=1, how="all")) - set(DUTY))
            values = values.reindex(rows.recording, columns=[*DUTY, *names]).set_axis(rows.index)
            fixed = rows.assign(strongest_at=blame.sources(rows), **values[DUTY])
            table = pa.Table.from_pandas(fixed[FIXED.names].astype({"load": "str"}), FIXED, False)
            numbers = map(pa.array, values[names].to_numpy(np.float64).T)
            parquet.write_arrow(
                pa.table([*table.columns, *numbers], [*FIXED.names, *names]), self._path(name)
            )

    def _still_valid(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """By recording, the stored duty and indicators that have not changed."""
        if not self._path(name).exists():
            return pd.DataFrame()
        stored = parquet.read_table(self._path(name)).set_index("recording")
        same = stored.digest == rows.set_index("recording").digest.reindex(stored.index)
        return stored.loc[same, [*DUTY, *stored.columns[len(FIXED) - 1 :]]]

    def _path(self, name: str) -> Path:
        return self.folder / f"{fingerprint(name)}.parquet"


def _flat(seen: Indicators) -> dict[str, object]:
    duty = seen.rate_hz, seen.rpm, seen.load, float(seen.calibrated), len(seen.channels)
    return dict(zip(DUTY, duty, strict=True)) | {
        column_of(name, number): value
        for number, values in enumerate(seen.channels)
        for name, value in values.items()
    }
