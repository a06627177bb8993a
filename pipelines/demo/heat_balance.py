"""Simulates 77 signals of a boiling water reactor's heat balance, every ten minutes.

The plant runs mostly at full power, with reductions, shutdowns and start-ups. The sea and the air
follow the seasons, the condenser fouls, and the two feedwater lines share the flow unevenly. Most
quantities have several sensors, each with its own calibration, lag, noise and resolution.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

START, TRAIN_UNTIL, END = "2025-05-31", "2026-01-15", "2026-02-14 23:50"
DAY = 144
# The first day, its length in days, and the power meanwhile.
OUTAGES = (
    (19, 2.5, 0.0),
    (47, 0.6, 0.6),
    (88, 4, 0.0),
    (120, 1, 0.75),
    (151, 1.5, 0.0),
    (178, 0.5, 0.55),
    (206, 1.2, 0.0),
    (219, 0.7, 0.7),
    (247, 0.8, 0.65),
)


def _lagged(values: np.ndarray, rows: float) -> np.ndarray:
    keep = np.exp(-1 / rows)
    return np.asarray(lfilter([1 - keep], [1, -keep], values - values[0]) + values[0])


def _wander(rng: np.random.Generator, count: int, rows: float) -> np.ndarray:
    """Unit variance, and a memory of `rows`."""
    return _lagged(np.append(0, rng.normal(size=count - 1)), rows) * (2 * rows) ** 0.5


def _quantities(
    times: pd.DatetimeIndex, rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, int, float]]:
    """By name: the true value, the number of sensors on it, and their noise."""
    count, days = len(times), np.arange(len(times)) / DAY

    def wander(days: float) -> np.ndarray:
        return _wander(rng, count, days * DAY)

    power = 1 + 0.004 * wander(1)
    for start, length, level in OUTAGES:  # down in four hours, and up in fourteen
        power *= np.interp(
            days, start + np.array([0, 1 / 6, length, length + 0.6]), [1, level, level, 1]
        )
    running, warm = np.clip(power / 0.15, 0, 1), _lagged(np.clip(power / 0.15, 0, 1), 30)
    season = np.cos(2 * np.pi * (times.day_of_year.to_numpy() - 215) / 365)
    sea = 10 + 7 * season + 0.9 * wander(4)
    air = 8 + 10 * season + 3 * wander(2) - 3 * np.cos(2 * np.pi * (days - 0.1))

    steam = 620 * power * (1 + 0.001 * wander(0.1))
    split = 0.5 + 0.004 * wander(3)
    cooling = 31 + 0.5 * wander(2)
    rise = 780 * power / (4.0 * cooling) * 1.5
    condenser = sea + rise + (4 + 0.3 * wander(20)) * _lagged(power, 2) + 2
    vacuum = 6.11 * np.exp(17.27 * condenser / (condenser + 237.3))
    reactor = 8 + 60 * warm + 2 * power + 0.05 * wander(0.2)
    electric = 405 * np.clip(power - 0.06, 0, None) / 0.94 * (1 - 0.0006 * (vacuum - 35))

    quantities = {
        "thermal_power_MW": (1200 * power, 4, 2.5),
        "generator_power_MW": (electric, 3, 0.5),
        "steam_flow_kg_s": (steam, 4, 2.0),
        "feed_flow_line1_kg_s": (steam * split, 3, 0.9),
        "feed_flow_line2_kg_s": (steam * (1 - split), 3, 0.9),
        "condensate_flow_kg_s": (0.72 * _lagged(steam, 1) + 25, 3, 2.0),
        "recirculation_flow_kg_s": (1500 + 2700 * power**2 + 25 * wander(5), 3, 10),
        "reactor_pressure_bar": (reactor, 4, 0.04),
        "steam_temperature_C": (100 * reactor**0.247, 3, 0.12),
        "turbine_inlet_pressure_bar": ((reactor - 4 * power**2) * running, 2, 0.06),
        "reheater_pressure_bar": (0.05 + 7.8 * power, 2, 0.015),
        "reheater_temperature_C": (60 + 175 * warm + 22 * _lagged(power, 4), 2, 0.2),
        "condenser_pressure_mbar": (vacuum, 3, 0.15),
        "condensate_temperature_C": (_lagged(condenser, 2) - 0.5, 2, 0.06),
        "sea_inlet_temperature_C": (sea, 4, 0.04),
        "sea_outlet_temperature_C": (sea + _lagged(rise, 1), 4, 0.05),
        "cooling_flow_m3_s": (cooling, 3, 0.08),
        "feed_pump_speed_rpm": (900 + 3400 * power**0.7, 2, 6),
        "feed_pressure_bar": (reactor + 3 + 9 * power**2, 2, 0.1),
        "air_temperature_C": (air, 3, 0.1),
        "generator_winding_C": (25 + 0.3 * _lagged(air, 30) + 55 * _lagged(power**2, 9), 2, 0.2),
        "grid_frequency_Hz": (50 + 0.02 * wander(0.01), 1, 0.002),
    }
    for stage, (top, pressure) in enumerate(
        ((62, 0.3), (95, 1.0), (128, 2.9), (158, 6.4), (184, 12)), 1
    ):
        heating = _lagged(power**0.25, 1 + stage / 2) * (1 + 0.001 * wander(10))
        quantities[f"heater{stage}_outlet_C"] = (condenser + (top - condenser) * heating, 2, 0.1)
        quantities[f"heater{stage}_pressure_bar"] = (0.03 + pressure * power, 1, pressure / 500)
    return quantities


def simulate(seed: int = 0) -> pd.DataFrame:
    """Sound readings, indexed by UTC time. Sensors on one quantity end in _a, _b and so on."""
    rng, times = (
        np.random.default_rng(seed),
        pd.date_range(START, END, freq="10min", tz="UTC", name="time"),
    )
    readings = {}
    for name, (truth, sensors, noise) in _quantities(times, rng).items():
        for letter in "abcd"[:sensors]:
            reading = _lagged(truth, rng.uniform(0.1, 0.5)) + noise * rng.normal(0, 2)
            reading += noise * (
                rng.normal(size=len(times)) + 0.5 * _wander(rng, len(times), 5 * DAY)
            )
            readings[f"{name}_{letter}"] = reading.round(1 - int(np.floor(np.log10(noise))))
    return pd.DataFrame(readings, times)
