"""Synchronous averaging: what repeats with each turn of one gear, with the mesh as the tacho."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from ml_core.vibration.dsp.level import kurtosis

TRACKED_HARMONICS = np.arange(1, 4)
TRACKING_ORDERS = 0.5  # each side of the mesh: its wander lies within, a shaft's sidebands beyond
UPSAMPLING = 4  # so that linear interpolation keeps the highest frequencies
FEWEST_TURNS = 2
TINY = 1e-30


@dataclass(frozen=True)
class SynchronousAverage:
    """One turn of a gear, in the signal's unit, averaged over `turns` turns.

    `residual` is the average less what a sound gear gives: the mesh's harmonics, their first
    sidebands, and the gear's first two orders.
    """

    average: np.ndarray
    residual: np.ndarray
    turns: int

    @classmethod
    def of(cls, turns: np.ndarray) -> Self:
        """From (turns, teeth, samples)."""
        average, teeth = turns.mean(axis=0).ravel(), turns.shape[1]
        spectrum = scipy.fft.rfft(average)
        orders = np.arange(len(spectrum))
        spectrum[(orders <= 2) | ((orders + 1) % teeth <= 2)] = 0
        return cls(average, scipy.fft.irfft(spectrum, len(average)), len(turns))

    @property
    def fm4(self) -> float:
        """The residual's kurtosis: 3 for a sound gear, and more where a few teeth stand out."""
        return float(kurtosis(self.residual))

    @property
    def residual_share(self) -> float:
        """Of the average's power. Noise adds to it, the less the more turns are averaged."""
        return float(self.residual.var() / (self.average.var() + TINY))


def synchronous_average(
    signal: np.ndarray, rate_hz: float, shaft_hz: float, mesh: float, order: float
) -> SynchronousAverage | None:
    """Of the gear whose teeth recur at `order`, in the mesh at order `mesh`.

    `shaft_hz` is the true mean speed. None if the gear turns less than twice, or the mesh lies
    above half the sampling rate.
    """
    turns = by_turn(by_tooth(signal, rate_hz, shaft_hz, mesh), mesh / order)
    return SynchronousAverage.of(turns) if len(turns) >= FEWEST_TURNS else None


def by_tooth(signal: np.ndarray, rate_hz: float, shaft_hz: float, mesh: float) -> np.ndarray:
    """The signal resampled to (tooth passes, samples). It has no rows if the mesh is not heard."""
    period = rate_hz / (shaft_hz * mesh)
    if not 2 < period < len(signal):
        return np.empty((0, 1))
    # Padded, so that tracking does not join the end to the start.
    size = scipy.fft.next_fast_len(
        len(signal) + int(4 * period * mesh / TRACKING_ORDERS), real=True
    )
    spectrum = scipy.fft.rfft((signal - signal.mean()).astype(np.float32), size)
    places, passes = _mesh_phase(spectrum, size, period, TRACKING_ORDERS / mesh)
    first, last = np.interp([0, len(signal) - 1], places, passes)
    count, samples = int(last - first), int(np.ceil(period))
    wanted = np.interp(first + np.arange(count * samples) / samples, passes, places) * UPSAMPLING
    fine, before = scipy.fft.irfft(spectrum * UPSAMPLING, size * UPSAMPLING), wanted.astype(int)
    resampled = fine[before] + (wanted - before) * (fine[before + 1] - fine[before])
    return np.asarray(resampled.reshape(count, samples))


def by_turn(passes: np.ndarray, teeth: float) -> np.ndarray:
    """Tooth passes (passes, ...) as the whole turns of a gear, (turns, teeth, ...)."""
    count = max(round(teeth), 1)
    turns = len(passes) // count
    return passes[: turns * count].reshape(turns, count, *passes.shape[1:])


def _mesh_phase(
    spectrum: np.ndarray, size: int, period: float, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Places in the signal, and the tooth passes up to each, from the strongest mesh harmonic.

    `period` is a pass in samples, and `width` the band tracked, as a share of the mesh frequency.
    """
    reach = max(int(min(width, 0.25) * size / period), 1)
    centres = np.rint(TRACKED_HARMONICS * size / period).astype(int)
    bands = np.pad(spectrum, (0, centres[-1] + reach))[
        centres[:, None] + np.arange(-reach, reach + 1)
    ] * np.hanning(2 * reach + 1)
    best, steps = (
        int((np.abs(bands) ** 2).sum(axis=1).argmax()),
        scipy.fft.next_fast_len(16 * reach),
    )
    baseband = scipy.fft.ifft(np.roll(np.pad(bands[best], (0, steps - 2 * reach - 1)), -reach))
    shares = np.arange(steps) / steps
    cycles = centres[best] * shares + np.unwrap(np.angle(baseband).astype(float)) / (2 * np.pi)
    return shares * size, cycles / TRACKED_HARMONICS[best]
