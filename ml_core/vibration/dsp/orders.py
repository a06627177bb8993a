"""The plain spectrum by shaft order: the true speed, and the tones that go with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from ml_core.vibration.dsp.level import hann
from ml_core.vibration.dsp.lines import medians

SPEED_HARMONICS = np.arange(1, 3)  # higher ones may be a bearing's
ZOOM = 8
LOBE = 2  # lines each side of a tone, under a Hann window


@dataclass(frozen=True)
class OrderSpectrum:
    """`power` is the mean square in each line, by `hz`."""

    hz: np.ndarray
    power: np.ndarray
    shaft_hz: float

    def tones(self, orders: np.ndarray, error: float = 0.0) -> np.ndarray:
        """The RMS of the strongest tone within `error` of each order. 0 above the spectrum."""
        found = []
        for place in orders * self.shaft_hz / self.hz[1]:
            low, high = round(place * (1 - error)), round(place * (1 + error))
            near = self.power[low : high + 1]
            peak = low + int(near.argmax()) if len(near) else len(self.power) + LOBE
            found.append(self.power[max(peak - LOBE, 1) : peak + LOBE + 1].sum())
        return np.sqrt(found)

    def floors(self, orders: np.ndarray, reach: float = 0.5) -> np.ndarray:
        """What `tones` would give for the noise within `reach` orders of each."""
        step = self.shaft_hz / self.hz[1]
        around = np.arange(-(width := max(int(reach * step), 6)), width + 1)
        lines = (np.rint(orders * step).astype(int)[:, None] + around).clip(1, len(self.power) - 1)
        return np.asarray(np.sqrt(medians(self.power[lines]) * (2 * LOBE + 1)) + 1e-30)

    def with_power(self, power: np.ndarray) -> Self:
        return type(self)(self.hz, power, self.shaft_hz)


def shaft_speed(
    signal: np.ndarray, rate_hz: float, nominal_hz: float, error: float, least_db: float
) -> float | None:
    """The speed within `error` at which 1× and 2× are strongest, if they stand out enough."""
    count = len(signal)
    turns = nominal_hz * count / rate_hz
    kept = min(int((SPEED_HARMONICS[-1] + 1) * turns), count // 2)
    slow = scipy.fft.irfft(scipy.fft.rfft(signal.astype(np.float32) * hann(count))[: kept + 1])
    amplitude = np.abs(scipy.fft.rfft(slow, ZOOM * len(slow))) + 1e-30
    shares = 1 + np.linspace(-error, error, 2 * int(error * turns * ZOOM * 3) + 3)
    heights = np.ones((len(SPEED_HARMONICS), len(shares)))
    for own, place in zip(heights, SPEED_HARMONICS * turns * ZOOM, strict=True):
        reach = max(turns * ZOOM / 2, 6 * ZOOM)
        if len(around := amplitude[max(int(place - reach), 0) : int(place + reach)]):
            own[:] = np.interp(place * shares, np.arange(len(amplitude)), amplitude)
            own /= medians(around)
    best = int(np.square(heights).sum(axis=0).argmax())
    decibels = 10 * np.log10(heights[:, best].clip(min=1).prod())  # one alone may be the mains
    clear = decibels >= least_db and 0 < best < len(shares) - 1
    return float(nominal_hz * shares[best]) if clear else None
