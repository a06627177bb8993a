"""How loud a machine is: against its own healthy baseline, and as the velocity of ISO 20816."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.vibration.thresholds import DEFAULTS, Thresholds

VELOCITY_BAND_HZ = (10, 1000)
# To mm/s or mm/s², and how many times to integrate.
UNITS = {
    "g": (9806.65, 1),
    "mg": (9.80665, 1),
    "m/s2": (1000.0, 1),
    "mm/s2": (1.0, 1),
    "m/s": (1000.0, 0),
    "mm/s": (1.0, 0),
    "in/s": (25.4, 0),
}


def level_db(clip: np.ndarray) -> float:
    return float(10 * np.log10(clip.var(axis=0, dtype=np.float64).mean() + 1e-300))


@dataclass(frozen=True)
class Baseline:
    """A healthy machine's level in dB, as a line over the log of its speed."""

    level: float
    slope: float
    spread: float
    log_speeds: list[float]  # lowest, mean and highest

    @classmethod
    def fit(
        cls, levels: np.ndarray, speeds_hz: np.ndarray, thresholds: Thresholds = DEFAULTS
    ) -> Self:
        logs = np.log10(speeds_hz)
        offsets, rises = logs - logs.mean(), levels - levels.mean()
        # Pulled towards the usual slope, which is all there is to go by at a single speed.
        slope = (np.mean(offsets * rises) + 1e-3 * thresholds.usual_slope_db) / (
            offsets.var() + 1e-3
        )
        spread = (rises - slope * offsets).std()
        return cls(levels.mean(), slope, spread, [logs.min(), logs.mean(), logs.max()])

    def rise(
        self, level: float, speed_hz: float, thresholds: Thresholds = DEFAULTS
    ) -> tuple[float, float]:
        """The dB above the baseline, and how many would be a departure."""
        (low, middle, high), log = self.log_speeds, np.log10(speed_hz)
        allowed = max(thresholds.least_rise_db, thresholds.rise_deviations * self.spread)
        allowed += thresholds.slope_error_db * max(low - log, log - high, 0)
        return float(level - self.level - self.slope * (log - middle)), float(allowed)


def velocity_rms(clip: np.ndarray, rate_hz: float, unit: str) -> float:
    """In mm/s, from 10 to 1000 Hz, of the loudest channel."""
    factor, integrations = UNITS[unit]
    window, hz = np.hanning(len(clip))[:, None], np.fft.rfftfreq(len(clip), 1 / rate_hz)
    band = (hz >= VELOCITY_BAND_HZ[0]) & (hz <= VELOCITY_BAND_HZ[1])
    spectrum = np.fft.rfft((clip - clip.mean(axis=0)) * window, axis=0)[band]
    power = np.abs(spectrum / (2 * np.pi * hz[band, None]) ** integrations) ** 2
    return float(
        factor * np.sqrt(2 * power.sum(axis=0).max() / len(clip) / ((window**2).sum() or 1))
    )
