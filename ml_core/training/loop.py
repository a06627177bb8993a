"""The one training loop: device, precision, learning rate, early stopping, checkpoints."""

import copy
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, ReduceLROnPlateau

from ml_core.errors import ModelError
from ml_core.training.checkpoint import Checkpoint
from ml_core.training.device import has_bfloat16, repeatable, sent
from ml_core.training.progress import Epoch, OnEpoch, ignore
from ml_core.training.step import Batch, Objective, Replayed, Step

Batches = Callable[[], Iterable[Batch]]


@dataclass(frozen=True)
class Recipe:
    """How to train. Early stopping waits `patience` epochs for a gain of `least_gain` in loss."""

    epochs: int
    learning_rate: float
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    patience: int = 10
    least_gain: float = 0.0
    mixed_precision: bool = True
    cuda_graphs: bool = True
    dropout: bool = True
    warm_up_steps: int = 0
    weight_decay: float = 0.0


@repeatable()
def train(
    network: nn.Module,
    objective: Objective,
    training: Batches,
    validation: Batches | None,
    recipe: Recipe,
    stage: str = "fit",
    on_epoch: OnEpoch = ignore,
) -> list[Epoch]:
    """Train `network` in place with Adam, on the device where it lies.

    `training` is called for each epoch's batches. With `validation`, training stops early and
    the network is left with its best weights; without, it is left with its last.
    """
    device = next(network.parameters()).device
    optimiser = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    plateau = ReduceLROnPlateau(optimiser, factor=0.5, patience=recipe.patience // 3)
    cosine = CosineAnnealingLR(optimiser, recipe.epochs) if recipe.schedule == "cosine" else None
    warm_up = (
        LinearLR(optimiser, 0.01, total_iters=recipe.warm_up_steps)
        if recipe.warm_up_steps
        else None
    )
    reduced = recipe.mixed_precision and has_bfloat16(device)
    plain = {learn: Step(network, objective, learn, reduced) for learn in (True, False)}
    replay = recipe.cuda_graphs and device.type == "cuda"
    steps = {learn: Replayed(step) for learn, step in plain.items()} if replay else plain

    def sweep(batches: Batches, learn: bool) -> dict[str, float]:
        network.train(learn and recipe.dropout)
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=device))
        count = 0
        for batch in batches():
            for name, value in steps[learn](sent(device, *batch)).items():
                totals[name].add_(value, alpha=len(batch[0]))
            if learn:
                optimiser.step()
                if warm_up:
                    warm_up.step()
            count += len(batch[0])
        return {name: total.item() / count for name, total in totals.items()}

    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "plateau": plateau}
    parts |= {name: part for name, part in (("cosine", cosine), ("warm_up", warm_up)) if part}
    checkpoint = Checkpoint(parts, device)
    progress, history = checkpoint.load(), []
    for number, figures in enumerate(progress.epochs, start=1):
        deque(training(), maxlen=0)  # the caller's own random draws move on as they did then
        history.append(Epoch(stage, number, recipe.epochs, figures, restored=True))
        on_epoch(history[-1])
    checkpoint.restore_randomness()

    while not progress.finished:
        number, figures = len(history) + 1, sweep(training, learn=True)
        if not math.isfinite(figures["loss"]):
            raise ModelError(f"Training diverged in epoch {number}. Try another seed.")
        if validation:
            figures |= {f"validation_{k}": v for k, v in sweep(validation, learn=False).items()}
            loss = figures["validation_loss"]
            if loss < progress.best_loss - recipe.least_gain:
                progress.last_gain = number
            if loss < progress.best_loss:
                progress.best_loss, progress.best = loss, copy.deepcopy(network.state_dict())
            if recipe.schedule == "plateau":
                plateau.step(loss)
        if cosine:
            cosine.step()
        history.append(Epoch(stage, number, recipe.epochs, figures))
        on_epoch(history[-1])
        stalled = validation is not None and number - progress.last_gain >= recipe.patience
        progress.epochs.append(figures)
        progress.finished = stalled or number >= recipe.epochs
        checkpoint.save(progress)
    if progress.best:
        network.load_state_dict(progress.best)
    network.eval().zero_grad()
    return history
