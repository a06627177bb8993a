"""A clip's signature: what the spectrum's shape says, and what the envelope and order spectra say.

The shape is by frequency, as a housing rings at the same pitch at any speed. The rest is by shaft
order, as a fault's impacts come in step with the shaft. It is in logarithms, free of the gain.
"""

import numpy as np

from ml_core.vibration.dsp.spectra import BANDS, Spectra, band_means

SHAPE_BANDS = 96
# Bins as wide as a nominal speed is uncertain.
ENVELOPE_ORDERS = np.geomspace(0.35, 24, 49)
TONE_ORDERS = np.geomspace(0.8, 100, 41)
SIZES = {
    "floor": SHAPE_BANDS,
    "shape": SHAPE_BANDS,
    "kurtosis": 2 * len(BANDS),
    "envelope": len(BANDS) * (len(ENVELOPE_ORDERS) - 1),
    "tones": len(TONE_ORDERS) - 1,
}
# How far each feature strays on its own, between operating conditions.
ERRORS = {"floor": 0.12, "shape": 1.5, "kurtosis": 0.3, "envelope": 0.2, "tones": 0.3}
GEAR_ERROR = 0.2
COLOUR, COLOUR_WIDTH = 0.25, 0.1
RESONANCE_WIDTH = 0.02
LEAST_DEPTH = 0.02  # a shallower modulation is noise, whose level would tell only the clip's length
LEAST_TONE = 1e-3  # of the clip's power


def signature(spectra: Spectra, shaft_hz: float) -> np.ndarray:
    """The parts of SIZES, joined in that order."""
    floor = band_means(np.log(spectra.power), SHAPE_BANDS)  # tones, which move, hardly count here
    shape = np.log(band_means(spectra.power, SHAPE_BANDS))
    envelope = _peaks(spectra.depths, spectra.envelope_hz, ENVELOPE_ORDERS * shaft_hz)
    tones = _peaks(spectra.power / spectra.power.sum(), spectra.hz, TONE_ORDERS * shaft_hz)
    level = floor.mean()
    parts = (
        floor - level,
        shape - level,
        np.column_stack([spectra.log_mean_square, spectra.log_kurtosis]).ravel(),
        np.log(envelope + LEAST_DEPTH).ravel(),
        np.log(tones + LEAST_TONE),
    )
    return np.concatenate(parts)


def _peaks(values: np.ndarray, hz: np.ndarray, edges_hz: np.ndarray) -> np.ndarray:
    """The highest value between each two edges, along the last axis."""
    edges = np.minimum(hz.searchsorted(edges_hz), len(hz) - 1)
    return np.maximum.reduceat(values[..., : edges[-1] + 1], edges[:-1], axis=-1)


def weights(channels: int, gear_features: int, gear_weight: float) -> np.ndarray:
    """The gears' features are few and hold best across speeds, so they weigh as one block."""
    count = sum(SIZES.values())
    of_gears = np.full(gear_features, gear_weight * count / max(gear_features, 1))
    return np.tile(np.append(np.ones(count), of_gears), channels)


def nuisance(channels: int, gear_features: int, resonance_error: float = 0) -> np.ndarray:
    """The covariance with which a signature moves though the machine's condition does not."""
    errors = np.repeat([ERRORS[part] for part in SIZES], list(SIZES.values()))
    prior = np.diag(np.append(errors, np.full(gear_features, GEAR_ERROR)) ** 2)
    # A mounting or a load colours the spectrum smoothly, and shifts its resonances.
    place = np.linspace(0, 1, SHAPE_BANDS)
    colour = sum(
        error**2 * np.exp(-0.5 * ((place[:, None] - place) / width) ** 2)
        for error, width in ((COLOUR, COLOUR_WIDTH), (resonance_error, RESONANCE_WIDTH))
    )
    prior[: 2 * SHAPE_BANDS, : 2 * SHAPE_BANDS] += np.tile(colour, (2, 2))
    return np.kron(np.eye(channels), prior)
