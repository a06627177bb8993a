"""The spectra of one clip that the default model reads: the plain one, and the envelopes'."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import scipy

# As shares of the highest frequency in use. Impacts ring the housing in one band or another.
BANDS = ((1 / 16, 1 / 4), (1 / 4, 1 / 2), (1 / 2, 3 / 4), (3 / 4, 1), (1 / 8, 1))
TOP = 0.42  # of the sampling rate: below where anti-alias filters roll off
PADDING = 2  # so that a line between two bins keeps its height
WHITENING_BANDS = 256
TINY = 1e-12
TOGETHER = 4  # clips: the FFT takes four rows at a time, and more would outgrow the cache
KEPT = 8  # tapers and band edges: a recording's clips all have one length


@dataclass(frozen=True)
class Spectra:
    """Of a clip at unit variance, so that the amplifier's gain is in none of them.

    `power` is by `hz`. `depths` (bands, lines) is how deeply each band is modulated at each of
    `envelope_hz`. The last band is whitened first, so that loud tones do not drown the impacts.
    `log_kurtosis` and `log_mean_square` (bands) say how impulsive each envelope is, at unit mean.
    """

    hz: np.ndarray
    power: np.ndarray
    envelope_hz: np.ndarray
    depths: np.ndarray
    log_mean_square: np.ndarray
    log_kurtosis: np.ndarray

    @classmethod
    def of(cls, clip: np.ndarray, rate_hz: float, top_hz: float) -> Self:
        return cls.of_each([clip], rate_hz, top_hz)[0]

    @classmethod
    def of_each(cls, clips: Sequence[np.ndarray], rate_hz: float, top_hz: float) -> list[Self]:
        """Of clips that have one length."""
        size = scipy.fft.next_fast_len(len(clips[0]), real=True)
        count, step, found = int(top_hz / rate_hz * size), rate_hz / size, []
        length = scipy.fft.next_fast_len(count)
        hz = np.arange(count, dtype=float) * step
        envelope_hz = np.arange(PADDING * length // 2 + 1, dtype=float) * step / PADDING
        for first in range(0, len(clips), TOGETHER):
            spectrum = _spectrum(clips[first : first + TOGETHER], size)[:, :count]
            power = spectrum.real**2 + spectrum.imag**2 + TINY / count
            analytic = scipy.fft.ifft(_shifted(spectrum, power, length), overwrite_x=True)
            envelopes = np.abs(analytic[..., : int(length * len(clips[0]) / size)])
            parts = zip(power, *_modulation(envelopes, PADDING * length), strict=True)
            found += [cls(hz, own, envelope_hz, *modulation) for own, *modulation in parts]
        return found


def _spectrum(clips: Sequence[np.ndarray], size: int) -> np.ndarray:
    """(clips, lines), each clip at unit variance."""
    centred, length = np.array(clips, np.float64), len(clips[0])
    centred -= centred.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ct,ct->c", centred, centred) / length)
    centred *= 1 / np.where(spread > 0, spread, 1)[:, None] / length
    return np.asarray(scipy.fft.rfft(centred.astype(np.float32) * _taper(length, 0.05), size))


def _shifted(spectrum: np.ndarray, power: np.ndarray, length: int) -> np.ndarray:
    """(clips, bands, length): each band at zero, to be sampled only as fast as the widest needs."""
    shifted, count = np.zeros((len(power), len(BANDS), length), np.complex64), power.shape[1]
    for band, (low, high) in enumerate(BANDS):
        part = slice(int(low * count), int(high * count))
        shifted[:, band, : part.stop - part.start] = spectrum[:, part]
    for widest, level in zip(shifted[:, -1], band_means(power, WHITENING_BANDS), strict=True):
        smooth = np.interp(_places(count)[part], np.arange(WHITENING_BANDS), level)
        widest[: len(smooth)] *= 1 / np.sqrt(smooth, dtype=np.float32)
    return shifted


def _modulation(envelopes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depths, log mean square and log kurtosis. It overwrites `envelopes` (clips, bands, time)."""
    envelopes += TINY
    envelopes /= envelopes.mean(axis=2, keepdims=True)
    squares = envelopes**2
    second, fourth = squares.mean(axis=2), np.square(squares, out=squares).mean(axis=2)
    window = _taper(envelopes.shape[2], 0.25)
    envelopes -= 1
    envelopes *= window * (2 / window.sum())
    depths = np.abs(scipy.fft.rfft(envelopes, size))
    depths += TINY
    return depths, np.log(second), np.log(fourth / second**2)


def band_means(values: np.ndarray, bands: int) -> np.ndarray:
    """Over equal bands of the last axis; with fewer values than bands, some repeat."""
    starts, sizes = _bands(values.shape[-1], bands)
    return np.add.reduceat(values, starts, axis=-1) / sizes


@lru_cache(KEPT)
def _bands(count: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    edges = np.linspace(0, count, bands + 1).astype(int)
    return edges[:-1], np.maximum(np.diff(edges), 1)


@lru_cache(KEPT)
def _places(count: int) -> np.ndarray:
    """Where each of so many lines lies among the whitening bands."""
    return np.linspace(0, WHITENING_BANDS - 1, count)


@lru_cache(KEPT)
def _taper(length: int, share: float) -> np.ndarray:
    """A Tukey window that tapers `share` of each end. scipy.signal takes 0.5 s to import."""
    place = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.sin(np.pi / 2 * np.minimum(np.minimum(place, 1 - place) / share, 1)) ** 2
