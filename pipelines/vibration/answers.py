"""A recording's row among the assessments, from its condition and the champion's opinion."""

from collections.abc import Mapping
from typing import Any

from ml_core.errors import ModelError
from ml_core.vibration.condition.assessment import Assessment
from ml_core.vibration.condition.grades import CLEAR, SYMPTOM
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnosis, healthy_label
from ml_core.vibration.dsp.quality import FEW_LEVELS
from ml_core.vibration.recording import Recording
from ml_core.vibration.verdict import HEALTHY, Opinion, verdict_of

UNGRADED = dict.fromkeys(
    ("running", "grade", "symptoms", "faults", "guess", "rise_db", "order", "amplitude")
) | {
    "proven": CLEAR,
    "known": False,
}


def opinion_of(model: Any, recording: Recording, named: str | None) -> Opinion:
    """A version of the first release is a classifier alone. `named` is the setting `healthy`."""
    try:
        if hasattr(model, "opinion"):
            return Opinion.from_json(model.opinion(recording).to_json())
        said = Diagnosis(**vars(model.diagnose(recording)))
    except ModelError as error:
        return Opinion(Diagnosis(UNUSABLE, HEALTHY, 0.0, str(error)), familiar=True)
    return Opinion.of(said, model.labels, healthy_label(model.labels, named) or HEALTHY, True)


def unusable(reason: str) -> dict[str, Any]:
    """A converter that hardly moves is that of a machine at rest."""
    running = False if reason == FEW_LEVELS else None
    return UNGRADED | {"verdict": UNUSABLE, "confidence": 0.0, "reason": reason, "running": running}


def answer(found: Assessment, opinion: Opinion, stands: Mapping[str, Any] = {}) -> dict[str, Any]:
    """A verdict that `stands` is kept as it was given, and only graded."""
    said = vars(verdict_of(found, opinion)) | dict(stands)
    if not found.running:
        return said | UNGRADED | {"running": False}
    heeded, shown = opinion.heeded(found), found.grade >= SYMPTOM
    raised = bool(heeded and heeded.verdict != opinion.healthy)
    if said["verdict"] == UNUSABLE and not shown:
        return said | UNGRADED | {"running": True}
    return said | {
        "running": True,
        "grade": max(found.grade, SYMPTOM if raised else CLEAR),
        "proven": max(found.proven, SYMPTOM * (raised and opinion.taught and opinion.familiar)),
        "known": found.has_baseline,
        "symptoms": found.evidence if shown else None,
        "faults": ";".join(found.faults) or None,
        "guess": found.guess if said["verdict"] in (UNKNOWN, opinion.healthy) else None,
        "rise_db": found.rise_db,
        "order": found.order,
        "amplitude": found.amplitude,
    }
