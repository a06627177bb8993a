"""What the DA-RNN and Informer rows share: the history, its batches and the training loop."""

from collections.abc import Sequence
from itertools import chain, islice, repeat

import numpy as np
from torch import nn

from benchmarks.speed.work import Job, Work
from ml_core.sensors.estimators.base import Rows, Settings
from ml_core.sensors.estimators.papers import LEARNING_RATE, WindowEstimator
from ml_core.training.loop import Recipe, train
from ml_core.training.step import Objective

TAGS, DAY = 77, 144


def estimator_for(job: Job, kind: type[WindowEstimator]) -> WindowEstimator:
    estimator = kind(Settings(), TAGS, list(range(TAGS)))
    estimator.network.to(job.device)
    return estimator


def training(
    job: Job,
    estimator: WindowEstimator,
    steps: int,
    rivals: Sequence[tuple[nn.Module, Objective]] = (),
) -> Work:
    """So many of the estimator's batches, for its own network, or for each rival in float32."""
    count = DAY * (365 if job.large else 1) + estimator.memory
    values = np.random.default_rng(0).standard_normal((count, TAGS), np.float32)
    times = np.datetime64("2025-01-01", "us") + np.arange(count) * np.timedelta64(10, "m")
    epoch = estimator._batches(Rows(values, times), shuffle=True)
    endless = chain.from_iterable(draw() for draw in repeat(epoch))
    full = (batch for batch in endless if len(batch[0]) == estimator.batch)
    reduced = estimator.mixed_precision and not rivals
    recipe = Recipe(1, LEARNING_RATE, mixed_precision=reduced, cuda_graphs=not rivals)
    steps *= job.steps_factor

    def run() -> None:
        for network, objective in rivals or [(estimator.network, estimator._objective)]:
            train(network.to(job.device), objective, lambda: islice(full, steps), None, recipe)

    return Work(run, steps * estimator.batch)
