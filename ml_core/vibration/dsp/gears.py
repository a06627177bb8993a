"""What a gear mesh says: the true shaft speed, and how evenly each gear's teeth carry."""

import numpy as np

from ml_core.vibration.dsp.spectra import BANDS, Spectra
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

MESH_HARMONICS = np.arange(1, 4)
SIDEBANDS = np.arange(1, 11)


def refined_speed(
    spectra: Spectra, shaft_hz: float, mesh: float, error: float, thresholds: Thresholds = DEFAULTS
) -> float | None:
    """The speed within `error` at which the mesh's harmonics are strongest, if they stand out."""
    speeds = shaft_hz * (1 + np.linspace(-error, error, 241))
    power = np.interp(mesh * MESH_HARMONICS[:, None] * speeds, spectra.hz, spectra.power, right=0)
    comb = np.sqrt(power).sum(axis=0)
    prominent = comb.max() ** 2 > thresholds.mesh_prominence * np.median(comb) ** 2
    return float(speeds[comb.argmax()]) if prominent else None


def gear_size(machine: Kinematics) -> int:
    combs = len(machine.gears) + len(machine.faults)
    return len(MESH_HARMONICS) + len(BANDS) * (2 + combs) + len(machine.gears) + 1


def gear_features(spectra: Spectra, shaft_hz: float, machine: Kinematics) -> np.ndarray:
    """In logarithms: the mesh's harmonics, its sidebands, and each part's mark on the envelopes."""
    mesh_hz = (machine.mesh or 0) * shaft_hz

    def power(hz: np.ndarray, reach: int) -> np.ndarray:
        bins = np.rint(hz / spectra.hz[1]).astype(int)[..., None] + np.arange(-reach, reach + 1)
        return np.asarray(spectra.power.take(bins, mode="clip").sum(axis=-1))

    def depth(hz: np.ndarray) -> np.ndarray:
        bins = np.rint(hz / spectra.envelope_hz[1]).astype(int)[:, None] + np.arange(-1, 2)
        return np.asarray(
            (spectra.depths.take(bins, axis=1, mode="clip").max(axis=2) ** 2).mean(axis=1)
        )

    harmonics = power(mesh_hz * MESH_HARMONICS, 3)
    offsets = np.concatenate([SIDEBANDS, -SIDEBANDS]) * shaft_hz
    sidebands = [np.median(power(mesh_hz + order * offsets, 1)) for order in machine.gears]
    between = depth((SIDEBANDS * 0.77 + 0.13) * shaft_hz)
    combs = [
        depth(order * SIDEBANDS * shaft_hz) / between
        for order in (*machine.gears, *machine.faults.values())
    ]
    parts = (
        harmonics / harmonics[0],
        np.array([*sidebands, np.median(spectra.power)]) / harmonics[0],
        depth(np.array([mesh_hz])),
        between,
        *combs,
    )
    return np.log(np.concatenate(parts))
