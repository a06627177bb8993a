"""Two estimators with nothing to train, for the networks to be measured against."""

import numpy as np
import pandas as pd
import torch
from torch import nn

from ml_core.sensors import gaussian
from ml_core.sensors.estimators.base import HELD_OUT, Estimator, Rows, Settings
from ml_core.training.device import exact_inference
from ml_core.training.progress import OnEpoch

MEMORY_ROWS = 2000
BANDWIDTHS = (0.025, 0.05, 0.1, 0.2, 0.4)  # standard deviations, as an RMS over the tags
BATCH = 2048


class Baseline(Estimator):
    """Its `network` only holds arrays. Each tag's likely error is its mean error in validation.

    As for the paper's models, a missing value is filled in from the rest of its row.
    """

    def __init__(self, settings: Settings, tags: int, targets: list[int]) -> None:
        self.targeted = np.where(np.isin(range(tags), targets), 1, np.nan).astype(np.float32)
        self.network = nn.Module()
        self.network.register_buffer("spread", torch.ones(tags))
        self.network.register_buffer("precision", torch.eye(tags, dtype=torch.float64))

    @property
    def device(self) -> torch.device:
        return self.network.get_buffer("spread").device

    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        precision = np.linalg.inv(gaussian.covariance(everything.values))
        self.network.get_buffer("precision").copy_(torch.from_numpy(precision))

    def _filled(self, values: np.ndarray) -> np.ndarray:
        return gaussian.fill(values, self.network.get_buffer("precision").cpu().numpy())

    def _errors(self, rows: Rows) -> pd.DataFrame:
        return pd.DataFrame(np.abs(rows.values - self.estimate(rows)[0]))

    def _calibrate(self, validation: Rows) -> None:
        spread = self._errors(validation).mean().fillna(1).clip(lower=1e-3)
        self.network.get_buffer("spread").copy_(torch.tensor(spread.to_numpy()))

    def _answer(self, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spread = self.network.get_buffer("spread").cpu().numpy() * self.targeted
        return estimate * self.targeted, np.tile(spread, (len(estimate), 1))


class LastValue(Baseline):
    """Repeats the row before."""

    memory = 1

    def fit(
        self, training: Rows, validation: Rows, on_epoch: OnEpoch, stage: str = HELD_OUT
    ) -> None:
        self.refit(training, on_epoch)
        self._calibrate(validation)

    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        before = np.vstack([np.zeros_like(rows.values[:1]), rows.values[:-1]])
        return self._answer(self._filled(before[first:]))


class AAKR(Baseline):
    """Auto-associative kernel regression: the mean of remembered rows, weighed by their likeness.

    The likeness is a Gaussian kernel of the distance over all tags present, the target included.
    """

    memory = 0

    def __init__(self, settings: Settings, tags: int, targets: list[int]) -> None:
        super().__init__(settings, tags, targets)
        self.network.register_buffer("rows", torch.zeros(MEMORY_ROWS, tags, dtype=torch.float64))
        self.network.register_buffer("bandwidth", torch.ones(1))

    def fit(
        self, training: Rows, validation: Rows, on_epoch: OnEpoch, stage: str = HELD_OUT
    ) -> None:
        self.refit(training, on_epoch)
        bandwidth, errors = self.network.get_buffer("bandwidth"), {}
        for candidate in BANDWIDTHS:
            bandwidth.fill_(candidate)
            errors[candidate] = self._errors(validation).mean().mean()
        bandwidth.fill_(min(errors, key=errors.__getitem__))
        self._calibrate(validation)

    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        """Remembers each tag's extremes, and evenly spaced rows between them."""
        super().refit(everything, on_epoch)
        filled = self._filled(everything.values[np.isfinite(everything.values).any(axis=1)])
        extremes = np.union1d(filled.argmin(axis=0), filled.argmax(axis=0))[: MEMORY_ROWS // 2]
        spaced = np.linspace(0, len(filled) - 1, MEMORY_ROWS - len(extremes)).astype(int)
        self.network.get_buffer("rows").copy_(torch.from_numpy(filled[[*extremes, *spaced]]))

    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        known, bandwidth = (self.network.get_buffer(name) for name in ("rows", "bandwidth"))
        parts = []
        with exact_inference():
            for part in torch.tensor(rows.values[first:]).to(known).split(BATCH):
                present = part.isfinite().to(known)
                # The squared distance, less the row's own square, which the softmax would cancel.
                distance = present @ known.square().T - 2 * part.nan_to_num() @ known.T
                distance /= present.sum(1, keepdim=True).clamp(min=1)
                parts.append((distance / (-2 * bandwidth**2)).softmax(1) @ known)
        return self._answer(torch.cat(parts).float().cpu().numpy())
