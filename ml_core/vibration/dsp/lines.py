"""Looks in the envelope spectra for the lines that a machine's geometry predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ml_core.vibration.dsp.spectra import KEPT, Spectra
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

HARMONICS = np.arange(1, 4)
HARMONIC_WEIGHTS = np.array([0.5, 0.3, 0.2])


@dataclass(frozen=True)
class Line:
    """A fault's line with its harmonics: where it is, and its dB above the noise.

    `strength` is the dB less a penalty for a line that is shallow or in a smooth envelope: hum
    and drives modulate a quiet machine too, but they cause no impacts.
    """

    order: float
    decibels: float
    strength: float


def find_lines(
    spectra: Spectra,
    shaft_hz: float,
    orders: Mapping[str, float],
    error: float,
    thresholds: Thresholds = DEFAULTS,
) -> dict[str, Line]:
    """The best fit to each fault's order, over the bands and over speeds within `error`."""
    if not orders:
        return {}
    step_hz, count = float(spectra.envelope_hz[1]), spectra.depths.shape[1]
    search = _search(step_hz, count, shaft_hz, error, thresholds.noise_orders, *orders.values())
    noise = medians(spectra.depths.take(search.around, axis=1))
    depths = spectra.depths.take(search.bins, axis=1)  # bands, harmonics, candidates
    decibels = 20 * np.maximum(np.log10(depths / noise.take(search.fault, axis=2)), 0)
    # Without its fundamental, a comb is some other fault's harmonics.
    comb = np.minimum(HARMONIC_WEIGHTS @ decibels, decibels[:, 0] + thresholds.harmonics_excess_db)
    off_speed_db = thresholds.off_speed_penalty_db * search.off_speed
    strength = comb + _penalty(spectra, depths[:, 0], thresholds) - off_speed_db
    lines = {}
    for (fault, order), own in zip(orders.items(), search.spans, strict=True):
        band, place = divmod(int(strength[:, own].argmax()), own.stop - own.start)
        best = band, own.start + place
        found = order * search.factors[best[1]]
        lines[fault] = Line(float(found), float(comb[best]), float(strength[best]))
    return lines


class _Search(NamedTuple):
    """Where to look. A candidate is one fault at one speed, and `spans` has each fault's."""

    spans: list[slice]
    fault: np.ndarray  # (candidates)
    factors: np.ndarray  # (candidates): of the nominal speed
    off_speed: np.ndarray  # (candidates): 1 at the edge of the speeds searched
    bins: np.ndarray  # (harmonics, candidates)
    around: np.ndarray  # (harmonics, faults, neighbours)


@lru_cache(KEPT)
def _search(
    step_hz: float, count: int, shaft_hz: float, error: float, noise_orders: float, *orders: float
) -> _Search:
    places = np.array(orders) * shaft_hz / step_hz * HARMONICS[:, None]
    sizes = 2 * (error * places[-1]).astype(int) + 3
    spans = [slice(*span) for span in pairwise([0, *sizes.cumsum().tolist()])]
    fault = np.arange(len(orders)).repeat(sizes)
    factors = 1 + np.concatenate([np.linspace(-error, error, size) for size in sizes])
    bins = np.rint(places[:, fault] * factors).astype(int).clip(max=count - 1)
    reach = max(8, int(noise_orders * shaft_hz / step_hz))
    around = (places[..., None].astype(int) + np.arange(-reach, reach + 1)).clip(1, count - 1)
    return _Search(spans, fault, factors, ((factors - 1) / error) ** 2, bins, around)


def strongest_line(spectra: Spectra, shaft_hz: float, thresholds: Thresholds = DEFAULTS) -> Line:
    """At any order, for a fault that the geometry does not name."""
    orders = np.array([thresholds.any_line_lowest_order, thresholds.any_line_highest_order])
    low, high = np.searchsorted(spectra.envelope_hz, orders * shaft_hz).tolist()
    low = min(low, len(spectra.envelope_hz) - 1)
    depths = spectra.depths[:, low : max(high, low + 1)]
    decibels = 20 * np.log10(depths / medians(depths)[:, None])
    strength = np.minimum(decibels, thresholds.any_line_saturation_db)
    strength += _penalty(spectra, depths, thresholds)
    best = divmod(int(strength.argmax()), strength.shape[1])
    order = spectra.envelope_hz[low + best[1]] / shaft_hz
    return Line(float(order), float(decibels[best]), float(strength[best]))


def _penalty(spectra: Spectra, depths: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    shallow = np.minimum(np.log10(depths / thresholds.full_depth), 0)
    smooth = np.minimum(spectra.log_kurtosis[:, None] - thresholds.impact_log_kurtosis, 0)
    return thresholds.shallow_penalty_db * shallow + thresholds.smooth_penalty_db * smooth


def medians(values: np.ndarray) -> np.ndarray:
    """Along the last axis. With `np.median`, a whole diagnosis takes a quarter longer."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2)
