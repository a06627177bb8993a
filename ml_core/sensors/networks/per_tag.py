"""A layer with separate weights for each tag, so that all tags' networks train as one module."""

import torch
from torch import Tensor, nn


class PerTagLinear(nn.Module):
    def __init__(self, tags: int, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(tags, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(tags, 1, outputs)) if bias else None

    def forward(self, rows: Tensor) -> Tensor:
        """(tags, rows, inputs) to (tags, rows, outputs)."""
        if self.bias is None:
            return torch.bmm(rows, self.weight)
        return torch.baddbmm(self.bias, rows, self.weight)

    def of_columns(self, columns: Tensor) -> Tensor:
        """(tags, inputs, rows) to (tags, outputs, rows)."""
        mapped = torch.bmm(self.weight.mT, columns)
        return mapped if self.bias is None else mapped.add_(self.bias.mT)
