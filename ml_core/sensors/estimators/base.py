"""What the alarms need from a model of the plant, whichever network is behind it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ml_core.training.progress import OnEpoch

HELD_OUT = "held-out fit"


@dataclass(frozen=True)
class Settings:
    """None is the model's own default."""

    model: str = "peers"
    width: int | None = None
    epochs: int | None = None
    window: int = 20
    targets: list[str] | None = None
    time_features: list[str] | None = None
    false_alarms: float = 0.05
    timezone: str = "UTC"
    seed: int = 0
    device: str = "auto"


@dataclass(frozen=True)
class Rows:
    """Standardised `values` (rows, tags) at one interval, NaN where there is none to trust.

    `times` are datetime64, in UTC.
    """

    values: np.ndarray
    times: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, span: slice) -> "Rows":
        return Rows(self.values[span], self.times[span])


class Estimator(ABC):
    """Built as `Estimator(settings, tags, targets)`: a count, and the indices to estimate."""

    network: nn.Module
    epochs: int = 1
    memory: int
    """How many earlier rows an estimate looks at."""

    @abstractmethod
    def __init__(self, settings: Settings, tags: int, targets: list[int]) -> None: ...

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @abstractmethod
    def fit(
        self, training: Rows, validation: Rows, on_epoch: OnEpoch, stage: str = HELD_OUT
    ) -> None: ...

    @abstractmethod
    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        """Go on from the present weights, on all the data."""

    @abstractmethod
    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Estimates and their likely errors for `rows[first:]`, each from no later row.

        Both are (rows, tags), and NaN for a tag that is no target.
        """
