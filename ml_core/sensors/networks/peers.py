"""The default network: each tag from its peers, and never from itself.

A few linear regressions, the *voters*, each estimate the tag from other peers, so one wrong sensor
spoils few of them. A small network sees the peers, their recent movement and how the voters
disagree. It weighs the votes, corrects the result, and says how far off that is likely to be.
"""

import torch
from torch import Tensor, nn

from ml_core.sensors.networks.per_tag import PerTagLinear

LIMIT = 6.0  # standard deviations. Beyond it the voters extrapolate and the network does not.
LEAST_SPREAD = 1e-3


class PeerNetwork(nn.Module):
    peers: Tensor
    votes: Tensor
    vote_errors: Tensor

    def __init__(self, tags: int, peers: int, voters: int, features: int, width: int) -> None:
        super().__init__()
        self.register_buffer("peers", torch.zeros(tags, peers, dtype=torch.int64))
        self.register_buffer("votes", torch.zeros(tags, voters, peers))
        self.register_buffer("vote_errors", torch.ones(tags, voters, 1))
        self.from_peers = PerTagLinear(tags, peers * features, width)
        self.from_voters = PerTagLinear(tags, voters, width, bias=False)
        self.hidden = PerTagLinear(tags, width, width)
        self.head = PerTagLinear(tags, width, voters + 2)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(tags, features, rows) to the estimate and its mean absolute error, each (tags, rows).

        A tag's first feature is its value and its second is 1 where it is absent. The others are
        0 there.
        """
        peers, shape = self.peers.flatten(), (len(self.peers), -1, features.shape[2])
        value = features[:, 0].index_select(0, peers).view(shape)
        seen = features.clamp(-LIMIT, LIMIT).flatten(1).index_select(0, peers).view(shape)
        absent = seen[:, 1 :: features.shape[1]]
        # Steps are in place where they can be, as a CPU spends more on moving data than on sums.
        with torch.autocast(features.device.type, enabled=False):  # twins agree to 1 part in 1000
            votes = self.votes @ value
            barred = ((self.votes != 0).float() @ absent).clamp_(max=1)
            prior = torch.add(-3 * self.vote_errors.log(), barred, alpha=-1e4)
            trust = prior.softmax(1)
            error = (self.vote_errors.mT @ trust)[:, 0]
            dissent = votes - trust.mul_(votes).sum(1, keepdim=True)
            dissent.mul_(barred.neg_().add_(1)).div_(self.vote_errors)
            dissent.mul_(dissent.abs().add_(1).rsqrt_()).clamp_(-LIMIT, LIMIT)

        hidden = self.from_peers.of_columns(seen).add_(self.from_voters.of_columns(dissent))
        hidden = nn.functional.silu(hidden, inplace=True)
        hidden = nn.functional.silu(self.hidden.of_columns(hidden), inplace=True).add_(hidden)
        out = self.head.of_columns(hidden).float()
        estimate = ((prior + out[:, 2:]).softmax(1) * votes).sum(1) + out[:, 0] * error.sqrt()
        return estimate, error * out[:, 1].clamp(-8, 8).exp() + LEAST_SPREAD
