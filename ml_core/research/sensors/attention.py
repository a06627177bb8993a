"""Where a trained DA-RNN looks: its input attention and its temporal attention, on average."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ml_core.sensors.evaluation.scores import rows_for
from ml_core.sensors.networks.darnn import DARNN
from ml_core.sensors.validator import SensorValidator

STRETCHES = 8
STRETCH_ROWS = 32


@dataclass(frozen=True)
class Attention:
    """Both have a row per target, which sums to one.

    `inputs` has a column per tag, NaN for the target itself. `lags` has one per row of the window,
    counted back from the present, and is the attention that the estimate is read from.
    """

    inputs: pd.DataFrame
    lags: pd.DataFrame

    @classmethod
    def of(cls, model: SensorValidator, readings: pd.DataFrame) -> Self:
        """Over a few stretches spread through `readings`, which is indexed by UTC time."""
        network, rows = model.estimator.network, rows_for(model, readings)
        if not isinstance(network, DARNN):
            raise TypeError(f"{model.settings.model} has no input and temporal attention")
        inputs: list[Tensor] = []
        steps: list[Tensor] = []
        lags = []

        def keep(into: list[Tensor], layer: nn.Module) -> torch.utils.hooks.RemovableHandle:
            return layer.register_forward_hook(lambda *call: into.append(call[2].mean(1).cpu()))

        filled = np.flatnonzero(np.isfinite(rows.values).any(axis=1))
        ends = filled[np.linspace(0, len(filled) - 1, STRETCHES + 1).astype(int)[1:]] + 1
        with keep(inputs, network.input_attention), keep(steps, network.temporal_attention):
            for end in ends:
                part = rows[max(0, end - STRETCH_ROWS - model.estimator.memory) : end]
                model.estimator.estimate(part, max(0, len(part) - STRETCH_ROWS))
                lags.append(steps[-1])

        targets = pd.Index([model.tags[n] for n in network.targets.tolist()], name="target")
        by_tag = np.full((len(targets), len(model.tags)), np.nan)
        means = torch.stack(inputs).mean(0).numpy()
        np.put_along_axis(by_tag, network.drivers.cpu().numpy(), means, axis=1)
        by_lag = torch.stack(lags).mean(0).flip(1).numpy()
        return cls(pd.DataFrame(by_tag, targets, model.tags), pd.DataFrame(by_lag, targets))
