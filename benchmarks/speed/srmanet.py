"""SRMANet's training at the paper's size. Both sides draw and augment their windows alike."""

import numpy as np
from torch import nn

from benchmarks.plain.srmanet import PlainSRMANet
from benchmarks.speed.work import Job, Work
from ml_core.training.loop import Recipe
from ml_core.training.progress import ignore
from ml_core.vibration.networks.classifier import LEARNING_RATE
from ml_core.vibration.networks.sampler import BATCH, Sampler
from ml_core.vibration.networks.srmanet import SRMANet

CLASSES, WINDOW, RATE_HZ = 10, 2048, 12_000


def _epoch(job: Job, network: nn.Module, tuned: bool) -> Work:
    recordings, seconds, steps = (10, 60, 6) if job.large else (1, 1, 2)
    rng, count = np.random.default_rng(0), steps * job.steps_factor * BATCH
    signals = rng.standard_normal((CLASSES, recordings, seconds * RATE_HZ, 1), np.float32)
    sampler = Sampler(network.to(job.device), [list(own) for own in signals], WINDOW, count, rng)
    recipe = Recipe(1, LEARNING_RATE, mixed_precision=tuned, cuda_graphs=tuned)
    return Work(lambda: sampler.train(recipe, "benchmark", ignore), count)


def product(job: Job) -> Work:
    return _epoch(job, SRMANet(1, CLASSES, WINDOW), tuned=True)


def peer(job: Job) -> Work:
    return _epoch(job, PlainSRMANet(SRMANet(1, CLASSES, WINDOW)), tuned=False)
