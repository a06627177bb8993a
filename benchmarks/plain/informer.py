"""Informer with every row of the decoder worked out, and every attention as a choice per query."""

import math

import torch
from torch import Tensor, nn

from ml_core.sensors.networks import informer


def _attention(own: informer.ProbSparseAttention, asking: Tensor, asked: Tensor) -> Tensor:
    queries, keys, values = (
        part.unflatten(2, (own.heads, -1)).transpose(1, 2)
        for part in (own.query(asking), own.key(asked), own.value(asked))
    )
    attend, length = nn.functional.scaled_dot_product_attention, asked.shape[1]
    attended = attend(queries, keys, values, is_causal=own.causal)
    if own.factor:
        few = max(1, min(length, own.factor * math.ceil(math.log(length))))
        scores = queries @ keys[:, :, torch.arange(few) * length // few].mT
        ranks = (scores.amax(3) - scores.mean(3)).argsort(descending=True).argsort()
        lazy = attend(torch.zeros_like(queries), keys, values, is_causal=own.causal)
        attended = torch.where(ranks[..., None] < few, attended, lazy)
    return own.output(attended.transpose(1, 2).flatten(2))


def _layer(own: nn.Module, rows: Tensor, encoded: Tensor | None = None) -> Tensor:
    if isinstance(own, informer.Distil):
        return own(rows)
    rows = own.norms[0](rows + _attention(own.own, rows, rows))
    if encoded is not None:
        rows = own.norms[1](rows + _attention(own.cross, rows, encoded))
    return own.norms[-1](rows + own.feed(rows))


def plain_forecast(own: informer.Informer, past: Tensor, stamps: Tensor) -> Tensor:
    """What `own(past, stamps)` should give in evaluation mode."""
    window, encoded = past.shape[1], []
    horizon, token = stamps.shape[1] - window, min(own.start_token, window)
    for number, stack in enumerate(own.stacks):
        rows = own.embed_past(past, stamps[:, :window])[:, -(window // 2**number) :]
        for layer in stack:
            rows = _layer(layer, rows)
        encoded.append(rows)
    prompt = nn.functional.pad(past[:, -token:], (0, 0, 0, horizon))
    rows = own.embed_future(prompt, stamps[:, -token - horizon :])
    return own.project(_layer(own.decoder, rows, torch.cat(encoded, 1)))[:, -horizon:]
