"""A bearing's indicators and default diagnosis, beside MiniRocket on the same signal."""

import numpy as np

from benchmarks.speed.work import Job, Work
from ml_core.vibration.condition_model import Plant
from ml_core.vibration.dsp import windows
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.models import held_out_model
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral import views
from ml_core.vibration.spectral.model import MOST_CLIPS_SCORED, Settings, SpectralModel
from ml_core.vibration.train import Defect, Train

RATE_HZ, RPM, WINDOW = 12_000, 1797, 2048
ORDERS = {"inner": 5.415, "outer": 3.585, "ball": 4.714}
CLASSES = {"normal": (1.0, 0)} | {
    f"{fault}_{size}": (order, size) for fault, order in ORDERS.items() for size in (2, 4, 8)
}


def _recordings(count: int, seconds: int, seed: int) -> list[Recording]:
    """Noise, with a ringing impact at the order of each class in turn."""
    rng, time, found = np.random.default_rng(seed), np.arange(seconds * RATE_HZ) / RATE_HZ, []
    for number in range(count):
        label, (order, size) = list(CLASSES.items())[(number + seed) % len(CLASSES)]
        since = time % (60 / RPM / order)
        ringing = size * np.exp(-800 * since) * np.sin(2 * np.pi * 3000 * since)
        samples = (ringing + rng.normal(size=len(time))).astype(np.float32)[:, None]
        found.append(Recording(samples, RATE_HZ, RPM, "pump", label))
    return found


def _training() -> list[Recording]:
    return _recordings(len(CLASSES), 3, seed=0)


def _scored(job: Job) -> tuple[list[Recording], float]:
    """Recordings that the default model covers whole, and their millions of samples."""
    recordings = _recordings(*((20, 10) if job.large else (1, 1)), seed=1)
    assert all(len(r.samples) <= MOST_CLIPS_SCORED * views.clip_length(r) for r in recordings)
    return recordings, sum(len(r.samples) for r in recordings) / 1e6


def _windows(recording: Recording) -> np.ndarray:
    count = len(recording.samples)
    return windows.cut(recording.samples, windows.spread_starts(count, WINDOW, count), WINDOW).mT


def product(job: Job) -> Work:
    classifier = SpectralModel.fit(_training(), Settings(machines={"pump": Kinematics(ORDERS)}))
    train = Train(defects=[Defect(*fault) for fault in ORDERS.items()])
    model = held_out_model(Plant({"pump": train}, unit="g"), classifier, _training())
    recordings, amount = _scored(job)
    return Work(lambda: [model.diagnose(recording) for recording in recordings], amount)


def peer(job: Job) -> Work:
    from aeon.classification.convolution_based import MiniRocketClassifier
    from numba import get_num_threads

    cuts = [_windows(recording) for recording in _training()]
    model = MiniRocketClassifier(n_jobs=get_num_threads(), random_state=0)
    model.fit(np.vstack(cuts), np.arange(len(cuts)).repeat(len(cuts[0])))
    recordings, amount = _scored(job)

    def votes() -> list[np.intp]:
        guesses = model.predict(np.vstack([_windows(recording) for recording in recordings]))
        return [np.bincount(own).argmax() for own in np.split(guesses, len(recordings))]

    return Work(votes, amount)
