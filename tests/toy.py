"""Simulated toy problems: machines that hum at their own pitch, and a small plant."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

RATE_HZ = 8000
PITCHES_HZ = {"normal": 300, "inner": 1100, "outer": 2300}


def hum(label, count=6000, seed=0, rate_hz=RATE_HZ):
    rng = np.random.default_rng([seed, PITCHES_HZ[label]])
    phase = 2 * np.pi * PITCHES_HZ[label] * np.arange(count) / rate_hz + rng.uniform(0, 6)
    return (np.sin(phase) + rng.normal(0, 0.3, count)).astype(np.float32)


def plant(rows=3000, seed=0):
    """Three hidden quantities with three sensors each, twins that nothing else vouches for, and
    a coarse, a lone, a constant and an empty tag."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2026-01-01", periods=rows, freq="10min", tz="UTC", name="time", unit="us")

    def hidden(period):
        wander = lfilter([0.1], [1, -0.97], rng.normal(size=rows))
        return np.sin(2 * np.pi * np.arange(rows) / period) + wander

    tags = {}
    for name, level, period in (("flow", 50, 144), ("heat", 80, 101), ("load", 30, 233)):
        truth = level + 5 * hidden(period)
        tags |= {f"{name}_{n}": truth + rng.normal(0, 0.08, rows) for n in (1, 2, 3)}
    twin = 20 + 2 * hidden(77)
    tags |= {f"twin_{n}": twin + rng.normal(0, 0.03, rows) for n in (1, 2)}
    tags |= {"coarse": 8 * np.round(tags["load_1"] / 8), "lone": 5 + rng.normal(size=rows)}
    return pd.DataFrame(tags | {"constant": 1.0, "empty": np.nan}, time)
