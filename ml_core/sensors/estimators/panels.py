"""Chooses each tag's peers, and fits the linear voters among them, from the tags' covariance."""

from dataclasses import dataclass

import numpy as np

from ml_core.sensors.gaussian import RIDGE

MOST_PEERS = 24
GROUPS = 6
GROUP_SIZE = 4
SINGLES = 5
VOTERS = 1 + GROUPS + SINGLES  # the first votes for the mean, and so is never barred
LEAST_GAIN = 0.1  # of the variance left, for a further peer to join a group


@dataclass(frozen=True)
class Panel:
    """One tag's `peers`, the voters' weights (voters, peers) and their root mean square errors."""

    peers: np.ndarray
    votes: np.ndarray
    errors: np.ndarray


def choose_panel(tag: int, matrix: np.ndarray) -> Panel:
    """The groups share no peer, so that one wrong sensor spoils one group."""
    others = np.delete(np.arange(len(matrix)), tag)
    closest = others[np.argsort(-np.abs(matrix[tag, others]), kind="stable")].tolist()
    free, groups = list(closest), []
    for _ in range(GROUPS):
        groups.append(_best_group(tag, free, matrix))
        free = [peer for peer in free if peer not in groups[-1]]
    groups += [closest[rank : rank + 1] for rank in range(SINGLES)]
    wanted = [*closest[:SINGLES], *(peer for group in groups for peer in group), *closest]
    peers = list(dict.fromkeys(wanted))[:MOST_PEERS]

    votes, errors = np.zeros((VOTERS, len(peers))), np.ones(VOTERS)
    for voter, group in enumerate(groups, start=1):
        if members := [peer for peer in group if peer in peers]:
            weights = np.linalg.solve(matrix[np.ix_(members, members)], matrix[members, tag])
            votes[voter, [peers.index(peer) for peer in members]] = weights
            errors[voter] = np.sqrt(matrix[tag, tag] - weights @ matrix[members, tag])
    return Panel(np.array(peers), votes, errors)


def _best_group(tag: int, free: list[int], matrix: np.ndarray) -> list[int]:
    """Forward selection: each step takes the peer that explains most of what is left."""
    shared, own, left = matrix[tag].copy(), np.diag(matrix).copy(), matrix[tag, tag]
    group: list[int] = []
    factors: list[np.ndarray] = []
    while len(group) < GROUP_SIZE and (rest := [peer for peer in free if peer not in group]):
        gains = shared[rest] ** 2 / np.maximum(own[rest], RIDGE)
        if group and gains.max() < LEAST_GAIN * left:
            break
        best = rest[gains.argmax()]
        factor = (matrix[best] - sum(f * f[best] for f in factors)) / np.sqrt(max(own[best], RIDGE))
        shared, own, left = shared - factor * factor[tag], own - factor**2, left - gains.max()
        group.append(best)
        factors.append(factor)
    return group
