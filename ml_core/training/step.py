"""One batch's figures and gradients. On a GPU, its kernels are recorded once and then replayed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

Batch = Sequence[Tensor]
Figures = dict[str, Tensor]
Objective = Callable[[nn.Module, Batch], Figures | Iterator[Figures]]
"""A batch's mean figures by name. Training descends on the one called `loss`.

It may yield them in shares that add up. Each is sent back before the next is computed, so only one
share's activations are in memory at a time. It must launch the same work for every batch of a
shape, and never read a value back from the device.
"""


@dataclass(frozen=True)
class Step:
    """With `learn`, it leaves the gradients in the parameters. `reduced` is bfloat16."""

    network: nn.Module
    objective: Objective
    learn: bool
    reduced: bool

    def __call__(self, batch: Batch) -> Figures:
        self.network.zero_grad()
        totals: Figures = {}
        for share in self._shares(batch):
            if self.learn:
                share["loss"].backward()
            totals = {name: totals.get(name, 0) + value.detach() for name, value in share.items()}
        return totals

    def _shares(self, batch: Batch) -> Iterator[Figures]:
        """Autocast is on while a share is computed, and off while it is sent back."""

        def computed() -> Iterator[Figures]:
            figures = self.objective(self.network, batch)
            yield from [figures] if isinstance(figures, dict) else figures

        shares = computed()
        while True:
            with (
                torch.set_grad_enabled(self.learn),
                torch.autocast(batch[0].device.type, torch.bfloat16, self.reduced),
            ):
                share = next(shares, None)
            if share is None:
                return
            yield share


class Replayed:
    """A step as a CUDA graph. These networks' kernels take less time to run than to launch.

    The first batch runs as usual, and readies the libraries. The next of its shape is recorded.
    A batch of any other shape runs as usual. The figures hold until the next call.
    """

    def __init__(self, step: Step) -> None:
        self._step, self._inputs = step, list[Tensor]()
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, batch: Batch) -> Figures:
        if [part.shape for part in batch] != [part.shape for part in self._inputs]:
            self._inputs = self._inputs or [part.clone() for part in batch]
            return self._step(batch)
        for fixed, part in zip(self._inputs, batch, strict=True):
            fixed.copy_(part)
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._figures = self._step(self._inputs)
            self._gradients = [(own, own.grad) for own in self._step.network.parameters()]
        self._graph.replay()
        for parameter, gradient in self._gradients:
            parameter.grad = gradient
        return self._figures
