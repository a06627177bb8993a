"""How loud a signal is: in octave bands, and as the velocity of ISO 20816."""

from functools import lru_cache

import numpy as np
import scipy

from ml_core.vibration.dsp.lines import medians
from ml_core.vibration.dsp.spectra import KEPT

G_MM_S2 = 9806.65
VELOCITY_BAND_HZ = (10, 1000)
LOWEST_VELOCITY_HZ = 2  # for slow shafts, as in ISO 20816-3
# To mm/s or mm/s², and whether it is a velocity.
UNITS = {
    "g": (G_MM_S2, False),
    "mg": (G_MM_S2 / 1000, False),
    "m/s2": (1000.0, False),
    "mm/s2": (1.0, False),
    "m/s": (1000.0, True),
    "mm/s": (1.0, True),
    "in/s": (25.4, True),
}
OCTAVES_HZ = (16, 31, 63, 125, 250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000)
FEWEST_CYCLES = 12  # of an octave's centre: with fewer, its level is left to chance


def acceleration_g(signal: np.ndarray, rate_hz: float, unit: str) -> np.ndarray:
    """Without its mean."""
    factor, is_velocity = UNITS[unit]
    scaled = (signal - signal.mean(dtype=np.float64)) * (factor / G_MM_S2)
    if not is_velocity:
        return np.asarray(scaled)
    # As a cosine series, which has no step between its ends to ring from.
    radians = np.pi * rate_hz * np.arange(len(scaled)) / len(scaled)
    return np.asarray(-scipy.fft.idst(np.roll(scipy.fft.dct(scaled) * radians, -1)))


def power_spectrum(signals: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the mean square in each line, along the last axis."""
    count = signals.shape[-1]
    size, window = scipy.fft.next_fast_len(count, real=True), hann(count)
    spectrum = scipy.fft.rfft(signals.astype(np.float32) * window, size)
    power = np.square(np.abs(spectrum), dtype=np.float64) * (2 / size / (window @ window))
    return scipy.fft.rfftfreq(size, 1 / rate_hz), power


def velocity_power(hz: np.ndarray, power_g2: np.ndarray) -> np.ndarray:
    """In (mm/s)²."""
    return np.asarray(power_g2 * (G_MM_S2 / (2 * np.pi * np.maximum(hz, hz[1]))) ** 2)


def velocity_rms(hz: np.ndarray, power_g2: np.ndarray, shaft_hz: float | None = None) -> float:
    """In mm/s, from 10 to 1000 Hz. A slower shaft brings the lower end down to take in its 1×."""
    low, high = VELOCITY_BAND_HZ
    low_hz = np.clip(0.8 * (shaft_hz or np.inf), LOWEST_VELOCITY_HZ, low)
    # The first lines hold only what the window has let through of a drift.
    band = slice(*np.searchsorted(hz, [max(low_hz, 1.5 * hz[1]), high]))
    return float(velocity_power(hz, power_g2)[band].sum() ** 0.5)


def octave_levels(segments: np.ndarray, rate_hz: float) -> dict[int, float]:
    """The RMS by centre frequency: the median over the segments, which no lone knock moves."""
    _, power = power_spectrum(segments, rate_hz)
    centres, weights = _octave_filters(power.shape[1], segments.shape[1], rate_hz)
    return dict(zip(centres, medians(weights @ power.T) ** 0.5, strict=True))


def kurtosis(signals: np.ndarray) -> np.ndarray:
    """Along the last axis: 3 for noise."""
    squares = np.square(signals - signals.mean(axis=-1, keepdims=True))
    return np.asarray(np.square(squares).mean(axis=-1) / (squares.mean(axis=-1) ** 2 + 1e-300))


@lru_cache(KEPT)
def _octave_filters(lines: int, length: int, rate_hz: float) -> tuple[list[int], np.ndarray]:
    """Butterworth skirts, so that a tone which moves with the speed crosses no sharp edge."""
    lowest = FEWEST_CYCLES * rate_hz / length
    centres = [c for c in OCTAVES_HZ if lowest <= c < rate_hz / 2 * 2**0.4]
    ratio = np.linspace(1e-6, rate_hz / 2, lines) / np.array(centres)[:, None]
    return centres, 1 / (1 + (2**0.5 * (ratio - 1 / ratio)) ** 6)


@lru_cache(KEPT)
def hann(length: int) -> np.ndarray:
    return np.hanning(length + 2)[1:-1].astype(np.float32)
