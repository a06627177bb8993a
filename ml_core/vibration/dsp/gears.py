"""What a gear mesh says: the true shaft speed, and how evenly each gear's teeth carry."""

import numpy as np
import scipy

from ml_core.vibration.dsp.spectra import Spectra
from ml_core.vibration.dsp.synchronous import FEWEST_TURNS, SynchronousAverage, by_tooth, by_turn
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

MESH_HARMONICS = np.arange(1, 4)
PER_GEAR = 4
LEAST_DEVIATION = 0.01  # of the mesh's amplitude: sound teeth differ by as much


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
    return 1 + PER_GEAR * len(machine.gears)


def gear_features(
    clip: np.ndarray, rate_hz: float, shaft_hz: float, machine: Kinematics
) -> np.ndarray:
    """In logarithms, and against the mesh's own amplitude, with which speed and load drop out.

    First the mesh's distortion. Then, for each gear, how unevenly its teeth carry, and its
    residual's RMS, peak and FM4. NaN marks what the clip is too short to show.
    """
    features, mesh = np.full(gear_size(machine), np.nan), machine.mesh or 0
    passes = by_tooth(clip, rate_hz, shaft_hz, mesh)
    if not len(passes):
        return features
    harmonics = scipy.fft.rfft(passes)[:, 1 : 1 + len(MESH_HARMONICS)] * 2 / passes.shape[1]
    usual = harmonics.mean(axis=0)
    amplitude = np.linalg.norm(usual)
    carried = (harmonics @ usual.conj()).real / amplitude**2
    features[0] = np.abs(usual[1:]).sum() / np.abs(usual[0]) + LEAST_DEVIATION
    teeth = [round(mesh / order) for order in machine.gears]
    for number, own in enumerate(features[1:].reshape(-1, PER_GEAR)):
        turns = by_turn(passes / amplitude, teeth[number])
        if len(turns) >= FEWEST_TURNS:
            average, others = SynchronousAverage.of(turns), teeth[:number] + teeth[number + 1 :]
            own[:] = (
                _recurring_rms(by_turn(carried, teeth[number]), others),
                _recurring_rms(turns, others),
                np.abs(average.residual).max() + LEAST_DEVIATION,
                max(average.fm4, 1),
            )
    return np.log(features)


def _recurring_rms(turns: np.ndarray, other_teeth: list[int]) -> float:
    """Of what recurs in (turns, teeth, ...) with this gear alone: not the mesh, nor the noise."""
    teeth, flat = turns.shape[1], turns.reshape(len(turns), -1)
    spectra = scipy.fft.rfft(flat) / flat.shape[1]
    noise = 2 * spectra.var(axis=0, ddof=1) / len(spectra)
    power = 2 * np.abs(spectra.mean(axis=0)) ** 2 - noise
    orders = np.arange(len(power))
    own = orders % teeth != 0
    # Gears whose teeth have a common factor share orders, and one may have none to itself.
    for other in other_teeth:
        if other % teeth:
            own &= orders * other % teeth != 0
    # Below the estimate's own error, its logarithm would be all noise.
    least = max(float(np.linalg.norm(noise[own])), LEAST_DEVIATION**2)
    return float(np.sqrt(max(power[own].sum(), 0) + least))
