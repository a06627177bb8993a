"""Looks inside a window network: its layers' outputs, and their gradients sent back to the signal.

Liu et al. call the gradient of the attention unit's output the signal's attention weights
(Algorithm 1, Figures 10 and 11).
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn

from ml_core.vibration.networks.sampler import batches_for

LOGIT = "class_logit"
SMOOTHING = 9  # samples: a raw gradient swings through zero with the signal


def layers_of(network: nn.Module) -> dict[str, nn.Module]:
    """The layers worth showing, in order: its `landmarks()` if it names any, else its children."""
    landmarks = getattr(network, "landmarks", network.named_children)
    return dict(landmarks())


def main_sources(network: nn.Module) -> list[str]:
    """The paper's choice of what to send back, where the network has it, and then the logit."""
    return ["attention", LOGIT] if "attention" in layers_of(network) else [LOGIT]


@contextmanager
def tapped(layers: Mapping[str, nn.Module]) -> Iterator[dict[str, Tensor]]:
    """Yields each layer's latest output, by name."""
    outputs: dict[str, Tensor] = {}

    def keep(name: str, layer: nn.Module, inputs: object, output: Tensor) -> None:
        outputs[name] = output

    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_hook(partial(keep, name)))
        yield outputs


def signal_weights(network: nn.Module, cut: np.ndarray, *sources: str) -> dict[str, np.ndarray]:
    """For windows (count, window, channels), each source's weights (count, window), of mean one.

    A source is a layer, whose activations' norm is sent back, or LOGIT, for the lead of the
    likeliest class over the mean of all. No random number is drawn and no parameter's gradient is
    touched, so this can run between two epochs.
    """
    network.eval()
    layers = {name: layers_of(network)[name] for name in sources if name != LOGIT}
    found: dict[str, list[Tensor]] = {name: [] for name in sources}
    with tapped(layers) as outputs, torch.enable_grad():
        for part in batches_for(network, cut):
            signal = part.clone().requires_grad_()
            logits = network(signal)
            scalars = {name: output.flatten(1).norm(dim=1) for name, output in outputs.items()}
            scalars[LOGIT] = logits.amax(1) - logits.mean(1)
            for name in sources:
                (gradient,) = torch.autograd.grad(scalars[name].sum(), signal, retain_graph=True)
                found[name].append(gradient.norm(dim=2).cpu())
    return {name: _levelled(torch.cat(parts).numpy()) for name, parts in found.items()}


def _levelled(sizes: np.ndarray) -> np.ndarray:
    smooth = uniform_filter1d(sizes.astype(np.float64), SMOOTHING, axis=1).clip(min=0)
    mean = smooth.mean(axis=1, keepdims=True)
    return np.divide(smooth, mean, out=np.ones_like(smooth), where=mean > 0)
