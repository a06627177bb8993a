"""Feeds a window network to the training loop: fresh, augmented windows in every epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.training.loop import Recipe, train
from ml_core.training.progress import OnEpoch
from ml_core.training.step import Batch, Objective
from ml_core.vibration.dsp import windows
from ml_core.vibration.networks.augmentation import augmented
from ml_core.vibration.recording import Excerpt, Samples

BATCH = 16
VALIDATION_SHARE = 0.1
SMOOTHING = 0.1  # of the labels
ByClass = list[list[Samples]]


def classification(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    cut, classes = batch
    logits = network(cut)
    return {
        "loss": nn.functional.cross_entropy(logits, classes, label_smoothing=SMOOTHING),
        "accuracy": (logits.argmax(1) == classes).float().mean(),
    }


def pretraining(network: Any, batch: Batch) -> dict[str, Tensor]:
    return {"loss": network.pretraining_loss(batch[0])}


def with_validation(whole: ByClass, window: int) -> tuple[ByClass, ByClass | None]:
    """Heads to train on and tails to validate on; no tails unless all classes have some."""
    heads: ByClass = [[] for _ in whole]
    tails: ByClass = [[] for _ in whole]
    for members, own_heads, own_tails in zip(whole, heads, tails, strict=True):
        for number, samples in enumerate(members, start=1):
            cut = windows.cut_tail(len(samples), window, VALIDATION_SHARE)
            if cut and cut[0] >= 2 * window:
                own_heads.append(Excerpt(samples, 0, cut[0]))
                own_tails.append(Excerpt(samples, cut[1], len(samples)))
            else:  # too short to cut, but of many such, some can validate whole
                spare = number % round(1 / VALIDATION_SHARE) == 0
                (own_tails if spare else own_heads).append(samples)
    return (heads, tails) if all(tails) else (whole, None)


def _beside(network: nn.Module, array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(next(network.parameters()).device)


def batches_for(network: nn.Module, array: np.ndarray) -> tuple[Tensor, ...]:
    return _beside(network, array).split(BATCH)


@dataclass(frozen=True)
class Sampler:
    """An epoch draws `count` windows from `training`."""

    network: nn.Module
    training: ByClass
    window: int
    count: int
    rng: np.random.Generator

    def train(
        self,
        recipe: Recipe,
        stage: str,
        on_epoch: OnEpoch,
        validation: ByClass | None = None,
        objective: Objective = classification,
    ) -> None:
        def batches(cut: Tensor, classes: np.ndarray) -> Iterator[Batch]:
            return zip(cut.split(BATCH), batches_for(self.network, classes), strict=True)

        def fresh() -> Iterator[Batch]:
            cut, classes = windows.draw(self.training, self.count, self.window, self.rng)
            return batches(augmented(_beside(self.network, cut), self.rng), classes)

        fixed = validation and windows.draw(
            validation, max(self.count // 4, len(validation)), self.window, self.rng
        )
        checks = (lambda: batches(_beside(self.network, fixed[0]), fixed[1])) if fixed else None
        train(self.network, objective, fresh, checks, recipe, stage, on_epoch)
