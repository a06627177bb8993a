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
        peers = self.peers.flatten()
        value, absent = (
            features[:, n].index_select(0, peers).unflatten(0, self.peers.shape) for n in (0, 1)
        )
        with torch.autocast(features.device.type, enabled=False):  # twins agree to 1 part in 1000
            votes = self.votes @ value
            barred = ((self.votes != 0).float() @ absent).clamp_(max=1)
            prior = -3 * self.vote_errors.log() - 1e4 * barred
            trust = prior.softmax(1)
            error = (trust * self.vote_errors).sum(1)
            dissent = (
                (votes - (trust * votes).sum(1, keepdim=True)) * (1 - barred) / self.vote_errors
            )
            dissent = dissent * (1 + dissent.abs()).rsqrt()

        seen = features.clamp(-LIMIT, LIMIT).flatten(1).index_select(0, peers)
        hidden = self.from_peers(seen.view(len(self.peers), -1, features.shape[2]).mT)
        hidden = nn.functional.silu(hidden + self.from_voters(dissent.clamp(-LIMIT, LIMIT).mT))
        hidden = hidden + nn.functional.silu(self.hidden(hidden))
        out = self.head(hidden).mT.float().contiguous()
        estimate = ((prior + out[:, 2:]).softmax(1) * votes).sum(1) + out[:, 0] * error.sqrt()
        return estimate, error * out[:, 1].clamp(-8, 8).exp() + LEAST_SPREAD
