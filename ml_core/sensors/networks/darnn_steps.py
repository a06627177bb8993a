"""The two operations that DA-RNN repeats at every time step, with their gradients written out.

Both take tanh(x) as 2 sigmoid(2x) − 1: on some CPUs torch's sigmoid is nine times the faster.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

# Each multiplies a gradient by the function's slope, given the function's output, in one pass.
_through_sigmoid, _through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


class LstmStep(torch.autograd.Function):
    """Input and hidden state, joined as (targets, size, batch), and the cell, to the next state.

    The weight and the bias are a `PerTagLinear`'s, to the gates: keep, write, read and candidate.
    """

    @staticmethod
    def forward(
        ctx: Any, joined: Tensor, cell: Tensor, weight: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        gates = torch.bmm(weight.mT, joined).add_(bias.mT)
        keep, write, read, candidate = gates.chunk(4, 1)
        candidate.add_(candidate)
        gates.sigmoid_()
        updated = (keep * cell).addcmul_(write, candidate.add_(candidate).sub_(1.0))
        shown = (updated + updated).sigmoid_()
        ctx.save_for_backward(joined, cell, weight, gates, shown.add_(shown).sub_(1.0))
        return read * shown, updated

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_hidden: Tensor, of_updated: Tensor) -> tuple[Tensor, ...]:
        joined, cell, weight, gates, shown = ctx.saved_tensors
        keep, write, read, candidate = gates.chunk(4, 1)
        of_cell = _through_tanh(of_hidden * read, shown).add_(of_updated)
        of_gates = torch.empty_like(gates)
        of_keep, of_write, of_read, of_candidate = of_gates.chunk(4, 1)
        _through_sigmoid(of_cell * cell, keep, grad_input=of_keep)
        _through_sigmoid(of_cell * candidate, write, grad_input=of_write)
        _through_sigmoid(of_hidden * shown, read, grad_input=of_read)
        _through_tanh(of_cell * write, candidate, grad_input=of_candidate)
        of_weight, of_bias = torch.bmm(joined, of_gates.mT), of_gates.sum(2)[:, None]
        return torch.bmm(weight, of_gates), of_cell.mul_(keep), of_weight, of_bias


class Alignment(torch.autograd.Function):
    """vᵀ tanh(key + query), but for a constant that the softmax over the items ignores.

    Keys (targets, size, items, batch), a query (targets, size, batch) and v (targets, size, 1) give
    scores (targets, items, batch). The activations would be most of the network's memory, and
    computing them again costs less than fetching them, so they are not kept.

    It also hands the keys on, for the next step to use. Their gradient then comes back along that
    chain as one array, to which each step adds its own.
    """

    @staticmethod
    def forward(ctx: Any, keys: Tensor, query: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(keys, query, v)
        weights = (v + v).mT
        scores = [weights[own] @ active.flatten(2) for own, active in _activations(keys, query)]
        return torch.cat(scores).view(len(keys), *keys.shape[2:]), keys

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_scores: Tensor, of_keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        keys, query, v = ctx.saved_tensors
        of_scores, gain, of_query, of_v = of_scores.contiguous()[:, None], 4 * v, [], []
        for own, active in _activations(keys, query):
            of_own = of_scores[own]
            of_v.append(torch.bmm(of_own.flatten(2), active.flatten(2).mT))
            _through_sigmoid(of_own, active, grad_input=active)
            of_query.append(active.sum(2))
            of_keys[own].addcmul_(active, gain[own, :, :, None])
        return of_keys, gain * torch.cat(of_query), 2 * torch.cat(of_v).mT


def _activations(keys: Tensor, query: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """sigmoid(2 key + 2 query). On a CPU, for one target per thread, so that it stays in cache."""
    size, doubled = torch.get_num_threads() if keys.is_cpu else len(keys), query + query
    for first in range(0, len(keys), size):
        own = slice(first, first + size)
        yield own, torch.add(doubled[own, :, None], keys[own], alpha=2).sigmoid_()
