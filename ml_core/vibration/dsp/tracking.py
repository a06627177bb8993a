"""Order tracking: resamples a signal at equal angles of its shaft, so that its lines stay sharp."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy

from ml_core.vibration.dsp.spectra import KEPT

PER_TURN = 48  # samples of the slow signals in which the speed is sought
MOST_CHANGE = 0.25  # of the mean speed, either way
COARSE_STEP = 0.02
LEAST_SHARPENING = 1.5  # less than this, and the speed counts as steady
LEAST_SHARPNESS = 4.0  # noise has 2
SMOOTHING_ORDERS = 2.0


def ramp(change: float, seconds: float) -> list[tuple[float, float]]:
    """The speeds, as `Recording.speeds`, of a steady change from 1 - change to 1 + change."""
    return [(0.0, 1 - change), (seconds, 1 + change)]


def at_equal_angles(
    samples: np.ndarray, rate_hz: float, speeds: Sequence[Sequence[float]]
) -> tuple[np.ndarray, float]:
    """Samples (time, channels) as if at their mean speed, and that speed as a share."""
    places = np.arange(len(samples), dtype=float)
    times, shares = np.transpose(speeds)
    speed = np.interp(places / rate_hz, times, shares)
    angle = np.cumsum(speed) - speed[0]
    wanted = np.interp(np.linspace(0, angle[-1], len(angle)), angle, places)
    columns = [
        scipy.ndimage.map_coordinates(c, [wanted], order=5, mode="mirror") for c in samples.T
    ]
    return np.column_stack(columns), float(speed.mean())


def speed_change(signal: np.ndarray, turns: float) -> float:
    """With no tacho: the steady change that makes the lines sharpest, or 0 if none clearly does.

    The tones and the envelopes are tried apart, as mains hum is sharpest at no change at all.
    """
    slow = _slow_signals(signal, turns)
    changes = np.arange(-MOST_CHANGE, MOST_CHANGE + 1e-9, COARSE_STEP / 2)[1::2]
    coarse = _sharpness(slow, changes)
    steady = coarse[:, np.abs(changes).argmin()]
    best = int((coarse.max(axis=1) - steady).argmax())
    if coarse[best].max() <= steady[best]:
        best = int(steady.argmax())
    change, step, peak = changes[coarse[best].argmax()], COARSE_STEP, 0.0
    while step * turns > 0.1:
        step /= 3
        changes = change + step * np.arange(-2, 3)
        fine = _sharpness(slow[best : best + 1], changes)[0]
        change, peak = changes[fine.argmax()], fine.max()
    clear = peak > max(LEAST_SHARPNESS, LEAST_SHARPENING * steady[best])
    return float(change) if clear else 0.0


def _slow_signals(signal: np.ndarray, turns: float) -> np.ndarray:
    """(signals, time): the low orders, and the envelopes of two bands, each with a flat floor."""
    spectrum = scipy.fft.rfft((signal - signal.mean()).astype(np.float32))
    count = len(spectrum)
    kept = min(int(turns * PER_TURN / 4), count // 4)
    white = _whitened(spectrum, count // 64)
    bands = (white[count // 8 : count // 2], white[count // 2 : count * 7 // 8])
    size = scipy.fft.next_fast_len(max(len(bands[0]), 2 * kept))
    rows = [
        spectrum[:kept],
        *(scipy.fft.rfft(np.abs(scipy.fft.ifft(b, size)))[:kept] for b in bands),
    ]
    low = np.array([_whitened(row, int(SMOOTHING_ORDERS * turns)) for row in rows])
    low[:, : int(0.7 * turns)] = 0
    low /= np.abs(low).max(axis=1, keepdims=True) + 1e-20
    return np.asarray(scipy.fft.irfft(low, scipy.fft.next_fast_len(4 * kept, real=True)))


def _whitened(spectrum: np.ndarray, width: int) -> np.ndarray:
    logs = scipy.ndimage.uniform_filter1d(np.log(np.abs(spectrum) + 1e-20), max(width, 8))
    return np.asarray(spectrum * np.exp(-logs))


def _sharpness(slow: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """(signals, changes): the mean square of the power spectrum, over its squared mean."""
    count = slow.shape[1]
    nearest, window = _warps(count, *changes.tolist())
    spectrum = scipy.fft.rfft(slow.take(nearest, axis=1, mode="clip") * window)
    power = np.abs(spectrum[..., : count // 4]) ** 2 + 1e-12
    return np.asarray((power**2).mean(axis=-1) / power.mean(axis=-1) ** 2)


@lru_cache(4 * KEPT)
def _warps(count: int, *changes: float) -> tuple[np.ndarray, np.ndarray]:
    """For each change, the sample that is nearest to each equal angle; and a window."""
    change = np.array(changes, np.float32)[:, None]
    angle = np.linspace(0, 1, count, dtype=np.float32)
    # Solves angle = time + change * (time ** 2 - time), in a form that holds at no change.
    time = 2 * angle / (1 - change + np.sqrt((1 - change) ** 2 + 4 * change * angle))
    return np.rint(time * (count - 1)).astype(np.intp), np.sin(np.pi * angle)
