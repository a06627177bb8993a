"""Which tag is to blame? Each suspect is left out in turn, and the rest are estimated again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ml_core.sensors.detection.sequential import Limits, Residuals, cusum

MOST_LEFT_OUT = 4
Replay = Callable[[Sequence[int]], Residuals]
"""The residuals of the rows in question, with these tags left out of all estimates."""


@dataclass(frozen=True)
class Blame:
    """`sums` (tests, tags) are the CUSUMs with `tag` left out. `rivals` would explain it too,
    and `lead` is how much likelier it is than the best of them.
    """

    tag: int
    also: list[int]
    rivals: list[int]
    lead: float
    sums: np.ndarray


def blame(
    trigger: int, partners: list[int], replay: Replay, limits: Limits, free: np.ndarray
) -> Blame:
    """`trigger` is the tag whose test fired, and `free` flags those that can be blamed."""

    def sums(*without: int) -> np.ndarray:
        return cusum(limits.increments(replay(without)))[-1]

    def heights(of: np.ndarray) -> np.ndarray:
        return limits.heights(of) * free

    settings, before = limits.settings, heights(sums())
    least = settings.suspect_height * min(1, before[trigger])
    ranked = [int(t) for t in np.argsort(-before) if before[t] > least][: settings.most_suspects]
    # A twin's own test may be quiet, if the network has learned to doubt the trigger instead.
    suspects = list(dict.fromkeys([trigger, *ranked, *filter(free.item, partners)]))
    after = {tag: sums(tag) for tag in suspects}
    left = {tag: np.delete(heights(after[tag]), tag).clip(max=1).sum() for tag in suspects}
    explained = settings.rival_share * before[trigger]
    rivals = [t for t in suspects[1:] if heights(after[t])[trigger] < explained]

    leads = {trigger: 0.0}
    together = replay(())
    for rival in rivals:
        apart = replay((trigger, rival))
        pair = (rival, trigger)
        cases = np.array([_disagreement(t, together, apart, limits) for t in pair])
        cases -= [settings.unexplained_weight * left[t] for t in pair]
        # Beside a flat sensor, a pump that starts looks like a step in the sound one.
        flat = np.array([_flat_share(t, together) > settings.flat_share for t in pair])
        cases += (
            settings.flat_score * flat if flat.any() else [_step(t, together, limits) for t in pair]
        )
        leads[rival] = cases[0] - cases[1]
    tag, *others = sorted(leads, key=lambda t: -leads[t])
    also = [t for t in others if leads[tag] - leads[t] < settings.clear_lead]
    lead = float(leads[tag] - leads[others[0]]) if others else settings.clear_lead
    return Blame(tag, also, others, lead, after[tag])


def involved(
    found: Blame, wanted: int, replay: Replay, limits: Limits, free: np.ndarray
) -> list[int]:
    """The other tags that depart too, if `wanted` of them do so each on its own account."""
    without, sums, free = [found.tag], found.sums, free.copy()
    while True:
        heights = limits.heights(sums) * free
        rest = np.flatnonzero(heights > limits.settings.involved_height).tolist()
        if len(without) - 1 + len(rest) < wanted:
            return []
        if len(without) >= min(wanted, MOST_LEFT_OUT):
            return [*without[1:], *rest]
        without.append(highest := int(heights.argmax()))
        free[highest], sums = False, cusum(limits.increments(replay(tuple(without))))[-1]


def _gap(tag: int, together: Residuals) -> tuple[float, np.ndarray]:
    """The sign of a tag's residual, and row weights: those where it is largest can tell most."""
    error = np.nan_to_num(together.departure[:, tag])
    direction = float(np.sign(error.sum()))
    weight = (error * direction).clip(min=0) + 1e-9
    return direction, weight / weight.sum()


def _disagreement(tag: int, together: Residuals, apart: Residuals, limits: Limits) -> float:
    """How far the tag also disagrees with third parties, in their units of error."""
    direction, weight = _gap(tag, together)
    unit, most = limits.unit(apart.spread)[:, tag], limits.settings.most_disagreement
    alone = np.nan_to_num(apart.departure[:, tag] / unit * direction).clip(-most, most)
    # Third parties that cannot resolve a gap of this size have little to say about it.
    resolved = np.nan_to_num(np.abs(together.departure[:, tag]) / unit).clip(max=1)
    return float((alone @ weight) * (resolved @ weight))


def _flat_share(tag: int, together: Residuals) -> float:
    return float(_gap(tag, together)[1][1:] @ (np.diff(together.values[:, tag]) == 0))


def _step(tag: int, together: Residuals, limits: Limits) -> float:
    """How much more ordinary the tag's move at the onset is with the residual's step taken off."""
    onset, most = slice(2 * limits.settings.rows_before_onset), limits.settings.most_step_score
    moves, shifts = np.diff(together.values[onset, tag]), np.diff(together.departure[onset, tag])
    known = np.isfinite(shifts)
    if known.sum() < 4:
        return 0
    moves, shifts = moves[known], shifts[known]
    step = np.argmax(shifts * _gap(tag, together)[0])
    if (
        abs(shifts[step])
        < limits.settings.least_step * np.median(np.abs(shifts)) + limits.least[tag] / 2
    ):
        return 0  # as in a drift, whose largest move is noise
    usual = np.median(np.abs(moves)) + np.median(np.abs(shifts)) + limits.floor[tag] / 4
    odd, mended = (np.log1p((m / usual) ** 2) for m in (moves[step], moves[step] - shifts[step]))
    return float(np.clip(odd - mended, -most, most))
