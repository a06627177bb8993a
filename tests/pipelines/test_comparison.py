"""Which challengers the gate lets through, on real fits and with no registry."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from data_contracts import tables
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.evaluation.scores import evaluate
from ml_core.sensors.evaluation.splits import chronological
from ml_core.sensors.validator import SensorValidator
from ml_core.vibration import models
from ml_core.vibration.evaluation.overlaps import Place
from ml_core.vibration.recording import Recording
from pipelines.registry.version import Version
from pipelines.sensors import comparison as sensors
from pipelines.vibration import comparison as vibration
from tests.toy import PITCHES_HZ, RATE_HZ, hum, plant

LENGTH = 24_000
SPANS = pd.DataFrame(
    {"signal": f"{label} {n}", "file": f"{label} {n}", "label": label, "specimen": None}
    | {"role": "train" if n else "test", "start": 0, "stop": LENGTH, "method": "recording"}
    for label in PITCHES_HZ
    for n in range(3)
)


def excerpts(spans):
    def samples(signal):
        label, seed = signal.split()
        return hum(label, LENGTH, int(seed))[:, None]

    return [Recording(samples(s.signal), RATE_HZ, label=s.label) for s in spans.itertuples()]


def version(spans, learned=None):
    """`learned` is what a broken training took the spans for."""
    learned = spans if learned is None else learned

    def fit(own):
        return cache(lambda: models.fit_held_out({"model": "spectral"}, excerpts(own)))

    return Version(
        1, "", None, fit(learned), fit(learned.query("role == 'train'")), None, spans.copy
    )


def compare(challenger, champion, places=None):
    return vibration.compare(challenger, champion, challenger.split(), excerpts, places or {})


def relabelled(labels):
    return SPANS.assign(label=SPANS.signal.map(labels).fillna(SPANS.label))


@pytest.fixture(scope="module")
def champion():
    return version(SPANS)


def test_a_champion_without_labels_gives_way_and_one_with_labels_does_not(champion):
    unlabelled = version(tables.SPANS.of())
    assert compare(unlabelled, unlabelled).passes
    assert compare(champion, unlabelled).passes
    assert not compare(unlabelled, champion).passes


@pytest.mark.parametrize(
    "mistakes",
    [
        {"inner 1": "outer"},
        {"inner 0": "outer", "outer 0": "inner"},
        {"inner 0": "outer", "outer 0": "normal", "normal 0": "inner"},
    ],
)
def test_a_right_correction_passes(champion, mistakes):
    assert compare(champion, version(relabelled(mistakes))).passes


def test_a_new_label_with_one_recording_passes():
    before = SPANS[SPANS.label != "outer"]
    after = pd.concat([before, SPANS[SPANS.signal == "outer 1"]])
    assert compare(version(after), version(before)).passes


@pytest.mark.parametrize("role", ["test", "train"])
def test_a_lost_class_is_refused_however_little_is_held_out(champion, role):
    spans = SPANS.assign(role=SPANS.role.replace("test", role))
    result = compare(version(spans, spans[spans.label != "outer"]), champion)
    assert not result.passes
    assert "for outer in training 0 against 1 (lost)" in result.reason()


def test_a_class_that_is_mostly_wrong_is_refused_with_its_figures(champion):
    more = SPANS[:1].loc[[0] * 8].assign(signal=[f"outer {n}" for n in range(3, 11)], label="outer")
    spans = pd.concat([SPANS, more], ignore_index=True)
    wrong = spans.signal.replace({f"outer {n}": f"inner {n}" for n in range(3, 11)})
    # Eight of the nine held-out recordings sound as the class did to the champion alone.
    old = version(SPANS, relabelled({f"inner {n}": "outer" for n in range(3)}))
    result = compare(version(spans.assign(signal=wrong), SPANS), old)
    assert not result.passes
    assert "verdicts right for outer 0.111 against 1 (p = " in result.reason()


def test_a_cut_of_what_the_champion_trained_on_tests_neither(champion):
    assert "3 held-out recordings" in compare(champion, champion).basis
    for offset, count in ((LENGTH - 1, 2), (1 - LENGTH, 2), (LENGTH, 3)):
        places = {"inner 0": Place("inner 1", offset)}
        assert f"{count} held-out recordings" in compare(champion, champion, places).basis


def sensor_version(history, seed=0):
    held_out, final = SensorValidator.fit(history, 600, Settings(seed=seed, epochs=2))
    test = chronological(len(history))[1]
    periods = pd.DataFrame(
        {"role": ["validation"], "end": history.index[test - 1], "offsets": "[]"}
    )
    scores = cache(lambda: evaluate(held_out, history[test:]))
    return Version(1, "", None, lambda: final, lambda: held_out, scores, periods.copy)


def test_a_sensor_model_passes_with_another_seed_and_not_with_a_tag_that_it_cannot_estimate():
    history = plant(1500).filter(regex="flow|heat")
    old, test = sensor_version(history), history[chronological(1500)[1] :]
    assert sensors.compare(sensor_version(history, seed=1), old, test, test).passes
    assert sensors.compare(old, old, test[:10], test[:10]).passes

    shuffled = np.random.default_rng(0).permutation(history.flow_1)
    result = sensors.compare(sensor_version(history.assign(flow_1=shuffled)), old, test, test)
    assert not result.passes
    assert "error of flow_1" in result.reason()
