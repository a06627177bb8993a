"""DA-RNN: Qin et al., IJCAI 2017, as section 2.1 of Tran and Hoffmann uses it.

The paper's network predicts one signal. This module holds one such network per target, and runs
them all at once: tensors are (targets, ..., batch), so that every inner loop runs along the batch.

The decoder takes a linear map of [y; c], and the input attention keeps its tanh. The drivers'
present row is read, and the target's never is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ml_core.sensors.networks.darnn_steps import Alignment, LstmStep
from ml_core.sensors.networks.per_tag import PerTagLinear

PAPER_WIDTH = 64
State = tuple[Tensor, Tensor]


@dataclass
class Keys:
    """U item, which is the same at every time step. Each step hands `values` on to the next."""

    values: Tensor


class LstmCell(nn.Module):
    def __init__(self, targets: int, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = PerTagLinear(targets, inputs + width, 4 * width)

    def forward(self, inputs: Tensor, state: State) -> State:
        hidden, cell = state
        return LstmStep.apply(
            torch.cat([inputs, hidden], 1), cell, self.gates.weight, self.gates.bias
        )


class Attention(nn.Module):
    """softmax(vᵀ tanh(W [h; s] + U item)) over the items: both stages have this form."""

    def __init__(self, targets: int, item_size: int, width: int) -> None:
        super().__init__()
        self.w = PerTagLinear(targets, 2 * width, item_size)
        self.u = PerTagLinear(targets, item_size, item_size, bias=False)
        self.v = PerTagLinear(targets, item_size, 1, bias=False)

    def keys(self, items: Tensor) -> Keys:
        """Of items (targets, item size, items, batch)."""
        return Keys(self.u.of_columns(items.flatten(2)).view(items.shape))

    def forward(self, keys: Keys, state: State) -> Tensor:
        """Weights (targets, batch, items)."""
        query = self.w.of_columns(torch.cat(state, 1))
        scores, keys.values = Alignment.apply(keys.values, query, self.v.weight)
        return scores.softmax(1).mT


class DARNN(nn.Module):
    targets: Tensor
    drivers: Tensor

    def __init__(
        self, tags: int, targets: list[int], window: int, width: int = PAPER_WIDTH
    ) -> None:
        super().__init__()
        count, self.width = len(targets), width
        drivers = [[tag for tag in range(tags) if tag != target] for target in targets]
        self.register_buffer("targets", torch.tensor(targets))
        self.register_buffer("drivers", torch.tensor(drivers))
        self.input_attention = Attention(count, window, width)
        self.encoder = LstmCell(count, tags - 1, width)
        self.temporal_attention = Attention(count, width, width)
        self.join = PerTagLinear(count, 1 + width, 1)
        # The decoder hears its target through this one number, so it starts as just that.
        self.join.weight.data[:, 0] = 1
        self.decoder = LstmCell(count, 1, width)
        self.output = nn.Sequential(
            PerTagLinear(count, 2 * width, width), PerTagLinear(count, width, 1)
        )

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, tags) to the last row's targets, (batch, targets).

        A network reads all rows of its drivers, and all but the last of its target.
        """
        series = windows.permute(1, 2, 0).contiguous()
        drivers = series[:, self.drivers].transpose(0, 1).contiguous()
        past = series[:-1, self.targets].transpose(0, 1)
        zero = windows.new_zeros(len(self.targets), self.width, len(windows))

        keys, state, encoded = self.input_attention.keys(drivers), (zero, zero), []
        for row in drivers.unbind(1):
            state = self.encoder(self.input_attention(keys, state).mT * row, state)
            encoded.append(state[0])

        memory = torch.stack(encoded, 2)
        keys, state = self.temporal_attention.keys(memory), (zero, zero)

        def attended(items: Tensor, state: State) -> Tensor:
            return (self.temporal_attention(keys, state).mT[:, None] * items).sum(2)

        # Joining [y; context] is linear, so each encoder state's part in it is known beforehand.
        of_past, of_context = self.join.weight.split([1, self.width], 1)
        parts = (of_context.mT @ memory.flatten(2)).unflatten(2, memory.shape[2:])
        for own in (past * of_past + self.join.bias).split(1, 1):
            state = self.decoder(own + attended(parts, state), state)
        return self.output(torch.cat([state[0], attended(memory, state)], 1).mT).squeeze(2).T

    def in_groups(self, windows: Tensor, size: int) -> Iterator[Tensor]:
        """The same answer, `size` targets at a time. Each is computed when it is asked for.

        Calling `backward` on a group adds to the `grad` of this network's parameters.
        """
        own = dict(self.named_parameters(), targets=self.targets, drivers=self.drivers)
        for first in range(0, len(self.targets), size):
            group = {name: _share(whole, slice(first, first + size)) for name, whole in own.items()}
            yield torch.func.functional_call(self, group, (windows,))


def _share(whole: Tensor, rows: slice) -> Tensor:
    """Rows whose gradient lands in place. A plain slice would send back zeros for all the rest."""
    part = whole.detach()[rows]
    if whole.requires_grad and torch.is_grad_enabled():
        if whole.grad is None:
            whole.grad = torch.zeros_like(whole)
        part.requires_grad_().grad = whole.grad[rows]
    return part
