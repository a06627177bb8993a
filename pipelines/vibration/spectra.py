"""The waveforms that the lake keeps, and their spectra."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.recordings import RecordingStore
from ml_core.vibration.condition.indicators import steadied
from ml_core.vibration.evidence import evidence_of
from ml_core.vibration.recording import Recording
from pipelines.errors import SiteError
from pipelines.site.monitor import Monitor
from pipelines.vibration import data

KINDS = ("velocity", "acceleration", "envelope")


@dataclass(frozen=True)
class Kept:
    recording: Recording
    id: str
    time: pd.Timestamp | None


def kept(monitor: Monitor, rows: pd.DataFrame) -> list[Kept]:
    """Of rows from `ByMachine.read` or `RecordingStore.find`, those whose waveform is there."""
    store, unit = RecordingStore(monitor.folder), dict[str, Any](monitor.settings)["unit"]
    return [
        Kept(
            data.recording_of(store, row | {"unit": row["unit"] or unit}),
            row["recording"],
            row["time"],
        )
        for row in tables.records(rows)
        if row["signal"] and row["rate_hz"] and store.has(row["signal"])
    ]


def channel_in(recording: Recording, number: int | None) -> int | None:
    """From a number that counts from 1."""
    count = recording.samples[:1].shape[1]
    if number is not None and not 1 <= number <= count:
        raise SiteError(f"The recording has {count} channel(s), and none is number {number}.")
    return None if number is None else number - 1


def _recording(monitor: Monitor, id: str) -> Recording:
    if not (found := kept(monitor, RecordingStore(monitor.folder).find(recording=[id]))):
        raise SiteError(f'{monitor.name} keeps no waveform of a recording "{id}".')
    return found[0].recording


def waveform(monitor: Monitor, recording: str) -> pd.DataFrame:
    own = _recording(monitor, recording)
    table = pd.DataFrame(own.samples[:]).rename(columns=lambda number: f"channel_{number + 1}")
    table.insert(0, "seconds", table.index / own.rate_hz)
    table.attrs = {"unit": own.unit}
    return table


def table(monitor: Monitor, recording: str, channel: int | None) -> pd.DataFrame:
    """A row per line of each spectrum."""
    own = steadied(_recording(monitor, recording))
    geometry = monitor.machine(own.machine).kinematics()
    seen = evidence_of(own, geometry, channel_in(own, channel))
    units = ("mm/s", "g", "depth") if seen.unit else (None, None, "depth")
    return pd.concat(
        (
            pd.DataFrame({"spectrum": kind, "hz": s.hz, "amplitude": s.amplitude, "unit": unit})
            for kind, unit in zip(KINDS, units, strict=True)
            for s in [getattr(seen, kind)]
        ),
        ignore_index=True,
    ).assign(channel=seen.channel + 1)
