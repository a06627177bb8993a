"""DA-RNN: Qin et al., IJCAI 2017, as section 2.1 of Tran and Hoffmann uses it.

The paper's network predicts one signal. This module holds one such network per target, and runs
them all at once: tensors are (targets, batch, ...).
"""

import torch
from torch import Tensor, nn

from ml_core.sensors.networks.per_tag import PerTagLinear

PAPER_WIDTH = 64
State = tuple[Tensor, Tensor]


class LstmCell(nn.Module):
    def __init__(self, targets: int, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = PerTagLinear(targets, inputs + width, 4 * width)

    def forward(self, inputs: Tensor, state: State) -> State:
        hidden, cell = state
        gates, candidate = self.gates(torch.cat([inputs, hidden], 2)).split(3 * cell.shape[2], 2)
        keep, write, read = gates.sigmoid().chunk(3, 2)
        cell = keep * cell + write * candidate.tanh()
        return read * cell.tanh(), cell


class Attention(nn.Module):
    """softmax(vᵀ tanh(W [h; s] + U item)) over the items: both stages have this form."""

    def __init__(self, targets: int, item_size: int, width: int) -> None:
        super().__init__()
        self.w = PerTagLinear(targets, 2 * width, item_size)
        self.u = PerTagLinear(targets, item_size, item_size, bias=False)
        self.v = PerTagLinear(targets, item_size, 1, bias=False)

    def keys(self, items: Tensor) -> Tensor:
        """U item, for (targets, batch, items, item size). It is the same at every time step."""
        return self.u(items.flatten(1, 2)).view(items.shape)

    def forward(self, keys: Tensor, state: State) -> Tensor:
        """Weights (targets, batch, items)."""
        aligned = (keys + self.w(torch.cat(state, 2))[:, :, None]).tanh_()
        return self.v(aligned.flatten(1, 2)).view(keys.shape[:3]).softmax(2)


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
        series = windows.permute(2, 0, 1)
        drivers, past = series[self.drivers].transpose(1, 2), series[self.targets][:, :, :-1]
        zero = windows.new_zeros(len(self.targets), len(windows), self.width)

        keys, state, encoded = self.input_attention.keys(drivers), (zero, zero), []
        for row in drivers.unbind(3):
            state = self.encoder(self.input_attention(keys, state) * row, state)
            encoded.append(state[0])

        memory = torch.stack(encoded, 2)
        keys, state = self.temporal_attention.keys(memory), (zero, zero)

        def context(state: State) -> Tensor:
            return (self.temporal_attention(keys, state)[:, :, None] @ memory).squeeze(2)

        for value in past.unbind(2):
            state = self.decoder(self.join(torch.cat([value[..., None], context(state)], 2)), state)
        return self.output(torch.cat([state[0], context(state)], 2)).squeeze(2).T
