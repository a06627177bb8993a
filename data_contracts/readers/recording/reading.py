"""Reads one recording: what the manifest says of it, then the file, then the monitor's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from data_contracts.errors import DataError
from data_contracts.readers import read_signals
from data_contracts.readers.layout import UNSTATED, Layout
from data_contracts.readers.recording.signals import Signals
from data_contracts.readers.recording.tachometer import Speeds, measured_speed
from data_contracts.readers.text import units
from data_contracts.samples import Lazy, Samples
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
    point: str | None = field(default=None, repr=False)  # the repr is in the lake's stored keys
    layout: Layout = field(default=UNSTATED, repr=False)


@dataclass(frozen=True)
class Reading[S: Samples]:
    """`samples` is float32 (time, channels). `rpm` is the mean speed, and 0 at rest.

    `unit` is the manifest's or the file's, with one for each channel where they differ.
    """

    samples: S
    channel: str
    rate_hz: float | None
    rpm: float | None
    unit: str | None = None
    speeds: Speeds | None = None


def read_recording(entry: Entry, defaults: Defaults) -> Reading[np.ndarray]:
    opened = open_recording(entry, defaults)
    with filesystem.opening():
        whole: dict[str, Any] = {"samples": opened.samples[:]}
    return Reading(**vars(opened) | whole)


def open_recording(entry: Entry, defaults: Defaults) -> Reading[Lazy]:
    """Its samples take memory only as they are sliced."""
    signals, tacho = read_signals(entry.file, defaults.layout), None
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
        measured = measured_speed(tacho.samples, pulse_hz, defaults.tacho_pulses)
    mean_rpm, speeds = measured or (None, None)
    _agree("rpm", entry.rpm, mean_rpm or first.rpm, RPM_TOLERANCE)

    def read(start: int, stop: int) -> np.ndarray:
        with np.errstate(over="ignore"):  # what overflows is infinite, and is refused as such
            columns = [c.samples[start:stop].astype(np.float32) for c in picked.values()]
        return np.column_stack(columns)

    return Reading(
        Lazy(len(first.samples), read),
        "+".join(picked),
        rate_hz,
        next((n for n in (mean_rpm, entry.rpm, first.rpm, defaults.rpm) if n is not None), None),
        _unit(entry.unit, [channel.unit for channel in picked.values()]),
        speeds,
    )


def _agree(name: str, listed: float | None, stated: float | None, tolerance: float) -> None:
    """A stated 0 contradicts nothing: a logger without a tacho writes that too."""
    if listed is not None and stated and abs(listed / stated - 1) > tolerance:
        raise _contradiction(name, f"{listed:g}", f"{stated:g}")


def _unit(listed: str | None, stated: Sequence[str | None]) -> str | None:
    if not listed:
        return units.joined(stated)
    each = listed.split("+") if "+" in listed else [listed] * len(stated)
    if len(each) != len(stated):
        raise DataError(f"its unit is given as {listed}, but it has {len(stated)} channel(s)")
    for given, own in zip(each, (units.standard(unit or "") for unit in stated), strict=True):
        if own != given and (own in units.KNOWN or units.is_unit(own)):
            raise _contradiction("unit", given, own)
    return units.joined(each)


def _contradiction(name: str, listed: str, stated: str) -> DataError:
    return DataError(
        f"its {name} is given as {listed}, but the file says {stated}; correct or clear it"
    )
