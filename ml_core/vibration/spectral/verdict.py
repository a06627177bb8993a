"""From what the default model sees in a recording to a verdict, with its evidence in words."""

from dataclasses import dataclass

import numpy as np

from ml_core.vibration.diagnosis import UNKNOWN, Diagnosis
from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.parameters import (
    NO_LINE,
    Knowledge,
    bars_of,
    line_chances,
    posterior,
)

TIED = 0.85  # nearest distance over second nearest: above it, no class stands out
LEANING = 0.2  # of the two classes' own distance
VERY_FAR = 2.2  # times `far`: a stranger, even if one class is nearer than the rest
IMPULSIVE = 1.6  # log kurtosis of an envelope
NEW_SPEED = 1.4  # times `far`, for a healthy-only baseline at a speed that it has not seen
LINES_ALONE = 0.9  # the most confidence that lines give without a signature to back them
SURE_LINE = 0.95  # a line this likely overrules spectra that look familiar
NO_BASELINE = 0.6  # confidence in "healthy" for a machine that was never recorded so


@dataclass(frozen=True)
class Observation:
    """`distances` are by label. `rise` is the dB over the baseline, and the dB allowed."""

    distances: np.ndarray
    separation: float
    lines: dict[str, Line]
    any_line: Line
    roughness: float
    machine: str
    new_speed: bool
    rise: tuple[float, float] | None


def is_strange(distances: np.ndarray, separation: float, far: float) -> bool:
    """Far from every class, and hardly nearer to one than to the next; or very far.

    Two classes that lie close are about equally far from anything. So a signature that has come
    clearly over to one of them is not tied between them.
    """
    nearest, second = np.sort(np.append(distances, np.inf))[:2]
    tied = nearest > TIED * second and second - nearest < LEANING * separation
    return bool(nearest > VERY_FAR * far or (nearest > far and tied))


def conclude(seen: Observation, known: Knowledge, healthy: str | None) -> Diagnosis:
    chances = line_chances(seen.lines, bars_of(known.bars, seen.machine))
    fault = max(chances, key=lambda name: chances[name])
    strongest = max(seen.lines, key=lambda name: chances[name], default=None)
    if fault:
        words = [f"{fault} line {_place(seen.lines[fault])}"]
    else:
        words = ["no fault line stands out"] if seen.lines else []
    index = _health_index(seen, known, healthy)
    if known.labels == [healthy]:
        verdict, guess, confidence, why = _against_baseline(
            seen, str(healthy), index or 0, strongest
        )
    else:
        verdict, guess, confidence, why = _among_labels(seen, known, healthy, chances)
    if verdict == healthy and fault and 1 - chances[NO_LINE] > SURE_LINE:
        verdict, why = UNKNOWN, "healthy recordings have no such line"
    elif verdict == healthy and seen.any_line.strength > known.any_bar:
        line, verdict, confidence = seen.any_line, UNKNOWN, min(confidence, 0.2)
        why = f"healthy recordings have no such line as that {_place(line)}"
    if fault:
        verdict, guess, confidence = _by_line(
            fault, chances[fault], known, verdict, guess, confidence, _is_foreign(seen, known)
        )
    evidence = "; ".join([*words, why])
    return Diagnosis(
        verdict, guess, round(float(confidence), 4), None, evidence, index and round(index, 3)
    )


def _place(line: Line) -> str:
    return f"at {line.order:.2f} orders, {line.decibels:.0f} dB above the noise"


def _is_foreign(seen: Observation, known: Knowledge) -> bool:
    learned_from = any(machine == seen.machine for _, machine in known.groups)
    return not learned_from and bool(seen.distances.min() > known.far)


def _by_line(
    fault: str,
    chance: float,
    known: Knowledge,
    verdict: str,
    guess: str,
    confidence: float,
    foreign: bool,
) -> tuple[str, str, float]:
    """A learned label comes first; the geometry names what no label covers."""
    covering = [label for label in known.labels if known.shows(label, fault) >= 0.5]
    if verdict != UNKNOWN and (covering or chance <= SURE_LINE):
        return verdict, guess, confidence
    name = next((label for label in covering if label.casefold() == fault.casefold()), fault)
    if name in covering or not covering:
        return name, name, LINES_ALONE * chance
    # The line vouches for the kind of fault. On a machine learned from, the spectra grade it.
    return name if foreign else guess if guess in covering else UNKNOWN, guess, confidence


def _health_index(seen: Observation, known: Knowledge, healthy: str | None) -> float | None:
    """How far from healthy, where 1 is the edge of what health has looked like."""
    if healthy not in known.labels:
        return None
    index = (
        seen.distances[known.labels.index(healthy)]
        / known.far
        / (NEW_SPEED if seen.new_speed else 1)
    )
    # A mild fault of a known kind lies nearer than a stranger does, so it sets the edge instead.
    own = np.array(known.labels) == healthy
    index = max(index, seen.distances[own][0] / seen.distances[~own].min(initial=np.inf))
    # With fault labels the gain may vary, and the level is no evidence.
    if seen.rise and known.labels == [healthy]:
        index = max(index, seen.rise[0] / seen.rise[1])
    return float(index)


Answer = tuple[str, str, float, str]
"""The verdict, the best guess, the confidence in that guess, and why."""


def _against_baseline(
    seen: Observation, healthy: str, index: float, strongest: str | None
) -> Answer:
    chance = 1 / (1 + index**6)
    level = (
        f"level {seen.rise[0]:+.0f} dB against the baseline"
        if seen.rise
        else "no baseline of its own"
    )
    if index <= 1:
        return healthy, healthy, chance, f"like the healthy recordings, {level}"
    guess, confidence = (
        (strongest, (1 - chance) / len(seen.lines) / 2) if strongest else (healthy, chance)
    )
    return UNKNOWN, guess, confidence, f"unlike the healthy recordings, {level}"


def _among_labels(
    seen: Observation, known: Knowledge, healthy: str | None, chances: dict[str, float]
) -> Answer:
    labels, nearest = known.labels, float(seen.distances.min())
    from_lines = known.line_logits(chances)
    foreign = _is_foreign(seen, known)
    if foreign and seen.lines:
        # Another machine's sound says nothing. Its lines do, and whether it is impulsive.
        quiet = seen.roughness < IMPULSIVE
        is_healthy = np.array(labels) == healthy
        odds = posterior(from_lines + np.where(is_healthy, 2 if quiet else -3, 0))
        guess, why = (
            labels[int(odds.argmax())],
            f"a machine not learned from, {'smooth' if quiet else 'impulsive'}",
        )
        sound = guess == healthy and chances[NO_LINE] > SURE_LINE
        return guess if sound else UNKNOWN, guess, NO_BASELINE * odds.max(), why

    odds = posterior(from_lines - known.sharpness * np.log(seen.distances))
    guess = labels[int(odds.argmax())]
    if foreign or is_strange(seen.distances, seen.separation, known.far):
        why = f"unlike anything learned: {nearest / known.far:.1f} times the usual limit"
        return UNKNOWN, guess, min(0.5, odds.max() * known.far / nearest), why
    runner_up = labels[int(np.argsort(odds)[-2])]
    return guess, guess, odds.max(), f"its spectra are most like {guess}, then {runner_up}"
