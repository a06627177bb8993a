"""Trains and runs DA-RNN and Informer as Tran and Hoffmann do: one step ahead, on the MSE.

Both see the target's own past, so both follow a sensor that drifts.
"""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.errors import ModelError
from ml_core.sensors import gaussian
from ml_core.sensors.estimators import calendar, windows
from ml_core.sensors.estimators.base import HELD_OUT, Estimator, Rows, Settings
from ml_core.sensors.networks import darnn, informer
from ml_core.training.device import exact_inference, placed, sent
from ml_core.training.loop import Batches, Recipe, train
from ml_core.training.progress import OnEpoch
from ml_core.training.step import Batch, Figures

EPOCHS = 100
LEARNING_RATE = 1e-3
PATIENCE = 20
REFIT_SHARE = 0.2  # of the epochs that the held-out fit took
TARGETS_PER_THREAD = 4  # DA-RNN's networks that a CPU trains at a time


class WindowEstimator(Estimator):
    """Gaps in a window are filled from the rest of their row, and are never learned as targets."""

    batch: int
    mixed_precision = False
    warm_up_steps = 0

    def __init__(self, settings: Settings, tags: int, targets: list[int]) -> None:
        self.settings, self.targets, self.epochs = settings, targets, settings.epochs or EPOCHS
        self.fields = (
            calendar.DEFAULT_FIELDS if settings.time_features is None else settings.time_features
        )
        self.network = self.build(tags)
        self.network.register_buffer("precision", torch.eye(tags, dtype=torch.float64))
        self.network.register_buffer("spread", torch.full((tags,), torch.nan))

    @abstractmethod
    def build(self, tags: int) -> nn.Module: ...

    @abstractmethod
    def predict(self, values: Tensor, stamps: Tensor) -> Tensor:
        """Windows of `memory` + 1 rows to the last row's targets, (batch, targets)."""

    def _in_groups(self, values: Tensor, stamps: Tensor) -> Iterator[Tensor]:
        """`predict`'s columns, in as many groups as train fastest."""
        yield self.predict(values, stamps)

    def _tensors(self, rows: Rows) -> list[Tensor]:
        filled = gaussian.fill(rows.values, self.network.get_buffer("precision").cpu().numpy())
        arrays = (filled, calendar.stamps_of(rows.times, self.fields), rows.values[:, self.targets])
        return placed(self.device, *map(torch.from_numpy, arrays))

    def _batches(self, rows: Rows, shuffle: bool) -> Batches:
        values, stamps, truth = self._tensors(rows)
        ends = torch.from_numpy(windows.whole_ends(rows.values, self.memory + 1)).to(values.device)
        if not len(ends):
            raise ModelError(
                f"The training and validation periods each need {self.memory + 1} rows in a row "
                "without a gap. Give more history, or a smaller `window`."
            )

        def batches() -> Iterator[Batch]:
            order = ends[torch.randperm(len(ends), device=ends.device)] if shuffle else ends
            for part in order.split(self.batch):
                picked = windows.rows_of(part, self.memory + 1)
                yield values[picked], stamps[picked], truth[part]

        return batches

    def _objective(self, network: nn.Module, batch: Batch) -> Iterator[Figures]:
        values, stamps, truth = batch
        known, truth, first = truth.isfinite(), truth.nan_to_num(), 0
        count = known.sum().clamp(min=1)
        for predicted in self._in_groups(values, stamps):
            group = slice(first, first := first + predicted.shape[1])
            squares = (predicted.float() - truth[:, group]).square() * known[:, group]
            yield {"loss": squares.sum() / count}

    def fit(
        self, training: Rows, validation: Rows, on_epoch: OnEpoch, stage: str = HELD_OUT
    ) -> None:
        precision = np.linalg.inv(gaussian.covariance(training.values))
        self.network.get_buffer("precision").copy_(torch.from_numpy(precision))
        recipe = Recipe(
            self.epochs,
            LEARNING_RATE,
            "plateau",
            PATIENCE,
            mixed_precision=self.mixed_precision,
            warm_up_steps=self.warm_up_steps,
        )
        batches = self._batches(training, shuffle=True), self._batches(validation, shuffle=False)
        history = train(self.network, self._objective, *batches, recipe, stage, on_epoch)
        self.epochs = len(history)
        errors = torch.from_numpy(np.abs(validation.values - self.estimate(validation)[0]))
        spread = errors[:, self.targets].nanmean(0).nan_to_num(1).clamp(min=1e-3)
        self.network.get_buffer("spread")[self.targets] = spread.to(self.device)

    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        epochs = max(1, round(REFIT_SHARE * self.epochs))
        recipe = Recipe(
            epochs,
            LEARNING_RATE / 4,
            "cosine",
            mixed_precision=self.mixed_precision,
            warm_up_steps=self.warm_up_steps,
        )
        train(
            self.network,
            self._objective,
            self._batches(everything, True),
            None,
            recipe,
            "refit",
            on_epoch,
        )

    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        values, stamps, _ = self._tensors(rows)
        since = torch.from_numpy(windows.unbroken_since(rows.values)).to(values.device)
        ends = torch.arange(first, len(rows), device=values.device)
        picks = windows.rows_of(ends, self.memory + 1, since).split(self.batch)
        with exact_inference():
            batches = (sent(self.device, values[picked], stamps[picked]) for picked in picks)
            predicted = torch.cat([self.predict(*batch) for batch in batches])
        estimate = np.full(rows.values[first:].shape, np.nan, np.float32)
        estimate[:, self.targets] = predicted.cpu().numpy()
        return estimate, np.tile(
            self.network.get_buffer("spread").cpu().numpy(), (len(estimate), 1)
        )


class DarnnEstimator(WindowEstimator):
    network: darnn.DARNN
    batch = 128

    def build(self, tags: int) -> nn.Module:
        self.memory = self.settings.window - 1
        return darnn.DARNN(
            tags, self.targets, self.settings.window, self.settings.width or darnn.PAPER_WIDTH
        )

    def predict(self, values: Tensor, stamps: Tensor) -> Tensor:
        return self.network(values)

    def _in_groups(self, values: Tensor, stamps: Tensor) -> Iterator[Tensor]:
        """All targets' activations come to gigabytes, and a CPU is fast only within its cache."""
        size = TARGETS_PER_THREAD * torch.get_num_threads() if values.is_cpu else len(self.targets)
        return self.network.in_groups(values, size)


class InformerEstimator(WindowEstimator):
    batch = 64
    mixed_precision = True
    warm_up_steps = 200  # at the paper's learning rate, a cold start collapses to the mean

    def build(self, tags: int) -> nn.Module:
        self.memory = self.settings.window
        sizes = [calendar.FIELDS[name] for name in self.fields]
        network = informer.Informer(tags, sizes, self.settings.width or informer.PAPER_WIDTH)
        # Indexing by a list would copy it to the device, and wait for that, at every step.
        network.register_buffer("targets", torch.tensor(self.targets), persistent=False)
        return network

    def predict(self, values: Tensor, stamps: Tensor) -> Tensor:
        return self.network(values[:, :-1], stamps)[:, 0, self.network.get_buffer("targets")]
