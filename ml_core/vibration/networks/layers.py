"""Layers that SRMANet's rivals share. Their feature maps have the channels first."""

import math
from collections import OrderedDict
from itertools import pairwise

from torch import Tensor, nn


class Stages(nn.Sequential):
    """A network of named stages. Explanations show each under its name."""

    def __init__(self, **stages: nn.Module) -> None:
        super().__init__(OrderedDict(stages))


class AsSeries(nn.Module):
    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, channels) to (batch, channels, window)."""
        return windows.mT


class AsImage(nn.Module):
    """The time-domain image: a window laid out row after row, as near to a square as it goes."""

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, channels) to (batch, channels, rows, columns)."""
        columns = 2 ** math.ceil(math.log2(windows.shape[1]) / 2)
        padded = nn.functional.pad(windows.mT, (0, -windows.shape[1] % columns))
        return padded.unflatten(2, (-1, columns))


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """A 1-D convolution with its batch norm."""
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(outputs)
    )


def pooled(side: int) -> nn.Sequential:
    """To a square, one axis at a time. Both at once, a GPU adds the gradients in any order."""
    return nn.Sequential(nn.AdaptiveMaxPool2d((side, None)), nn.AdaptiveMaxPool2d((None, side)))


def dense(*sizes: int, dropout: float = 0.0) -> nn.Sequential:
    """Flattens, then linear layers from each size to the next, with ReLU between them."""
    head = nn.Sequential(nn.Flatten(), nn.Linear(sizes[0], sizes[1]))
    for inputs, outputs in pairwise(sizes[1:]):
        head.extend([nn.ReLU(), nn.Dropout(dropout), nn.Linear(inputs, outputs)])
    return head
