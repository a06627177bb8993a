"""A simulated toy problem: each condition hums at its own pitch."""

import numpy as np

RATE_HZ = 8000
PITCHES_HZ = {"normal": 300, "inner": 1100, "outer": 2300}


def hum(label, count=6000, seed=0, rate_hz=RATE_HZ):
    rng = np.random.default_rng([seed, PITCHES_HZ[label]])
    phase = 2 * np.pi * PITCHES_HZ[label] * np.arange(count) / rate_hz + rng.uniform(0, 6)
    return (np.sin(phase) + rng.normal(0, 0.3, count)).astype(np.float32)
