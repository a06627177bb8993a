"""The envelope's indicators: a line for each defect, and one for a bearing of unknown geometry."""

from dataclasses import dataclass

import numpy as np

from ml_core.vibration.dsp.lines import HARMONICS, Line, find_lines
from ml_core.vibration.dsp.spectra import BANDS, Spectra
from ml_core.vibration.thresholds import Thresholds
from ml_core.vibration.train import BEARING, Train

BEARING_ORDERS = (1.5, 20.0)
CANDIDATES = 8
MAINS_HZ = (100, 120)  # at which a motor's iron hums
MEAN_ENVELOPE = (np.pi / 2) ** 0.5  # of noise, over its RMS
SHAFT, UNCLEAR, CLEAR = 1.0, 0.5, 0.0  # how far a line may be a shaft harmonic


@dataclass(frozen=True)
class Speed:
    """Of the reference shaft, over a stretch of so many `seconds`."""

    nominal_hz: float
    measured_hz: float | None
    seconds: float

    @property
    def hz(self) -> float:
        return self.measured_hz or self.nominal_hz


def lines_of(
    spectra: Spectra,
    rms: float,
    speed: Speed,
    train: Train,
    shaft_order: float,
    thresholds: Thresholds,
) -> dict[str, float]:
    """For each: its `envelope_g`, its `envelope_db`, its `order`, and whether `synchronous`."""
    orders = {defect.name: defect.order for defect in train.defects} | {"1x": shaft_order}
    found = find_lines(spectra, speed.hz, orders, thresholds.speed_error, thresholds)
    doubts = {
        d.name: _synchronous(spectra, found[d.name], speed, d.shaft_order, d.order, thresholds)
        for d in train.defects
        if not train.is_gear(d)
    }
    if other := _other_bearing(spectra, speed, train, thresholds):
        found[BEARING], doubts[BEARING] = other, CLEAR
    edges = [int(low * len(spectra.power)) for low, _ in BANDS[:-1]]
    envelopes = MEAN_ENVELOPE * rms * np.sqrt(2 * np.add.reduceat(spectra.power, edges))
    values = {}
    for name, line in found.items():
        depths = _depths(spectra, line.order * speed.hz * HARMONICS)[:-1]
        values[f"{name}_envelope_g"] = float(np.linalg.norm(depths * envelopes[:, None]))
        values |= {f"{name}_envelope_db": line.strength, f"{name}_order": line.order}
    del values["1x_order"]
    return values | {f"{name}_synchronous": doubt for name, doubt in doubts.items() if doubt}


def _depths(spectra: Spectra, hz: np.ndarray) -> np.ndarray:
    """(bands, frequencies): the highest within one line of each."""
    bins = np.rint(hz / spectra.envelope_hz[1]).astype(int)[:, None] + np.arange(-1, 2)
    return np.asarray(spectra.depths.take(bins, axis=1, mode="clip").max(axis=2))


def _synchronous(
    spectra: Spectra,
    line: Line,
    speed: Speed,
    shaft_order: float,
    expected: float | None,
    thresholds: Thresholds,
) -> float:
    """A measured speed settles it, unless the `expected` order is itself as near to a harmonic.

    Otherwise the neighbours do: a knock once a turn raises each harmonic about alike.
    """
    order = line.order / shaft_order
    harmonic, turns = round(order), speed.hz * shaft_order * speed.seconds
    reach = thresholds.synchronous_lines / turns + thresholds.synchronous_error * order
    doubt = 0 if speed.measured_hz else thresholds.speed_error * order
    doubt += thresholds.refined_speed_error * order * (expected is None)
    if not harmonic or abs(order - harmonic) > reach + doubt:
        return CLEAR
    if expected is None or (not doubt and abs(expected / shaft_order - harmonic) > 2 * reach):
        return SHAFT
    places = line.order * speed.hz * (HARMONICS[:, None] + np.array([0, -1, 1]) / harmonic)
    depths = _depths(spectra, places.ravel())
    own, *neighbours = np.log10(depths[depths[:, 0].argmax()]).reshape(places.shape).mean(axis=0)
    return CLEAR if 20 * (own - np.mean(neighbours)) > thresholds.standing_out_db else UNCLEAR


def _other_bearing(
    spectra: Spectra, speed: Speed, train: Train, thresholds: Thresholds
) -> Line | None:
    """The best comb of harmonics that belongs to no shaft, gear or mains."""
    low, high = np.searchsorted(spectra.envelope_hz, np.array(BEARING_ORDERS) * speed.hz)
    depths = spectra.depths[:, low:high]
    if depths.shape[1] < 3:
        return None
    height = (depths / depths.mean(axis=1, keepdims=True)).max(axis=0)
    peaks = 1 + np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:]))
    peaks_hz = spectra.envelope_hz[low + peaks[np.argsort(-height[peaks])[:CANDIDATES]]]
    orders = {str(hz): hz / speed.hz for hz in peaks_hz}
    error = 0.5 / (BEARING_ORDERS[0] * speed.hz * speed.seconds)
    gear_orders = [defect.order for defect in train.defects if train.is_gear(defect)]

    def is_bearing(line: Line) -> bool:
        hz = line.order * speed.hz
        if any(
            abs(hz / mains - round(hz / mains)) * mains < 0.003 * hz + 0.5 for mains in MAINS_HZ
        ):
            return False
        turning = (*train.shaft_orders, *gear_orders)
        return not any(_synchronous(spectra, line, speed, o, None, thresholds) for o in turning)

    found = find_lines(spectra, speed.hz, orders, min(error, 0.01), thresholds).values()
    # Of a fault's harmonics and sidebands, which are all as clear, the deepest is its own line.
    lines = [line for line in found if is_bearing(line)]
    best = max((line.strength for line in lines), default=0.0)
    return next((line for line in lines if line.strength > best - thresholds.standing_out_db), None)
