"""From what the default model sees in a recording to a verdict, with its evidence in words."""

from dataclasses import dataclass

import numpy as np
import scipy

from ml_core.vibration.diagnosis import UNKNOWN, Diagnosis
from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.novelty import NOVEL, familiarity, novelty
from ml_core.vibration.spectral.parameters import NO_LINE, Parameters, line_probabilities

RESEMBLES_HEALTHY = "it resembles the healthy recordings"
DEPARTS = "it departs from the healthy recordings"


@dataclass(frozen=True)
class Observation:
    """`distances` are by label. `covered` has the labels trained under these conditions."""

    distances: np.ndarray
    margin: float
    lines: dict[str, Line]
    any_line: Line
    log_kurtosis: float
    machine: str
    covered: set[str]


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
        verdict, guess, confidence, why = _against_health(seen, parameters, index or 0, strongest)
    else:
        verdict, guess, confidence, why = _among_labels(seen, parameters, healthy, probabilities)
    if verdict == healthy and index and index > 1:
        verdict, confidence, why = UNKNOWN, min(confidence, familiarity(index, thresholds)), DEPARTS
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
    return not learned_from and bool(seen.distances.min() > parameters.thresholds.novelty_distance)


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


def _novelty(seen: Observation, parameters: Parameters, label: str, healthy: str | None) -> float:
    """As a recording of `label`."""
    thresholds, distance = parameters.thresholds, seen.distances[parameters.labels.index(label)]
    margin = seen.margin if distance == seen.distances.min() else 0
    covered = label in seen.covered
    strict = covered or label == healthy
    clear = thresholds.clear_margin if strict else thresholds.new_condition_clear_margin
    return novelty(distance, margin, parameters.limits_for(label, covered), clear)


def _health_index(seen: Observation, parameters: Parameters, healthy: str | None) -> float | None:
    """How far from healthy, where 1 is the edge of what health has looked like."""
    if healthy is None or healthy not in parameters.labels:
        return None
    own = np.array(parameters.labels) == healthy
    if not own.all() and _is_new_machine(seen, parameters):
        return None
    # A mild fault of a known kind lies within the novelty limit, so it sets the edge instead.
    to_fault = seen.distances[own][0] / seen.distances[~own].min(initial=np.inf)
    return max(_novelty(seen, parameters, healthy, healthy), float(to_fault))


Answer = tuple[str, str, float, str]
"""The verdict, the best guess, the confidence in that guess, and why."""


def _against_health(
    seen: Observation, parameters: Parameters, index: float, strongest: str | None
) -> Answer:
    healthy, probability = parameters.labels[0], familiarity(index, parameters.thresholds)
    if index <= 1:
        return healthy, healthy, probability, RESEMBLES_HEALTHY
    guess, confidence = (
        (strongest, (1 - probability) / len(seen.lines) / 2)
        if strongest
        else (healthy, probability)
    )
    return UNKNOWN, guess, confidence, DEPARTS


def _among_labels(
    seen: Observation, parameters: Parameters, healthy: str | None, probabilities: dict[str, float]
) -> Answer:
    labels, thresholds = parameters.labels, parameters.thresholds
    from_lines = parameters.line_logits(probabilities)
    new_machine = _is_new_machine(seen, parameters)
    if new_machine and seen.lines:
        return _on_new_machine(seen, parameters, healthy, probabilities)
    posterior = scipy.special.softmax(
        from_lines - parameters.inverse_temperature * np.log(seen.distances)
    )
    guess, nearest = labels[int(posterior.argmax())], labels[int(seen.distances.argmin())]
    novel = _novelty(seen, parameters, nearest, healthy)
    if new_machine:
        novel = max(novel, seen.distances.min() / thresholds.novelty_distance)
    confidence = posterior.max() * familiarity(novel, thresholds)
    if novel > 1:
        return UNKNOWN, guess, confidence, f"{NOVEL}, at {novel:.1f} times the novelty threshold"
    runner_up = labels[int(np.argsort(posterior)[-2:][0])]
    return guess, guess, confidence, f"its spectra are most like {guess}, then {runner_up}"


def _on_new_machine(
    seen: Observation, parameters: Parameters, healthy: str | None, probabilities: dict[str, float]
) -> Answer:
    """Another machine's spectrum says nothing. Its lines do, and whether it is impulsive."""
    labels, thresholds = parameters.labels, parameters.thresholds
    impulsive = seen.log_kurtosis >= thresholds.impulsive_log_kurtosis
    logit = thresholds.impulsive_healthy_logit if impulsive else thresholds.smooth_healthy_logit
    is_healthy = np.array(labels) == healthy
    posterior = scipy.special.softmax(
        parameters.line_logits(probabilities) + np.where(is_healthy, logit, 0)
    )
    guess, no_line = labels[int(posterior.argmax())], probabilities[NO_LINE]
    if guess == healthy:
        # A faint line leaves doubt only in an envelope that has impacts.
        has_impacts = seen.log_kurtosis > thresholds.impact_log_kurtosis
        doubt = no_line <= (thresholds.certain_line if has_impacts else 0.5)
        stands = seen.log_kurtosis < thresholds.smooth_log_kurtosis and not doubt
    else:
        # Impacts with no line point to the part whose damage showed none in training either.
        lineless = parameters.shows(guess, NO_LINE) >= thresholds.covering_rate
        is_part = guess.casefold() in map(str.casefold, seen.lines)
        stands = impulsive and no_line > 0.5 and lineless and is_part
    kurtosis = "low" if seen.log_kurtosis < thresholds.smooth_log_kurtosis else "high"
    why = f"the machine was not seen in training, and its envelope kurtosis is {kurtosis}"
    confidence = thresholds.most_new_machine_confidence * posterior.max()
    return guess if stands else UNKNOWN, guess, confidence, why
