"""Informer: Zhou et al., AAAI 2021, as section 2.2 of Tran and Hoffmann uses it.

Scores are scaled by the square root of d. Scoring samples evenly spaced keys, to be repeatable.
Day, month and year are not embedded by default, as months of data can only memorise them.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ml_core.training.dropout import Dropout

PAPER_WIDTH = 512
HEADS = 8
DROPOUT = 0.05


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """On windows this short, torch's fused kernel takes a CPU eight times as long in bfloat16."""
    scores = queries @ keys.mT / math.sqrt(keys.shape[3])
    return (scores if mask is None else scores.where(mask, -math.inf)).softmax(3) @ values


class ProbSparseAttention(nn.Module):
    """Only the queries whose scores are furthest from uniform attend. The rest take the mean.

    `factor` times the log of the length gives how many queries attend, and how many keys are
    sampled to rank them. With no factor, this is full attention.
    """

    def __init__(self, width: int, factor: int | None, causal: bool = False) -> None:
        super().__init__()
        self.factor, self.causal, self.heads = factor, causal, math.gcd(HEADS, width)
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, asking: Tensor, asked: Tensor, last: int = 0) -> Tensor:
        """(batch, length, width), twice, to the shape of `asking`, or to its `last` rows alone."""
        length = asked.shape[1]
        few = max(1, self.factor * math.ceil(math.log(length))) if self.factor else length
        if few >= length:  # every query attends, so none has to be ranked against the others
            asking = asking[:, -last:]
        queries, keys, values = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(asking), self.key(asked), self.value(asked))
        )
        if few < length:
            attended = self._sparse(queries, keys, values, few)[:, :, -last:]
        else:
            places = torch.arange(length, device=keys.device)
            mask = places <= places[-last:, None] if self.causal else None
            attended = _attend(queries, keys, values, mask)
        return self.output(attended.transpose(1, 2).flatten(2))

    def _sparse(self, queries: Tensor, keys: Tensor, values: Tensor, few: int) -> Tensor:
        length, device = keys.shape[2], keys.device
        # Scoring takes evenly spaced keys, so that an answer is repeatable and free of its batch.
        if self.training:
            sample = torch.randperm(length, device=device)[:few]
        else:
            sample = torch.arange(few, device=device) * length // few
        with torch.no_grad():
            scores = queries @ keys[:, :, sample].mT
            active = (scores.amax(3) - scores.mean(3)).topk(few, dim=2).indices[..., None]
        places = torch.arange(length, device=device)
        spread = active.expand(-1, -1, -1, values.shape[3])
        attended = _attend(
            queries.gather(2, spread), keys, values, places <= active if self.causal else None
        )
        lazy = values.cumsum(2) / (places[:, None] + 1) if self.causal else values.mean(2, True)
        return lazy.to(attended.dtype).expand_as(values).scatter(2, spread, attended)


class Layer(nn.Module):
    """Self-attention, attention to the encoder if it is a decoder's, and a feed-forward step."""

    def __init__(self, width: int, factor: int, decoder: bool = False) -> None:
        super().__init__()
        self.own = ProbSparseAttention(width, factor, causal=decoder)
        self.cross = ProbSparseAttention(width, None) if decoder else None
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), Dropout(DROPOUT), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + decoder))
        self.dropout = Dropout(DROPOUT)

    def forward(self, rows: Tensor, encoded: Tensor | None = None, last: int = 0) -> Tensor:
        """With `last`, only so many rows at the end are worked out."""
        rows = self.norms[0](rows[:, -last:] + self.dropout(self.own(rows, rows, last)))
        if self.cross:
            rows = self.norms[1](rows + self.dropout(self.cross(rows, encoded)))
        return self.norms[-1](rows + self.dropout(self.feed(rows)))


class Distil(nn.Module):
    """MaxPool(ELU(Conv1d(x))): halves the length between encoder layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolve = nn.Conv1d(width, width, 3, padding=1)

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.max_pool1d(nn.functional.elu(self.convolve(rows.mT)), 3, 2, 1).mT


class Embedding(nn.Module):
    """The sum of the values' convolution, the position's sinusoids and the calendar's vectors."""

    def __init__(self, tags: int, width: int, calendar: Sequence[int]) -> None:
        super().__init__()
        self.values = nn.Conv1d(tags, width, 3, padding=1, padding_mode="replicate")
        self.calendar = nn.ModuleList(nn.Embedding(size, width) for size in calendar)
        for table in self.calendar.parameters():
            nn.init.zeros_(table)  # a month that training never saw then adds nothing
        self.dropout = Dropout(DROPOUT)

    def forward(self, values: Tensor, stamps: Tensor) -> Tensor:
        rows = self.values(values.mT).mT
        place, channel = (torch.arange(size, device=rows.device) for size in rows.shape[1:])
        angle = place[:, None] / 10_000 ** (channel // 2 * 2 / len(channel))
        rows = rows + torch.sin(angle + channel % 2 * math.pi / 2)
        for field, table in enumerate(self.calendar):
            rows = rows + table(stamps[..., field])
        return self.dropout(rows)


class Informer(nn.Module):
    """`calendar` gives how many values each time field takes."""

    def __init__(
        self,
        tags: int,
        calendar: Sequence[int],
        width: int = PAPER_WIDTH,
        start_token: int = 10,
        encoder_layers: int = 2,
        factor: int = 5,
    ) -> None:
        super().__init__()
        self.start_token = start_token
        self.embed_past = Embedding(tags, width, calendar)
        self.embed_future = Embedding(tags, width, calendar)
        # Each replica reads the later half of the one before, and has one layer less.
        self.stacks = nn.ModuleList()
        for depth in range(encoder_layers, 0, -1):
            stack = nn.Sequential(Layer(width, factor))
            for _ in range(depth - 1):
                stack.extend([Distil(width), Layer(width, factor)])
            self.stacks.append(stack)
        self.decoder = Layer(width, factor, decoder=True)
        self.project = nn.Linear(width, tags)

    def forward(self, past: Tensor, stamps: Tensor) -> Tensor:
        """(batch, window, tags) and (batch, window + horizon, fields) to (batch, horizon, tags).

        The decoder is generative: from the last rows and zeros, it gives the horizon in one pass.
        """
        window = past.shape[1]
        horizon, token = stamps.shape[1] - window, min(self.start_token, window)
        rows = self.embed_past(past, stamps[:, :window])
        encoded = torch.cat(
            [stack(rows[:, -(window >> n) :]) for n, stack in enumerate(self.stacks)], 1
        )
        prompt = nn.functional.pad(past[:, -token:], (0, 0, 0, horizon))
        rows = self.embed_future(prompt, stamps[:, -token - horizon :])
        return self.project(self.decoder(rows, encoded, horizon))
