"""The spectra of one clip that the default model reads: the plain one, and the envelopes'."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

# As shares of the highest frequency in use. Impacts ring the housing in one band or another.
BANDS = ((1 / 16, 1 / 4), (1 / 4, 1 / 2), (1 / 2, 3 / 4), (3 / 4, 1), (1 / 8, 1))
PADDING = 2  # so that a line between two bins keeps its height
WHITENING_BANDS = 256
TINY = 1e-12


@dataclass(frozen=True)
class Spectra:
    """Of a clip at unit variance, so that the amplifier's gain is in none of them.

    `power` is by `hz`. `depths` (bands, lines) is how deeply each band is modulated at each of
    `envelope_hz`. The last band is whitened first, so that loud tones do not drown the impacts.
    `roughness` (bands, 2) says how impulsive each envelope is.
    """

    hz: np.ndarray
    power: np.ndarray
    envelope_hz: np.ndarray
    depths: np.ndarray
    roughness: np.ndarray

    @classmethod
    def of(cls, clip: np.ndarray, rate_hz: float, top_hz: float) -> Self:
        centred = clip - clip.mean(dtype=np.float64)
        signal = (centred / (centred.std() or 1) * _taper(len(clip), 0.05)).astype(np.float32)
        size = fft.next_fast_len(len(clip), real=True)
        count = int(top_hz / rate_hz * size)
        spectrum = fft.rfft(signal, size)[:count] / len(clip)
        power = spectrum.real**2 + spectrum.imag**2 + TINY / count

        # Each band is shifted to zero and sampled only as fast as the widest needs.
        length = fft.next_fast_len(count)
        shifted = np.zeros((len(BANDS), length), np.complex64)
        for row, (low, high) in zip(shifted, BANDS, strict=True):
            part = slice(int(low * count), int(high * count))
            row[: part.stop - part.start] = spectrum[part]
        level = band_means(power, WHITENING_BANDS)
        shifted[-1, : part.stop - part.start] /= np.sqrt(
            np.interp(np.linspace(0, len(level) - 1, count), range(len(level)), level)
        )[part]
        envelopes = np.abs(fft.ifft(shifted)[:, : int(length * len(clip) / size)]) + TINY
        envelopes /= envelopes.mean(axis=1, keepdims=True)
        squares = envelopes**2
        roughness = np.log(
            [squares.mean(axis=1), (squares**2).mean(axis=1) / squares.mean(axis=1) ** 2]
        ).T

        window = _taper(envelopes.shape[1], 0.25)
        depths = np.abs(fft.rfft((envelopes - 1) * window, PADDING * length)) * 2 / window.sum()
        step = rate_hz / size
        envelope_hz = np.arange(depths.shape[1]) * step / PADDING
        return cls(np.arange(count) * step, power, envelope_hz, depths + TINY, roughness)


def band_means(values: np.ndarray, bands: int) -> np.ndarray:
    """Over equal bands; with fewer values than bands, some repeat."""
    edges = np.linspace(0, len(values), bands + 1).astype(int)
    return np.add.reduceat(values, edges[:-1]) / np.maximum(np.diff(edges), 1)


def _taper(length: int, share: float) -> np.ndarray:
    """One, but for a raised cosine over `share` of each end."""
    place = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.sin(np.pi / 2 * np.minimum(np.minimum(place, 1 - place) / share, 1)) ** 2
