"""Informer's training at the paper's size, beside neuralforecast's network in the same loop."""

import logging

from torch import nn

from benchmarks.speed.windowed import estimator_for, training
from benchmarks.speed.work import Job, Work
from ml_core.sensors.estimators.papers import InformerEstimator
from ml_core.sensors.networks.informer import DROPOUT, HEADS, PAPER_WIDTH
from ml_core.training.step import Batch, Figures


def _steps(job: Job) -> int:
    return 10 if job.large else 2


def _squared_error(network: nn.Module, batch: Batch) -> Figures:
    """That network reads one signal, so it gets one tag of each window."""
    values, _, truth = batch
    forecast = network({"insample_y": values[:, :-1, :1], "futr_exog": None})
    return {"loss": nn.functional.mse_loss(forecast[:, 0], truth[:, :1])}


def product(job: Job) -> Work:
    return training(job, estimator_for(job, InformerEstimator), _steps(job))


def peer(job: Job) -> Work:
    from neuralforecast.models import Informer

    logging.disable(logging.INFO)  # it would announce its seed in the middle of the table
    estimator = estimator_for(job, InformerEstimator)
    network = Informer(
        h=1,
        input_size=estimator.memory,
        decoder_input_size_multiplier=0.5,
        hidden_size=PAPER_WIDTH,
        conv_hidden_size=4 * PAPER_WIDTH,
        n_head=HEADS,
        dropout=DROPOUT,
        factor=5,
        encoder_layers=2,
        decoder_layers=1,
    )
    return training(job, estimator, _steps(job), [(network, _squared_error)])
