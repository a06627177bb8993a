"""DA-RNN's training for 77 targets, beside one plain network after another."""

from torch import nn

from benchmarks.plain.darnn import PlainDARNN
from benchmarks.speed.windowed import TAGS, estimator_for, training
from benchmarks.speed.work import Job, Work
from ml_core.sensors.estimators.papers import DarnnEstimator
from ml_core.training.step import Batch, Figures

PLAIN_NETWORKS = {"cpu": 7, "cuda": 1}  # all cost the same, so a few give the rate per target


def _steps(job: Job) -> int:
    return 4 if job.large else 1


def _squared_error(network: nn.Module, batch: Batch) -> Figures:
    return {"loss": nn.functional.mse_loss(network(batch[0]), batch[2][:, network.target])}


def product(job: Job) -> Work:
    work = training(job, estimator_for(job, DarnnEstimator), _steps(job))
    return Work(work.run, work.amount * TAGS)


def peer(job: Job) -> Work:
    estimator = estimator_for(job, DarnnEstimator)
    count = PLAIN_NETWORKS[job.device]
    rivals = [(PlainDARNN(estimator.network, n), _squared_error) for n in range(count)]
    work = training(job, estimator, _steps(job), rivals)
    return Work(work.run, work.amount * count)
