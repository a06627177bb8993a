"""SRMANet's Algorithm 1: every tenth epoch, each layer's gradient on the same few windows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from torch import nn

from ml_core.training.progress import Epoch, OnEpoch
from ml_core.vibration.dsp import windows
from ml_core.vibration.networks import gradients
from ml_core.vibration.networks.sampler import ByClass

EVERY = 10  # epochs
CLASSES = 3


@dataclass
class Snapshots:
    """`cut` has a training window for each of `labels`. `weights` are by epoch, then by layer."""

    labels: list[str]
    cut: np.ndarray
    weights: dict[int, dict[str, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, labels: list[str], by_class: ByClass, window: int) -> Self:
        shown = windows.evenly_spaced(len(labels) - 1, CLASSES)
        cut = np.concatenate([windows.cut(by_class[k][0], [0], window) for k in shown])
        return cls([labels[k] for k in shown], cut)

    def listener(self, network: nn.Module, on_epoch: OnEpoch) -> OnEpoch:
        """Takes the snapshots, and passes each epoch on."""

        def listen(epoch: Epoch) -> None:
            if epoch.number % EVERY == 0 and not epoch.restored:
                layers = gradients.layers_of(network)
                self.weights[epoch.number] = gradients.signal_weights(network, self.cut, *layers)
            on_epoch(epoch)

        return listen
