"""Looks in the envelope spectra for the lines that a machine's geometry predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ml_core.vibration.dsp.spectra import KEPT, Spectra

FAR_OFF_DB = 2.0  # less for a line at the very edge of the speeds searched
ANY_ORDERS = (0.3, 20)
PLAIN_DB = 25.0  # beyond this, only a line's depth makes it stronger
DEEP = 0.2  # depth of modulation
STRIKING = 1.0  # log kurtosis of an envelope; noise has 0.7
HARMONICS = np.arange(1, 4)
HARMONIC_WEIGHTS = np.array([0.5, 0.3, 0.2])
NEIGHBOURHOOD = 1.5  # orders each side of a line, from which the noise is taken


@dataclass(frozen=True)
class Line:
    """A fault's line with its harmonics: where it is, and its dB above the noise.

    `strength` is the dB less a penalty for a line that is shallow or in a smooth envelope: hum
    and drives modulate a quiet machine too, but they do not strike it.
    """

    order: float
    decibels: float
    strength: float


def find_lines(
    spectra: Spectra, shaft_hz: float, orders: Mapping[str, float], error: float
) -> dict[str, Line]:
    """The best fit to each fault's order, over the bands and over speeds within `error`."""
    if not orders:
        return {}
    search = _search(
        float(spectra.envelope_hz[1]), spectra.depths.shape[1], shaft_hz, error, *orders.values()
    )
    noise = _medians(spectra.depths.take(search.around, axis=1))
    depths = spectra.depths.take(search.bins, axis=1)  # bands, harmonics, candidates
    decibels = 20 * np.maximum(np.log10(depths / noise.take(search.fault, axis=2)), 0)
    # Without its fundamental, a comb is some other fault's harmonics.
    comb = np.minimum(HARMONIC_WEIGHTS @ decibels, decibels[:, 0] + 3)
    strength = comb + _penalty(spectra, depths[:, 0]) - search.far_off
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
    far_off: np.ndarray  # (candidates)
    bins: np.ndarray  # (harmonics, candidates)
    around: np.ndarray  # (harmonics, faults, neighbours)


@lru_cache(KEPT)
def _search(step_hz: float, count: int, shaft_hz: float, error: float, *orders: float) -> _Search:
    places = np.array(orders) * shaft_hz / step_hz * HARMONICS[:, None]
    sizes = 2 * (error * places[-1]).astype(int) + 3
    spans = [slice(*span) for span in pairwise([0, *sizes.cumsum().tolist()])]
    fault = np.arange(len(orders)).repeat(sizes)
    factors = 1 + np.concatenate([np.linspace(-error, error, size) for size in sizes])
    bins = np.rint(places[:, fault] * factors).astype(int).clip(max=count - 1)
    reach = max(8, int(NEIGHBOURHOOD * shaft_hz / step_hz))
    around = (places[..., None].astype(int) + np.arange(-reach, reach + 1)).clip(1, count - 1)
    return _Search(spans, fault, factors, FAR_OFF_DB * ((factors - 1) / error) ** 2, bins, around)


def strongest_line(spectra: Spectra, shaft_hz: float) -> Line:
    """At any order, for a fault that the geometry does not name."""
    low, high = np.searchsorted(spectra.envelope_hz, np.array(ANY_ORDERS) * shaft_hz)
    low = min(low, len(spectra.envelope_hz) - 1)
    depths = spectra.depths[:, low : max(high, low + 1)]
    decibels = 20 * np.log10(depths / _medians(depths)[:, None])
    strength = np.minimum(decibels, PLAIN_DB) + _penalty(spectra, depths)
    best = divmod(int(strength.argmax()), strength.shape[1])
    order = spectra.envelope_hz[low + best[1]] / shaft_hz
    return Line(float(order), float(decibels[best]), float(strength[best]))


def _penalty(spectra: Spectra, depths: np.ndarray) -> np.ndarray:
    shallow = np.minimum(np.log10(depths / DEEP), 0)
    return np.asarray(30 * shallow + 15 * np.minimum(spectra.log_kurtosis[:, None] - STRIKING, 0))


def _medians(values: np.ndarray) -> np.ndarray:
    """Along the last axis. On rows this short, a sort is several times faster than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2)
