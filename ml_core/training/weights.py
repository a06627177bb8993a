"""A network's weights as the plain arrays that a bundle stores."""

import torch
from torch import nn

from ml_core.bundle import Arrays


def weights_of(network: nn.Module) -> Arrays:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def set_weights(network: nn.Module, arrays: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    network.eval()
