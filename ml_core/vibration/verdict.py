"""One verdict from a recording's condition and, where there is one, a classifier's opinion.

A classifier may name a fault or raise one. It never makes a recording with a symptom healthy.
"""

import json
import re
from dataclasses import asdict, dataclass, replace
from typing import Self

from ml_core.vibration.condition.assessment import EITHER, Assessment
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.condition.rules import FREQUENCIES
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnosis
from ml_core.vibration.thresholds import DEFAULTS, Thresholds
from ml_core.vibration.train import BEARING

NO_BASELINE = "there is no baseline for its level"
HEALTHY = "normal"  # where no label or setting names it


@dataclass(frozen=True)
class Opinion:
    """A classifier's `diagnosis`, if any. It is `familiar` with the machines it learned from.

    Its verdict is `taught` if it is a label, and it `knows_faults` if any label is of a fault.
    One that is `self_taught` knows health only from a baseline's first recordings.
    """

    diagnosis: Diagnosis | None = None
    healthy: str = HEALTHY
    taught: bool = False
    familiar: bool = False
    knows_faults: bool = False
    self_taught: bool = False

    @classmethod
    def of(cls, diagnosis: Diagnosis, labels: list[str], healthy: str, familiar: bool) -> Self:
        return cls(diagnosis, healthy, diagnosis.verdict in labels, familiar, labels != [healthy])

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(
            **stored | {"diagnosis": stored["diagnosis"] and Diagnosis(**stored["diagnosis"])}
        )

    def heeded(self, found: Assessment) -> Diagnosis | None:
        """Novelty says nothing of another machine, nor against a person's word.

        Nor does a likeness to other machines' health, where there was no fault to be unlike.
        """
        said = self.diagnosis
        if not said or said.verdict == UNUSABLE:
            return None
        if not self.taught and said.verdict in found.shaft_harmonics:
            said = replace(said, verdict=UNKNOWN, evidence="its lines are harmonics of the shaft")
        if said.verdict == self.healthy and found.doubtful:
            return None
        if said.verdict == UNKNOWN:
            return said if self.familiar and not (found.excused or self.self_taught) else None
        return said if self.familiar or self.knows_faults or said.verdict != self.healthy else None


def verdict_of(found: Assessment, opinion: Opinion, thresholds: Thresholds = DEFAULTS) -> Diagnosis:
    said, other = opinion.heeded(found), opinion.diagnosis
    guess = other.best_guess if other else opinion.healthy
    if not found.running:
        return Diagnosis(UNUSABLE, guess, 0.0, found.evidence)
    if found.grade >= SYMPTOM:
        verdict, guess, confidence = _named(found, opinion, said, thresholds)
    elif said:
        verdict, confidence = said.verdict, said.confidence
        unlikely = opinion.familiar and confidence < thresholds.least_healthy_confidence
        if verdict == opinion.healthy and unlikely:
            verdict = UNKNOWN
        if verdict == opinion.healthy and found.excess is None:
            confidence = min(confidence, thresholds.most_new_machine_confidence)
    elif other and other.verdict == UNUSABLE and opinion.familiar:
        return other
    elif found.has_baseline:
        verdict = guess = opinion.healthy
        confidence = thresholds.most_line_confidence * _within(found)
    else:
        verdict = UNKNOWN
        confidence = min(thresholds.most_guess_confidence, other.confidence if other else 1)
    indices = (found.excess, said.health_index if said else None)
    return Diagnosis(
        verdict,
        guess,
        round(confidence, 4),
        evidence="; ".join(_evidence(found, said, verdict, opinion.healthy)),
        health_index=max((index for index in indices if index is not None), default=None),
        velocity_rms_mm_s=found.velocity_mm_s,
    )


def _evidence(found: Assessment, said: Diagnosis | None, verdict: str, healthy: str) -> list[str]:
    if not said or not said.evidence:
        return [found.evidence]
    if found.grade >= SYMPTOM:  # which has said all that the classifier's lines could
        return [found.evidence, *said.evidence.split("; ")[-1:] * (said.verdict == verdict)]
    if found.excess is None:
        return [said.evidence, *[NO_BASELINE] * (verdict == healthy)]
    return [said.evidence, found.evidence]


def _within(found: Assessment) -> float:
    return 1 / (1 + (found.excess or 0) ** 6)


def _named(
    found: Assessment, opinion: Opinion, said: Diagnosis | None, thresholds: Thresholds
) -> tuple[str, str, float]:
    """A label comes first, then what physics shows, and then a line that the classifier saw.

    Against the line of another part of the bearing, a label must be surer than any line can be.
    """
    faulty = said if said and said.verdict not in (opinion.healthy, UNKNOWN) else None
    sureness = thresholds.most_line_confidence * (1 - _within(found))
    causes = found.faults[0].split(EITHER) if found.faults else []
    kinds = {cause.rpartition(".")[2] for cause in causes}
    # Beside labels of faults, damage of no known kind is `unknown`.
    shown = len(kinds) == 1 and not (BEARING in kinds and opinion.knows_faults)
    sure = faulty and (
        opinion.familiar or faulty.confidence > thresholds.most_new_machine_confidence
    )
    if faulty and shown and _is_other_part(faulty.verdict, kinds):
        sure = sure and faulty.confidence > thresholds.most_line_confidence
    if faulty and (not shown or (opinion.taught and sure)):
        return faulty.verdict, faulty.best_guess, faulty.confidence
    if shown:
        name = causes[0] if len(causes) == 1 else kinds.pop()
        if faulty and faulty.verdict.casefold() == name.casefold():
            return faulty.verdict, faulty.best_guess, max(faulty.confidence, sureness)
        return name, name, sureness
    other = opinion.diagnosis
    if other and other.best_guess != opinion.healthy and opinion.knows_faults:
        return UNKNOWN, other.best_guess, min(other.confidence, thresholds.most_guess_confidence)
    guessed = thresholds.most_guess_confidence * sureness
    return (
        UNKNOWN,
        found.guess or (other.best_guess if other else opinion.healthy),
        guessed * bool(found.guess),
    )


def _is_other_part(label: str, kinds: set[str]) -> bool:
    """Whether a label such as `inner_007` names one part of a bearing, and a line another."""
    named = FREQUENCIES.keys() & re.findall("[a-z]+", label.casefold())
    return bool(named and FREQUENCIES.keys() & kinds and not named & kinds)
