"""A recording's indicators: the numbers that an analyst trends, channel by channel."""

import json
import re
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from ml_core.vibration.condition import envelope
from ml_core.vibration.dsp import gears, level, synchronous, tracking
from ml_core.vibration.dsp.lines import medians
from ml_core.vibration.dsp.orders import OrderSpectrum, shaft_speed
from ml_core.vibration.dsp.spectra import TOP, Spectra
from ml_core.vibration.dsp.windows import spread_starts
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import DEFAULTS, Thresholds
from ml_core.vibration.train import Mesh, Train

VERSION = 1  # raise it when an indicator's definition changes, to have them taken again
STRETCH, MOST_STRETCHES = 2**19, 8  # samples; a longer recording is sampled
SEGMENT, SEGMENT_TURNS, MOST_SEGMENTS = 2048, 4, 8
ORDER_TURNS, ORDER_SAMPLES = 100, 2**21
TRACKED_TURNS = 12
LEAST_CHANGE = 0.002  # of the speed, for a tacho's word to be worth resampling for
MESH_ERROR = 0.002
HARMONICS = np.arange(1, 11)
SIDEBANDS = np.array([-3, -2, -1, 1, 2, 3])
VELOCITY = "velocity_rms_mm_s"
Values = dict[str, float]


@dataclass(frozen=True)
class Indicators:
    """Unless `calibrated`, the samples had no known unit, and were taken as if in g."""

    rate_hz: float
    rpm: float | None
    load: str | None
    calibrated: bool
    channels: list[Values]

    def highest(self, name: str) -> float:
        return max(values.get(name, 0.0) for values in self.channels)

    def shown(self) -> list[Values]:
        """Without a unit there is no velocity, and no name claims to be in g."""
        if self.calibrated:
            return self.channels
        return [
            {k.removesuffix("_g"): v for k, v in values.items() if not k.endswith("_mm_s")}
            for values in self.channels
        ]

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


@cache
def band_hz(name: str) -> int | None:
    """The centre of the octave that an indicator's name stands for, if it stands for one."""
    match = re.fullmatch(r"band_(\d+)_hz_g", name)
    return int(match[1]) if match else None


def steadied(recording: Recording) -> Recording:
    """The recording itself if its speed is steady, else its middle at equal angles of the shaft."""
    if not recording.rpm:
        return recording
    part = _order_stretch(recording)
    seconds, speeds = len(part.samples) / part.rate_hz, part.speeds
    turns, samples = seconds * recording.rpm / 60, part.samples[:]
    if not speeds and turns >= TRACKED_TURNS:
        loudest = samples[:, samples.var(axis=0).argmax()]
        speeds = tracking.ramp(tracking.speed_change(loudest, turns), seconds)
    if not speeds or np.ptp([share for _, share in speeds]) < LEAST_CHANGE:
        return recording
    samples, share = tracking.at_equal_angles(samples, part.rate_hz, speeds)
    exact = recording.speeds and tracking.ramp(0, seconds)
    return replace(part, samples=samples, rpm=recording.rpm * share, speeds=exact)


def units_of(recording: Recording) -> tuple[list[str], bool]:
    """Each channel's, and whether they are known. If not, all are taken as g."""
    count = recording.samples[:1].shape[1]
    units = (recording.unit or "").split("+")
    units = units * count if len(units) == 1 else units
    calibrated = len(units) == count and all(unit in level.UNITS for unit in units)
    return units if calibrated else ["g"] * count, calibrated


def indicators_of(
    recording: Recording,
    train: Train,
    thresholds: Thresholds = DEFAULTS,
    steady: Recording | None = None,
) -> Indicators:
    """Of finite samples. `steady` is what `steadied` gives, where the caller has it already."""
    units, calibrated = units_of(recording)
    shaft_order = train.point(recording.point).shaft_order
    channels = _levels(recording, units, shaft_order)
    steady = _order_stretch(steady or steadied(recording))
    turns = len(steady.samples) / steady.rate_hz * (steady.rpm or 0) / 60
    if turns >= thresholds.fewest_turns and all(own["rms"] for own in channels):
        for own, more in zip(channels, _orders(steady, units, train, thresholds), strict=True):
            own |= more
    rounded = [{k: float(f"{v:.4g}") for k, v in own.items() if np.isfinite(v)} for own in channels]
    return Indicators(recording.rate_hz, recording.rpm, recording.load, calibrated, rounded)


def _order_stretch(recording: Recording) -> Recording:
    seconds = ORDER_TURNS * 60 / (recording.rpm or np.inf)
    return recording.middle(min(max(int(seconds * recording.rate_hz), SEGMENT), ORDER_SAMPLES))


def _levels(recording: Recording, units: list[str], shaft_order: float) -> list[Values]:
    rate_hz, length = recording.rate_hz, min(len(recording.samples), STRETCH)
    shaft_hz = recording.rpm * shaft_order / 60 if recording.rpm else None
    least = max(SEGMENT, int(SEGMENT_TURNS * rate_hz / shaft_hz) if shaft_hz else 0)
    parts = int(np.clip(length // least, 1, MOST_SEGMENTS))
    parts = 1 if parts == 2 else parts  # a median of two is only a mean
    found: list[list[Values]] = [[] for _ in units]
    for start in spread_starts(len(recording.samples), length, MOST_STRETCHES):
        stretch = recording.samples[start : start + length]
        for own, unit, samples in zip(found, units, stretch.T, strict=True):
            signal = level.acceleration_g(samples, rate_hz, unit)
            segments = signal[: length // parts * parts].reshape(parts, -1)
            bands = level.octave_levels(segments, rate_hz)
            spectrum = level.power_spectrum(signal, rate_hz)
            own.append(
                {
                    "rms": samples.std(dtype=np.float64),
                    "acceleration_rms_g": signal.std(),
                    VELOCITY: level.velocity_rms(*spectrum, shaft_hz),
                    "peak_g": np.abs(signal).max(),
                    "kurtosis": float(level.kurtosis(signal)),
                    "median_kurtosis": float(medians(level.kurtosis(segments))),
                    **{f"band_{hz}_hz_g": rms for hz, rms in bands.items()},
                }
            )
    return [_pooled(stretches) for stretches in found]


def _pooled(stretches: list[Values]) -> Values:
    each = np.array([list(values.values()) for values in stretches])
    pooled = dict(zip(stretches[0], np.sqrt(np.square(each).mean(axis=0)).tolist(), strict=True))
    pooled["peak_g"] = max(values["peak_g"] for values in stretches)
    return pooled | {"crest_factor": pooled["peak_g"] / (pooled["acceleration_rms_g"] or np.inf)}


def _orders(
    steady: Recording, units: list[str], train: Train, thresholds: Thresholds
) -> list[Values]:
    rate_hz, nominal_hz = steady.rate_hz, (steady.rpm or 0) / 60
    columns = zip(steady.samples[:].T, units, strict=True)
    signals = [level.acceleration_g(samples, rate_hz, unit) for samples, unit in columns]
    spectra = Spectra.of_each(signals, rate_hz, TOP * rate_hz)
    shaft_order = train.point(steady.point).shaft_order

    def measure(signal: np.ndarray, own: Spectra) -> float | None:
        error, least_db = thresholds.speed_error, thresholds.speed_prominence_db
        if train.meshes:
            return gears.refined_speed(own, nominal_hz, train.meshes[0].order, error, thresholds)
        found = shaft_speed(signal, rate_hz, nominal_hz * shaft_order, error, least_db)
        return found and found / shaft_order

    measured = nominal_hz if steady.speeds else None
    measured = measured or next(filter(None, map(measure, signals, spectra)), None)
    speed = envelope.Speed(nominal_hz, measured, len(signals[0]) / rate_hz)
    found = []
    for signal, own in zip(signals, spectra, strict=True):
        spectrum = OrderSpectrum(*level.power_spectrum(signal, rate_hz), speed.hz)
        error = 0.0 if measured else thresholds.speed_error
        values = {"measured_rpm": 60 * measured} if measured else {}
        values |= _harmonics(spectrum, shaft_order, error, thresholds)
        values |= envelope.lines_of(own, float(signal.std()), speed, train, shaft_order, thresholds)
        for mesh in train.meshes:
            values |= _mesh(spectrum, mesh, error)
            values |= _teeth(signal, rate_hz, measured, mesh) if measured else {}
        found.append(values)
    return found


def _harmonics(
    spectrum: OrderSpectrum, shaft_order: float, error: float, thresholds: Thresholds
) -> Values:
    """`harmonics` are 3× to 10× together, and `harmonics_count` those that stand out."""
    velocity = spectrum.with_power(level.velocity_power(spectrum.hz, spectrum.power))
    orders = HARMONICS * shaft_order
    tones = velocity.tones(orders, error)
    decibels = 20 * np.log10(spectrum.tones(orders, error) / spectrum.floors(orders) + 1e-6)
    return {
        **{f"{n}x_mm_s": tones[n - 1] for n in (1, 2, 3)},
        **{f"{n}x_db": decibels[n - 1] for n in (1, 2)},
        "harmonics_mm_s": float(np.linalg.norm(tones[2:])),
        "harmonics_count": (decibels[2:] >= thresholds.tone_prominence_db).sum(),
    }


def _mesh(spectrum: OrderSpectrum, mesh: Mesh, error: float) -> Values:
    """Sidebands lie too close together to be found from a nominal speed."""
    orders = mesh.order * gears.MESH_HARMONICS
    tones = spectrum.tones(orders, max(error, MESH_ERROR))
    values = {f"{mesh.named('mesh')}_g": float(np.linalg.norm(tones))}
    for fault, order in () if error else mesh.gears.items():
        sidebands = spectrum.tones((orders[:2, None] + SIDEBANDS * order).ravel().clip(min=0))
        values[f"{mesh.named(fault)}_sidebands_g"] = float(np.linalg.norm(sidebands))
    return values


def _teeth(signal: np.ndarray, rate_hz: float, shaft_hz: float, mesh: Mesh) -> Values:
    """From each gear's synchronous average: what a sound gear would not give, and its kurtosis."""
    passes, values = synchronous.by_tooth(signal, rate_hz, shaft_hz, mesh.order), {}
    for fault, order in mesh.gears.items():
        if (
            len(turns := synchronous.by_turn(passes, mesh.order / order))
            >= synchronous.FEWEST_TURNS
        ):
            average = synchronous.SynchronousAverage.of(turns)
            values[f"{mesh.named(fault)}_residual_g"] = float(average.residual.std())
            values[f"{mesh.named(fault)}_fm4"] = average.fm4
    return values
