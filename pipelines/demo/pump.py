"""Simulates an accelerometer on a pump's bearing housing, in g."""

from dataclasses import dataclass

import numpy as np

from ml_core.vibration.dsp.level import G_MM_S2
from pipelines.demo.gearbox import BEARING

RATE_HZ = 12_800
RPM = 1480
VANES = 7
HOUSING_HZ = 3400
ORDERS = BEARING.fault_orders()


@dataclass(frozen=True)
class Pump:
    """Tones are in mm/s RMS, and a damaged race's impacts in g.

    `ramp` is the share by which the speed starts below its mean, and ends above it.
    """

    rpm: float = RPM
    unbalance: float = 0.8
    misalignment: float = 0.2
    looseness: float = 0.0
    outer: float = 0.0
    inner: float = 0.0
    ramp: float = 0.0

    def turns(self, seconds: float) -> np.ndarray:
        share = np.arange(int(seconds * RATE_HZ)) / (seconds * RATE_HZ)
        return self.rpm / 60 * seconds * (share + self.ramp * (share**2 - share))

    def record(self, seed: int, seconds: float = 2.0) -> np.ndarray:
        rng, turns = np.random.default_rng(seed), self.turns(seconds)
        tones = {1: self.unbalance, 2: self.misalignment, VANES: 0.15}
        for order in range(3, 11):
            tones[order] = tones.get(order, 0) + self.looseness / order
        signal = rng.normal(0, 0.08 * (self.rpm / RPM) + 0.002, len(turns))
        for order, mm_s in tones.items():
            size = 2**0.5 * mm_s * 2 * np.pi * order * self.rpm / 60 / G_MM_S2
            signal += size * np.sin(2 * np.pi * (order * turns + rng.random()))
        load_zone = 0.6 + 0.4 * np.cos(2 * np.pi * turns)
        strikes = self.outer * _passes(turns * ORDERS["outer"])
        strikes += self.inner * load_zone * _passes(turns * ORDERS["inner"])
        strikes += 0.3 * self.looseness * _passes(turns)
        time = np.arange(RATE_HZ // 200) / RATE_HZ
        ringing = np.exp(-900 * time) * np.sin(2 * np.pi * HOUSING_HZ * time)
        signal += np.convolve(strikes * rng.uniform(0.7, 1.3, len(turns)), ringing)[: len(turns)]
        return (signal * rng.uniform(0.9, 1.1)).astype(np.float32)


def _passes(cycles: np.ndarray) -> np.ndarray:
    return np.diff(np.floor(cycles), prepend=0)
