"""A bidirectional LSTM. Two convolutions first shorten the window to a few dozen steps."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from ml_core.vibration.networks.layers import AsSeries, Stages, convolution, dense

STEPS = 32


class Recurrence(nn.Module):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, num_layers=2, batch_first=True, bidirectional=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights lie apart, and cuDNN would gather them at every call."""
        super().__setstate__(state)
        self.lstm.flatten_parameters()

    def train(self, mode: bool = True) -> Self:
        """cuDNN gives an LSTM's gradient only in training mode, which changes nothing else here."""
        self.training = mode
        return self

    def forward(self, maps: Tensor) -> Tensor:
        """(batch, inputs, steps) to (batch, steps, 2 × units)."""
        with torch.autocast(maps.device.type, enabled=False):  # few kernels take bfloat16
            return self.lstm(maps.mT.float())[0]


class BiLSTM(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 16) -> None:
        super().__init__(
            block_1=nn.Sequential(
                AsSeries(), convolution(channels, width, 15), nn.MaxPool1d(2), nn.ReLU()
            ),
            block_2=nn.Sequential(
                convolution(width, 2 * width, 3), nn.AdaptiveMaxPool1d(STEPS), nn.ReLU()
            ),
            lstm=Recurrence(2 * width, 4 * width),
            last_layer=dense(STEPS * 8 * width, 16 * width, classes, dropout=0.2),
        )
