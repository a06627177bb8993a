"""Dropout that draws one random byte per value; torch's own draws cost a CPU far more."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """On a CPU, `rate` is rounded to the nearest 256th."""

    def __init__(self, rate: float = 0.5) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and values.is_cpu):
            return nn.functional.dropout(values, self.rate, self.training)
        count, threshold = values.numel(), round(256 * self.rate)
        words = torch.empty(count // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.uint8)[:count].view(values.shape).ge_(threshold)
        return values * kept.to(values.dtype).mul_(256 / (256 - threshold))
