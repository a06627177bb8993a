"""One target's DA-RNN from torch's stock layers, equation by equation (Qin et al., 2017)."""

import torch
from torch import Tensor, nn

from ml_core.sensors.networks import darnn
from ml_core.sensors.networks.per_tag import PerTagLinear


def _linear(source: PerTagLinear, number: int) -> nn.Linear:
    layer = nn.Linear(*source.weight.shape[1:], bias=source.bias is not None)
    layer.weight.data.copy_(source.weight.data[number].T)
    if source.bias is not None:
        layer.bias.data.copy_(source.bias.data[number, 0])
    return layer


def _cell(source: darnn.LstmCell, number: int) -> nn.LSTMCell:
    def reordered(gates: Tensor) -> Tensor:
        keep, write, read, candidate = gates.chunk(4)
        return torch.cat([write, keep, candidate, read])

    gates = _linear(source.gates, number)
    width = gates.out_features // 4
    cell = nn.LSTMCell(gates.in_features - width, width)
    weights = reordered(gates.weight.data)
    cell.weight_ih.data.copy_(weights[:, :-width])
    cell.weight_hh.data.copy_(weights[:, -width:])
    cell.bias_ih.data.copy_(reordered(gates.bias.data))
    cell.bias_hh.data.zero_()
    return cell


class PlainAttention(nn.Module):
    def __init__(self, source: darnn.Attention, number: int) -> None:
        super().__init__()
        self.w, self.u, self.v = (_linear(part, number) for part in (source.w, source.u, source.v))

    def forward(self, items: Tensor, state: darnn.State) -> Tensor:
        """(batch, items, item size) to weights (batch, items)."""
        aligned = torch.tanh(self.w(torch.cat(state, 1))[:, None] + self.u(items))
        return self.v(aligned).squeeze(2).softmax(1)


class PlainDARNN(nn.Module):
    """A copy of the network that `source` holds for the target at place `number`."""

    def __init__(self, source: darnn.DARNN, number: int) -> None:
        super().__init__()
        self.width, self.target = source.width, int(source.targets[number])
        self.register_buffer("drivers", source.drivers[number])
        self.input_attention = PlainAttention(source.input_attention, number)
        self.encoder = _cell(source.encoder, number)
        self.temporal_attention = PlainAttention(source.temporal_attention, number)
        self.join = _linear(source.join, number)
        self.decoder = _cell(source.decoder, number)
        self.output = nn.Sequential(*(_linear(layer, number) for layer in source.output))

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, tags) to the target in the last row, (batch)."""
        drivers, zero = windows[:, :, self.drivers], windows.new_zeros(len(windows), self.width)
        series, state, encoded = drivers.mT.contiguous(), (zero, zero), []
        for row in drivers.unbind(1):
            state = self.encoder(self.input_attention(series, state) * row, state)
            encoded.append(state[0])
        memory, state = torch.stack(encoded, 1), (zero, zero)

        def context(state: darnn.State) -> Tensor:
            return (self.temporal_attention(memory, state)[:, None] @ memory).squeeze(1)

        for value in windows[:, :-1, self.target].unbind(1):
            state = self.decoder(self.join(torch.cat([value[:, None], context(state)], 1)), state)
        return self.output(torch.cat([state[0], context(state)], 1)).squeeze(1)
