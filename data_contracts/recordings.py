"""Reads one recording: what the manifest says of it, then the file, then the monitor's settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from data_contracts.errors import DataError
from data_contracts.manifest import Entry
from data_contracts.readers import read_signals
from data_contracts.tachometer import measured_rpm

RATE_TOLERANCE = 0.01
RPM_TOLERANCE = 0.1  # a nominal speed can be 5% off either way
NO_RATE = "no sampling rate: give `rate_hz` in the manifest or the site file"

Rule = Callable[[np.ndarray], str | None]
"""Given one channel, why it is unusable, if it is."""


@dataclass(frozen=True)
class Defaults:
    """A monitor's settings, for what neither the manifest nor the file says."""

    rate_hz: float | None = None
    rpm: float | None = None
    load: str | None = None
    channel: str | None = None
    machine: str | None = None
    tacho: str | None = None
    tacho_pulses: int = 1


@dataclass(frozen=True)
class Reading:
    """`samples` is float32 (time, channels)."""

    samples: np.ndarray
    channel: str
    rate_hz: float | None
    rpm: float | None


def read_recording(entry: Entry, defaults: Defaults) -> Reading:
    signals = read_signals(entry.file)
    rate_hz, measured = entry.rate_hz or signals.rate_hz or defaults.rate_hz, None
    if defaults.tacho and len(signals.channels) > 1:
        name, pulses = next(iter(signals.pick(defaults.tacho).items()))
        measured = measured_rpm(pulses, rate_hz, defaults.tacho_pulses) if rate_hz else None
        others = {key: channel for key, channel in signals.channels.items() if key != name}
        signals = replace(signals, channels=others, rpm=measured)
    picked = signals.pick(
        entry.channel or (defaults.channel if len(signals.channels) > 1 else None)
    )
    _agree("rate_hz", entry.rate_hz, signals.rate_hz, RATE_TOLERANCE + signals.rate_error)
    _agree("rpm", entry.rpm, signals.rpm, RPM_TOLERANCE)
    with np.errstate(over="ignore"):  # what overflows is infinite, and is refused as such
        samples = np.column_stack(list(picked.values())).astype(np.float32, copy=False)
    return Reading(
        samples,
        "+".join(picked),
        rate_hz,
        measured or entry.rpm or signals.rpm or defaults.rpm,
    )


def _agree(name: str, listed: float | None, stated: float | None, tolerance: float) -> None:
    if listed and stated and abs(listed / stated - 1) > tolerance:
        raise DataError(
            f"its {name} is given as {listed:g}, but the file says {stated:g}; correct or clear it"
        )
