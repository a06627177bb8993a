"""Plants a sensor fault in a table of readings."""

import numpy as np
import pandas as pd

FAULTS = ("bias", "drift", "stuck", "noise")


def inject(
    readings: pd.DataFrame, tag: str, kind: str, start: int, size: float, rng: np.random.Generator
) -> pd.DataFrame:
    """From row `start` on. `size` is the bias, the drift at the end, or the noise's level."""
    values = readings[tag].to_numpy(np.float64, copy=True)
    faulty = values[start:]
    match kind:
        case "bias":
            faulty += size
        case "drift":
            faulty += np.linspace(0, size, len(faulty))
        case "stuck":
            faulty[:] = faulty[0]
        case "noise":
            faulty += rng.normal(0, abs(size), len(faulty))
        case _:
            raise ValueError(f"{kind} is not one of {FAULTS}")
    changed = readings.copy()
    changed[tag] = values
    return changed
