"""The default sensor model's estimates and alarms for 77 tags, beside AAKR's estimates alone."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import softmax

from benchmarks.speed.work import Job, Work
from ml_core import bundle

INTERVAL_S, DAY = 600, 144
MEMORY_VECTORS, BANDWIDTH = 4000, 0.5


def prepare(folder: Path) -> None:
    """The simulated heat balance, and a model of it with the default settings."""
    from ml_core.sensors.estimators.base import Settings
    from ml_core.sensors.validator import SensorValidator
    from pipelines.demo.heat_balance import TRAIN_UNTIL, simulate

    history = simulate()
    past = history[history.index < TRAIN_UNTIL]
    past.to_parquet(folder / "past.parquet")
    history[len(past) :].to_parquet(folder / "new.parquet")
    bundle.save(SensorValidator.fit(past, INTERVAL_S, Settings())[1], folder)


def _readings(job: Job) -> pd.DataFrame:
    return pd.read_parquet(job.folder / "new.parquet")[: DAY * (30 if job.large else 1)]


def product(job: Job) -> Work:
    model, readings = bundle.load(job.folder), _readings(job)
    return Work(lambda: model.validate(readings), len(readings))


def peer(job: Job) -> Work:
    past, readings = pd.read_parquet(job.folder / "past.parquet").to_numpy(), _readings(job)
    mean, scale = past.mean(axis=0), past.std(axis=0)
    memory = (np.random.default_rng(0).permutation(past)[:MEMORY_VECTORS] - mean) / scale

    def estimate(rows: np.ndarray) -> np.ndarray:
        distances = cdist((rows - mean) / scale, memory, "sqeuclidean")
        return softmax(distances / (-2 * BANDWIDTH**2), axis=1) @ memory * scale + mean

    def by_day() -> np.ndarray:
        days = np.split(np.ascontiguousarray(readings), len(readings) // DAY)
        return np.vstack([estimate(rows) for rows in days])

    return Work(by_day, len(readings))


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
