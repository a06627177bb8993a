"""Standstill, for each part of a plant on its own.

A power, a flow or a current rests at zero while its machine stands, and so does a dead sensor. The
two are told apart by witnesses: other tags that go to one side only when that one rests, such as
a turbine's blade pitch.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.runs import stretches
from ml_core.sensors.tags import Group

REST_BAND = 0.02  # of a tag's range, about zero
MOST_BELOW_ZERO = 0.05  # of its range: a tag that goes further passes through zero
FEWEST_STOPS = 3
LEAST_REST_SHARE = 0.005
WITNESSES = 6
LEAST_PRECISION = 0.9  # the share of a witness's rows in which the tag does rest
LEAST_RECALL = 0.1
LEAST_STILL = 0.5  # the share of its readings that repeat, where a tag rests with a part
RARE = 0.1
MOST_ROWS = 8000


@dataclass(frozen=True)
class Modes:
    """In the tags' own units. `leads` are the columns of the tags that rest within `band` of zero.

    `witnesses` (leads, WITNESSES) are columns, and each speaks while it lies within its `sides`
    (2, leads, WITNESSES). `weights`, of that shape, are the log odds of a rest that it gives by
    speaking and by its silence. `rests_with` (leads, tags) flags the tags that stand with each.
    A `rare` lead has stood too seldom for the estimator to know the plant without it.

    The declared groups run while their column in `switches` lies within `running` (2, groups).
    `members` is (groups, tags).
    """

    leads: np.ndarray
    band: np.ndarray
    witnesses: np.ndarray
    sides: np.ndarray
    weights: np.ndarray
    rests_with: np.ndarray
    rare: np.ndarray
    switches: np.ndarray
    running: np.ndarray
    members: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, tags: list[str], groups: list[Group]) -> Self:
        """From sound values (rows, tags)."""
        band = rest_bands(values)
        leads = np.flatnonzero(band > 0)
        stride = -(-len(values) // MOST_ROWS)
        sample = values[::stride]
        order = np.argsort(sample, axis=0, kind="stable")
        found = [_witnesses(sample, order, lead, band[lead]) for lead in leads.tolist()]
        witnesses = np.array([own for own, _ in found], int).reshape(-1, WITNESSES)
        sides = np.array([own for _, own in found]).reshape(-1, WITNESSES, 2).transpose(2, 0, 1)
        at_rest = np.abs(sample[:, leads]) <= band[leads]
        seen, repeats = sample[:, witnesses], np.diff(values, axis=0, prepend=np.nan)[::stride] == 0
        speaks = (sides[0] <= seen) & (seen <= sides[1])
        weights = _weights(speaks, np.isfinite(seen), at_rest, np.isfinite(sample[:, leads]))
        learned = witnesses, sides, weights, _parts(repeats, at_rest, witnesses, speaks)

        groups = [group for group in groups if group.by in tags]
        switches = np.array([tags.index(str(group.by)) for group in groups], int)
        running = np.array([[g.above for g in groups], [g.below for g in groups]], float)
        running = np.where(np.isnan(running), [[-np.inf], [np.inf]], running)
        members = np.array([np.isin(tags, g.tags) for g in groups], bool).reshape(-1, len(tags))
        return cls(
            leads, band[leads], *learned, at_rest.mean(axis=0) < RARE, switches, running, members
        )

    def stopped(self, values: np.ndarray) -> np.ndarray:
        """Flags the readings (rows, tags) of the declared groups that do not run."""
        switches = values[:, self.switches]
        return ((switches <= self.running[0]) | (switches >= self.running[1])) @ self.members

    def resting(self, values: np.ndarray) -> np.ndarray:
        """Flags the readings that may well stand still, as their part of the plant does."""
        at_rest = np.abs(values[:, self.leads]) <= self.band
        return (at_rest.astype(np.float32) @ self.rests_with > 0) | self.stopped(values)

    def unfamiliar(self, trusted: np.ndarray) -> np.ndarray:
        """Flags the readings (rows, tags) of the rare leads that are at rest."""
        flags = np.zeros(trusted.shape, bool)
        flags[:, self.leads] = (np.abs(trusted[:, self.leads]) <= self.band) & self.rare
        return flags

    def explained(
        self, values: np.ndarray, trusted: np.ndarray, estimate: np.ndarray
    ) -> np.ndarray:
        """Flags the readings that show a standstill which their `estimate` does not.

        `trusted` lacks the values that cannot bear witness.
        """
        at_rest = np.abs(values[:, self.leads]) <= self.band
        rows, leads = np.nonzero(at_rest)
        witnesses, (low, high) = self.witnesses[leads], self.sides[:, leads]
        seen, expected = (own[rows[:, None], witnesses] for own in (trusted, estimate))
        speaks, silent = (low <= seen) & (seen <= high), (seen < low) | (seen > high)
        # Witnesses are not independent, so only the strongest on each side is heard.
        spoken, unsaid = self.weights[:, leads] * [speaks, silent]
        agreed = spoken.max(axis=1, initial=0) + unsaid.min(axis=1, initial=0) > 0
        surprise = np.zeros_like(at_rest)
        surprise[rows, leads] = agreed
        surprise &= np.abs(estimate[:, self.leads]) > self.band
        flags = self.stopped(values)
        flags[:, self.leads] |= surprise
        unexpected = ((expected < low) | (expected > high)) & surprise[rows, leads, None]
        parked = self.rests_with[leads[:, None], witnesses] & agreed[:, None]
        places, which = np.nonzero(speaks & (unexpected | parked))
        flags[rows[places], witnesses[places, which]] = True
        return flags


def rest_bands(values: np.ndarray) -> np.ndarray:
    """For each tag that often rests at zero, how near that is. For any other, 0."""
    bands = np.zeros(values.shape[1])
    for tag, series in enumerate(values.T):
        if not len(known := series[np.isfinite(series)]):
            continue
        low, high = np.quantile(known, [0.001, 0.999])
        band = REST_BAND * max(-low, high)
        near, next_to = (np.abs(known) <= width * band for width in (1, 2))
        one_sided = min(-low, high) <= MOST_BELOW_ZERO * max(-low, high)
        piled_up = near.mean() > max(LEAST_REST_SHARE, 2 * (next_to & ~near).mean())
        stops = sum(stop - start > 1 for start, stop in stretches(near))
        bands[tag] = band * (one_sided and piled_up and stops >= FEWEST_STOPS)
    return bands


def _witnesses(
    values: np.ndarray, order: np.ndarray, lead: int, band: float
) -> tuple[np.ndarray, np.ndarray]:
    """The tags whose highest or lowest values say best that the lead rests, and those values."""
    ranked, count = np.take_along_axis(values, order, axis=0), values.shape[1]
    known = np.isfinite(ranked) & np.isfinite(values[order, lead])
    rests = (np.abs(values[order, lead]) <= band) & known
    needed = 1 - (1 - LEAST_PRECISION) * (1 - rests.sum() / max(known.sum(), 1))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    ends = low - REST_BAND * (high - low), high + REST_BAND * (high - low)
    recalls, sides, columns = [], [], np.arange(count)
    for way in (1, -1):
        hits, rows, edges = rests[::way].cumsum(axis=0), known[::way].cumsum(axis=0), ranked[::way]
        whole = np.isfinite(edges) & (np.diff(edges, axis=0, append=np.nan) != 0)
        # The cut that gains most, so that a side ends where its own rows stop being telling.
        gain = np.where(whole, hits - needed * rows, -1)
        cut = gain.argmax(axis=0)
        recalls.append((gain.max(axis=0) > 0) * hits[cut, columns] / np.maximum(hits[-1], 1))
        beyond = edges[np.minimum(cut + 1, len(edges) - 1), columns]
        edge = (edges[cut, columns] + np.where(np.isnan(beyond), edges[cut, columns], beyond)) / 2
        sides.append(np.column_stack([ends[::way][0], edge][::way]))
    recall = np.concatenate(recalls) * (np.tile(columns, 2) != lead)
    best = np.resize(np.argsort(-recall, kind="stable"), WITNESSES)
    return best % count, np.where(
        recall[best, None] >= LEAST_RECALL, np.vstack(sides)[best], np.nan
    )


def _weights(
    speaks: np.ndarray, heard: np.ndarray, at_rest: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """The first two are (rows, leads, WITNESSES), and the others (rows, leads)."""
    resting, running = (
        ((speaks & rows[..., None]).sum(axis=0) + 0.5) / ((heard & rows[..., None]).sum(axis=0) + 1)
        for rows in (at_rest, known & ~at_rest)
    )
    return np.log([resting / running, (1 - resting) / (1 - running)])


def _parts(
    repeats: np.ndarray, at_rest: np.ndarray, witnesses: np.ndarray, speaks: np.ndarray
) -> np.ndarray:
    """Flags (leads, tags) the tags that mostly stand still while a lead rests."""
    shares = at_rest.T.astype(np.float32) @ repeats / np.maximum(at_rest.sum(axis=0), 1)[:, None]
    # A witness may do so only in the stops that it speaks of.
    speaks = speaks & at_rest[..., None]
    spoken = (speaks & repeats[:, witnesses]).sum(axis=0) / np.maximum(speaks.sum(axis=0), 1)
    np.maximum.at(shares, (np.arange(len(witnesses))[:, None], witnesses), spoken)
    return shares >= LEAST_STILL
