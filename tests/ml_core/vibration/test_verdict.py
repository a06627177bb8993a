"""How a recording's condition and a classifier's opinion make one verdict."""

import pytest

from ml_core.vibration.condition.assessment import Assessment
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.diagnosis import Diagnosis
from ml_core.vibration.verdict import Opinion, verdict_of


def opinion(label, confidence):
    return Opinion.of(
        Diagnosis(label, label, confidence), ["normal", label, "ball"], "normal", True
    )


@pytest.mark.parametrize(
    ("label", "confidence", "verdict"),
    [
        ("inner", 0.7, "outer"),
        ("Inner race 7 mil", 0.7, "outer"),
        ("inner", 0.97, "inner"),
        ("outer_021", 0.7, "outer_021"),
        ("spalled", 0.7, "spalled"),
    ],
)
def test_an_unsure_label_does_not_contradict_a_line(label, confidence, verdict):
    found = Assessment("BPFO is clear", grade=SYMPTOM, faults=["outer"], excess=1.1)
    assert verdict_of(found, opinion(label, confidence)).verdict == verdict


@pytest.mark.parametrize(("confidence", "verdict"), [(0.35, "unknown"), (0.6, "normal")])
def test_health_that_is_less_likely_than_not_is_unknown(confidence, verdict):
    found, said = Assessment("", excess=0.1, has_baseline=True), opinion("normal", confidence)
    assert verdict_of(found, said).verdict == verdict
    assert said.heeded(found).verdict == "normal"
