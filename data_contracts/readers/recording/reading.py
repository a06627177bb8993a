"""Reads one recording: what the manifest says of it, then the file, then the monitor's settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from data_contracts.errors import DataError
from data_contracts.readers import read_signals
from data_contracts.readers.recording.signals import Signals
from data_contracts.readers.recording.tachometer import measured_rpm
from data_contracts.readers.text import units
from data_contracts.samples import STRETCH, Lazy, Samples
from data_contracts.sources import filesystem
from data_contracts.sources.manifest import Entry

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


S = TypeVar("S", bound=Samples)


@dataclass(frozen=True)
class Reading(Generic[S]):
    """`samples` is float32 (time, channels). `unit` is the file's own, if it names one."""

    samples: S
    channel: str
    rate_hz: float | None
    rpm: float | None
    unit: str | None = None


def read_recording(entry: Entry, defaults: Defaults) -> Reading[np.ndarray]:
    opened = open_recording(entry, defaults)
    with filesystem.opening():
        return Reading(opened.samples[:], opened.channel, opened.rate_hz, opened.rpm, opened.unit)


def open_recording(entry: Entry, defaults: Defaults) -> Reading[Lazy]:
    """Its samples take memory only as they are sliced."""
    signals, tacho = read_signals(entry.file), None
    if defaults.tacho and len(signals.channels) > 1:
        name, tacho = next(iter(signals.pick(defaults.tacho).items()))
        signals = Signals({key: c for key, c in signals.channels.items() if key != name})
    picked = signals.pick(
        entry.channel or (defaults.channel if len(signals.candidates) > 1 else None)
    )
    first = next(iter(picked.values()))
    stated = first.rate
    rate_hz, measured = entry.rate_hz or (stated and stated.hz) or defaults.rate_hz, None
    if stated:
        _agree("rate_hz", entry.rate_hz, stated.hz, RATE_TOLERANCE + stated.error)
    if tacho and rate_hz:
        pulse_hz = tacho.rate.hz if tacho.rate and tacho.rate != stated else rate_hz
        measured = measured_rpm(tacho.samples[: 2 * STRETCH], pulse_hz, defaults.tacho_pulses)
    _agree("rpm", entry.rpm, measured or first.rpm, RPM_TOLERANCE)

    def read(start: int, stop: int) -> np.ndarray:
        with np.errstate(over="ignore"):  # what overflows is infinite, and is refused as such
            columns = [c.samples[start:stop].astype(np.float32) for c in picked.values()]
        return np.column_stack(columns)

    named = dict.fromkeys(units.standard(c.unit) for c in picked.values() if c.unit)
    return Reading(
        Lazy(len(first.samples), read),
        "+".join(picked),
        rate_hz,
        measured or entry.rpm or first.rpm or defaults.rpm,
        "+".join(named) or None,
    )


def _agree(name: str, listed: float | None, stated: float | None, tolerance: float) -> None:
    if listed and stated and abs(listed / stated - 1) > tolerance:
        raise DataError(
            f"its {name} is given as {listed:g}, but the file says {stated:g}; correct or clear it"
        )
