"""Looks in the envelope spectra for the lines that a machine's geometry predicts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ml_core.vibration.spectra import Spectra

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
    step = spectra.envelope_hz[1]
    lines = {}
    for fault, order in orders.items():
        places = order * shaft_hz / step * HARMONICS
        factors = 1 + np.linspace(-error, error, 2 * int(error * places[-1]) + 3)
        bins = np.rint(places[:, None] * factors).astype(int).clip(max=spectra.depths.shape[1] - 1)
        reach = max(8, int(NEIGHBOURHOOD * shaft_hz / step))
        around = (places[:, None].astype(int) + np.arange(-reach, reach + 1)).clip(
            1, spectra.depths.shape[1] - 1
        )
        noise = np.median(spectra.depths[:, around], axis=2, keepdims=True)
        decibels = 20 * np.log10(spectra.depths[:, bins] / noise).clip(
            min=0
        )  # bands, harmonics, speeds
        # Without its fundamental, a comb is some other fault's harmonics.
        comb = np.minimum(HARMONIC_WEIGHTS @ decibels, decibels[:, 0] + 3)
        strength = comb + _penalty(spectra, bins[0]) - FAR_OFF_DB * ((factors - 1) / error) ** 2
        best = np.unravel_index(strength.argmax(), comb.shape)
        lines[fault] = Line(
            float(order * factors[best[1]]), float(comb[best]), float(strength[best])
        )
    return lines


def strongest_line(spectra: Spectra, shaft_hz: float) -> Line:
    """At any order, for a fault that the geometry does not name."""
    low, high = np.searchsorted(spectra.envelope_hz, np.array(ANY_ORDERS) * shaft_hz)
    bins = np.arange(low, max(high, low + 1)).clip(max=len(spectra.envelope_hz) - 1)
    depths = spectra.depths[:, bins]
    decibels = 20 * np.log10(depths / np.median(depths, axis=1, keepdims=True))
    strength = decibels.clip(max=PLAIN_DB) + _penalty(spectra, bins)
    best = np.unravel_index(strength.argmax(), strength.shape)
    order = spectra.envelope_hz[bins[best[1]]] / shaft_hz
    return Line(float(order), float(decibels[best]), float(strength[best]))


def _penalty(spectra: Spectra, bins: np.ndarray) -> np.ndarray:
    shallow = np.log10(spectra.depths[:, bins] / DEEP).clip(max=0)
    return np.asarray(30 * shallow + 15 * (spectra.roughness[:, 1:] - STRIKING).clip(max=0))
