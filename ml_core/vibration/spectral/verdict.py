"""From what the default model sees in a recording to a verdict, with its evidence in words."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ml_core.vibration.diagnosis import UNKNOWN, Diagnosis
from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.parameters import NO_LINE, Parameters, line_probabilities
from ml_core.vibration.thresholds import Thresholds

RESEMBLES_HEALTHY = "it resembles the healthy recordings"
NOVEL = "it resembles no condition seen in training"


@dataclass(frozen=True)
class Observation:
    """`distances` are by label."""

    distances: np.ndarray
    separation: float
    lines: dict[str, Line]
    any_line: Line
    log_kurtosis: float
    machine: str
    new_speed: bool


def is_novel(
    distances: np.ndarray, separation: float, limit: float, thresholds: Thresholds
) -> bool:
    """Far from every class, and hardly nearer to one than to the next; or very far.

    Two classes that lie close are about equally far from anything. So a signature that has come
    clearly over to one of them is not tied between them.
    """
    nearest, second = np.sort(np.append(distances, np.inf))[:2]
    tied = (
        nearest > thresholds.tie_ratio * second
        and second - nearest < thresholds.tie_margin * separation
    )
    return bool(nearest > thresholds.outright_novelty_factor * limit or (nearest > limit and tied))


def conclude(seen: Observation, parameters: Parameters, healthy: str | None) -> Diagnosis:
    thresholds = parameters.thresholds
    probabilities = line_probabilities(
        seen.lines, seen.machine, parameters.line_thresholds_db, thresholds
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
    if verdict == healthy and fault and 1 - probabilities[NO_LINE] > thresholds.certain_line:
        verdict, why = UNKNOWN, f"{RESEMBLES_HEALTHY}, but they lack this line"
    elif verdict == healthy and seen.any_line.strength > parameters.any_line_threshold_db:
        verdict, confidence = UNKNOWN, min(confidence, thresholds.most_any_line_confidence)
        why = f"{RESEMBLES_HEALTHY}, but has impacts that they lack, {_place(seen.any_line)}"
    if fault:
        new_machine = _is_new_machine(seen, parameters)
        verdict, guess, confidence = _by_line(
            fault, probabilities[fault], parameters, verdict, guess, confidence, new_machine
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
    thresholds = parameters.thresholds
    covering = [
        label
        for label in parameters.labels
        if parameters.shows(label, fault) >= thresholds.covering_rate
    ]
    if verdict != UNKNOWN and (covering or probability <= thresholds.certain_line):
        return verdict, guess, confidence
    name = next((label for label in covering if label.casefold() == fault.casefold()), fault)
    if name in covering or not covering:
        return name, name, thresholds.most_line_confidence * probability
    # The line vouches for the kind of fault. On a machine learned from, the spectra grade it.
    return name if new_machine else guess if guess in covering else UNKNOWN, guess, confidence


def _health_index(seen: Observation, parameters: Parameters, healthy: str | None) -> float | None:
    """How far from healthy, where 1 is the edge of what health has looked like."""
    if healthy not in parameters.labels:
        return None
    index = (
        seen.distances[parameters.labels.index(healthy)]
        / parameters.novelty_threshold
        / (parameters.thresholds.new_speed_factor if seen.new_speed else 1)
    )
    # A mild fault of a known kind lies within the novelty threshold, so it sets the edge instead.
    own = np.array(parameters.labels) == healthy
    index = max(index, seen.distances[own][0] / seen.distances[~own].min(initial=np.inf))
    return float(index)


Answer = tuple[str, str, float, str]
"""The verdict, the best guess, the confidence in that guess, and why."""


def _against_baseline(
    seen: Observation, healthy: str, index: float, strongest: str | None
) -> Answer:
    probability = 1 / (1 + index**6)
    if index <= 1:
        return healthy, healthy, probability, RESEMBLES_HEALTHY
    guess, confidence = (
        (strongest, (1 - probability) / len(seen.lines) / 2)
        if strongest
        else (healthy, probability)
    )
    return UNKNOWN, guess, confidence, "it departs from the healthy recordings"


def _among_labels(
    seen: Observation, parameters: Parameters, healthy: str | None, probabilities: dict[str, float]
) -> Answer:
    labels, thresholds = parameters.labels, parameters.thresholds
    from_lines = parameters.line_logits(probabilities)
    new_machine = _is_new_machine(seen, parameters)
    if new_machine and seen.lines:
        # Another machine's spectrum says nothing. Its lines do, and whether it is impulsive.
        smooth = seen.log_kurtosis < thresholds.impulsive_log_kurtosis
        logit = thresholds.smooth_healthy_logit if smooth else thresholds.impulsive_healthy_logit
        posterior = softmax(from_lines + np.where(np.array(labels) == healthy, logit, 0))
        guess = labels[int(posterior.argmax())]
        kurtosis = "low" if smooth else "high"
        why = f"the machine was not seen in training, and its envelope kurtosis is {kurtosis}"
        cleared = guess == healthy and probabilities[NO_LINE] > thresholds.certain_line
        confidence = thresholds.most_new_machine_confidence * posterior.max()
        return guess if cleared else UNKNOWN, guess, confidence, why

    posterior = softmax(from_lines - parameters.inverse_temperature * np.log(seen.distances))
    guess, limit = labels[int(posterior.argmax())], parameters.novelty_threshold
    if new_machine or is_novel(seen.distances, seen.separation, limit, thresholds):
        novelty = seen.distances.min() / limit
        why = f"{NOVEL}, at {novelty:.1f} times the novelty threshold"
        return UNKNOWN, guess, min(thresholds.most_novel_confidence, posterior.max() / novelty), why
    runner_up = labels[int(np.argsort(posterior)[-2])]
    return guess, guess, posterior.max(), f"its spectra are most like {guess}, then {runner_up}"
