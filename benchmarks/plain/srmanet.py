"""SRMANet from torch's stock layers, one after another, with the channels first."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml_core.vibration.networks import srmanet


class PlainSRMANet(nn.Module):
    def __init__(self, weights: srmanet.SRMANet) -> None:
        super().__init__()
        self.weights = weights

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, channels) to logits (batch, classes)."""
        own, maps = self.weights, windows.mT
        for number, block in enumerate(own.blocks):
            maps = functional.max_pool1d(maps, 2) if number else maps
            maps = functional.conv1d(maps, block.convolve.weight.squeeze(2), padding="same")
            maps = functional.instance_norm(maps, weight=block.norm.gain, bias=block.norm.shift)
            maps = functional.prelu(maps, block.slope)
            maps = functional.dropout(maps, srmanet.DROPOUT, self.training)
            maps = maps + block.se_res.excite(maps.mean(2))[..., None] * maps

        maps, squeeze, external = maps.mT, own.attention.squeeze, own.attention.external
        gate = squeeze.scores(maps).softmax(1) * maps.shape[1]
        gated = squeeze.expand(gate * squeeze.values(maps))
        slots = external.memory_keys(external.project(maps)).softmax(1)
        recalled = external.expand(external.memory_values(slots / slots.sum(2, keepdim=True)))
        fused = own.attention.fuse(torch.cat([gated, recalled], dim=2))
        features = own.project(fused).sigmoid().flatten(1)
        return own.classify((features - 0.5) * srmanet.HEAD_INPUTS / features.shape[1])
