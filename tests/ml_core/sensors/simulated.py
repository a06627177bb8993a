"""A simulated pumping station, whose two pumps stop singly."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

DAY = 144


def station(days=70, seed=0):
    """Each pump has a power, a flow, a valve and a bearing. Three meters read the header, two
    vanes the wind, and a filter fouls by itself."""
    rng, rows = np.random.default_rng(seed), days * DAY
    time = pd.date_range("2026-01-01", periods=rows, freq="10min", tz="UTC", name="time", unit="us")

    def wander(memory=0.99):
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=rows))

    def noise(size):
        return rng.normal(0, size, rows)

    demand = 60 + 15 * np.sin(2 * np.pi * np.arange(rows) / DAY) + 6 * wander()
    tags = {f"header_{n}": demand / 10 + noise(0.01) for n in (1, 2, 3)}
    for name in "AB":
        runs = np.repeat(rng.random(rows // 12) > 0.03, 12)
        tags[f"{name}_power"] = runs * (2.5 * demand + noise(1))
        tags[f"{name}_flow"] = runs * (demand + noise(0.5))
        tags[f"{name}_valve"] = np.where(runs, demand / 2 + noise(0.3), 90.0)
        tags[f"{name}_bearing"] = 50 + demand / 20 + 1.2 * wander(0.9)
    tags |= {f"stage_{n}": n * demand + noise(0.3 * n) for n in (2, 3, 4, 5)}
    wind = np.cumsum(noise(8))
    tags |= {"vane_1": (wind + noise(2)) % 360, "vane_2": (wind + 15 + noise(2)) % 360}
    tags["pressure_sp"] = np.repeat(rng.choice([4.0, 4.5, 6.0], days), DAY)
    tags["mode"] = np.repeat(rng.choice([0, 1, 2], 2 * days), DAY // 2)
    tags["energy"] = np.cumsum(tags["A_power"]) / 6
    return pd.DataFrame(tags, time).astype(float)


def stopped(readings, pump, rows):
    readings = readings.copy()
    for tag, value in (("power", 0), ("flow", 0), ("valve", 90)):
        readings.iloc[rows, readings.columns.get_loc(f"{pump}_{tag}")] = value
    return readings


def added(readings, tag, size, start, stop=None, ramp=1):
    """`size` is reached `ramp` rows after `start`."""
    rows = np.arange(len(readings))
    change = size * np.clip((rows - start + 1) / ramp, 0, 1) * (rows < (stop or len(rows)))
    return readings.assign(**{tag: readings[tag] + change})
