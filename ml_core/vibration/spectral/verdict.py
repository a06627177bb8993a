"""From what the default model sees in a recording to a verdict, with its evidence in words."""

from dataclasses import dataclass

import numpy as np

from ml_core.vibration.diagnosis import UNKNOWN, Diagnosis
from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.parameters import (
    NO_LINE,
    Parameters,
    line_probabilities,
    line_thresholds_of,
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
    log_kurtosis: float
    machine: str
    new_speed: bool
    rise: tuple[float, float] | None


def is_novel(distances: np.ndarray, separation: float, far: float) -> bool:
    """Far from every class, and hardly nearer to one than to the next; or very far.

    Two classes that lie close are about equally far from anything. So a signature that has come
    clearly over to one of them is not tied between them.
    """
    nearest, second = np.sort(np.append(distances, np.inf))[:2]
    tied = nearest > TIED * second and second - nearest < LEANING * separation
    return bool(nearest > VERY_FAR * far or (nearest > far and tied))


def conclude(seen: Observation, parameters: Parameters, healthy: str | None) -> Diagnosis:
    probabilities = line_probabilities(
        seen.lines, line_thresholds_of(parameters.line_thresholds_db, seen.machine)
    )
    fault = max(probabilities, key=lambda name: probabilities[name])
    strongest = max(seen.lines, key=lambda name: probabilities[name], default=None)
    if fault:
        words = [f"{fault} line {_place(seen.lines[fault])}"]
    else:
        words = ["no fault line stands out"] if seen.lines else []
    index = _health_index(seen, parameters, healthy)
    if parameters.labels == [healthy]:
        verdict, guess, confidence, why = _against_baseline(
            seen, str(healthy), index or 0, strongest
        )
    else:
        verdict, guess, confidence, why = _among_labels(seen, parameters, healthy, probabilities)
    if verdict == healthy and fault and 1 - probabilities[NO_LINE] > SURE_LINE:
        verdict, why = UNKNOWN, "healthy recordings have no such line"
    elif verdict == healthy and seen.any_line.strength > parameters.any_line_threshold_db:
        line, verdict, confidence = seen.any_line, UNKNOWN, min(confidence, 0.2)
        why = f"healthy recordings have no such line as that {_place(line)}"
    if fault:
        verdict, guess, confidence = _by_line(
            fault,
            probabilities[fault],
            parameters,
            verdict,
            guess,
            confidence,
            _is_new_machine(seen, parameters),
        )
    evidence = "; ".join([*words, why])
    return Diagnosis(
        verdict, guess, round(float(confidence), 4), None, evidence, index and round(index, 3)
    )


def _place(line: Line) -> str:
    return f"at {line.order:.2f} orders, {line.decibels:.0f} dB above the noise"


def _is_new_machine(seen: Observation, parameters: Parameters) -> bool:
    learned_from = any(machine == seen.machine for _, machine in parameters.groups)
    return not learned_from and bool(seen.distances.min() > parameters.novelty_threshold)


def _by_line(
    fault: str,
    probability: float,
    parameters: Parameters,
    verdict: str,
    guess: str,
    confidence: float,
    new_machine: bool,
) -> tuple[str, str, float]:
    """A learned label comes first; the geometry names what no label covers."""
    covering = [label for label in parameters.labels if parameters.shows(label, fault) >= 0.5]
    if verdict != UNKNOWN and (covering or probability <= SURE_LINE):
        return verdict, guess, confidence
    name = next((label for label in covering if label.casefold() == fault.casefold()), fault)
    if name in covering or not covering:
        return name, name, LINES_ALONE * probability
    # The line vouches for the kind of fault. On a machine learned from, the spectra grade it.
    return name if new_machine else guess if guess in covering else UNKNOWN, guess, confidence


def _health_index(seen: Observation, parameters: Parameters, healthy: str | None) -> float | None:
    """How far from healthy, where 1 is the edge of what health has looked like."""
    if healthy not in parameters.labels:
        return None
    index = (
        seen.distances[parameters.labels.index(healthy)]
        / parameters.novelty_threshold
        / (NEW_SPEED if seen.new_speed else 1)
    )
    # A mild fault of a known kind lies within the novelty threshold, so it sets the edge instead.
    own = np.array(parameters.labels) == healthy
    index = max(index, seen.distances[own][0] / seen.distances[~own].min(initial=np.inf))
    # With fault labels the gain may vary, and the level is no evidence.
    if seen.rise and parameters.labels == [healthy]:
        index = max(index, seen.rise[0] / seen.rise[1])
    return float(index)


Answer = tuple[str, str, float, str]
"""The verdict, the best guess, the confidence in that guess, and why."""


def _against_baseline(
    seen: Observation, healthy: str, index: float, strongest: str | None
) -> Answer:
    probability = 1 / (1 + index**6)
    level = (
        f"level {seen.rise[0]:+.0f} dB against the baseline"
        if seen.rise
        else "no baseline of its own"
    )
    if index <= 1:
        return healthy, healthy, probability, f"like the healthy recordings, {level}"
    guess, confidence = (
        (strongest, (1 - probability) / len(seen.lines) / 2)
        if strongest
        else (healthy, probability)
    )
    return UNKNOWN, guess, confidence, f"unlike the healthy recordings, {level}"


def _among_labels(
    seen: Observation, parameters: Parameters, healthy: str | None, probabilities: dict[str, float]
) -> Answer:
    labels, nearest = parameters.labels, float(seen.distances.min())
    from_lines = parameters.line_logits(probabilities)
    new_machine = _is_new_machine(seen, parameters)
    if new_machine and seen.lines:
        # Another machine's spectrum says nothing. Its lines do, and whether it is impulsive.
        smooth = seen.log_kurtosis < IMPULSIVE
        is_healthy = np.array(labels) == healthy
        odds = posterior(from_lines + np.where(is_healthy, 2 if smooth else -3, 0))
        guess, why = (
            labels[int(odds.argmax())],
            f"a machine not learned from, {'smooth' if smooth else 'impulsive'}",
        )
        cleared = guess == healthy and probabilities[NO_LINE] > SURE_LINE
        return guess if cleared else UNKNOWN, guess, NO_BASELINE * odds.max(), why

    odds = posterior(from_lines - parameters.inverse_temperature * np.log(seen.distances))
    guess = labels[int(odds.argmax())]
    if new_machine or is_novel(seen.distances, seen.separation, parameters.novelty_threshold):
        novelty = nearest / parameters.novelty_threshold
        why = f"unlike anything learned: {novelty:.1f} times the usual limit"
        return UNKNOWN, guess, min(0.5, odds.max() / novelty), why
    runner_up = labels[int(np.argsort(odds)[-2])]
    return guess, guess, odds.max(), f"its spectra are most like {guess}, then {runner_up}"
