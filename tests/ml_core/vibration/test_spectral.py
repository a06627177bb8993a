"""What the default model adds: other speeds, geometry, health alone and honest answers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from ml_core.vibration.evaluation.transfer import transfer_scores
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.model import Settings, SpectralModel
from ml_core.vibration.thresholds import Thresholds
from pipelines.demo import gearbox

MACHINES = {
    "pump": Kinematics({"inner": 5.415, "outer": 3.585}),
    "fan": Kinematics({"inner": 7.2, "outer": 4.8}),
}


def bearing(label, rpm=1500, machine="pump", rate_hz=12_000, seed=0, gain=1.0, off=0.0):
    """Simulated: impacts at the fault's order ring the housing. The true speed is `off`."""
    rng, time = np.random.default_rng([seed, rpm, len(label)]), np.arange(3 * rate_hz) / rate_hz
    signal = rng.normal(0, (rate_hz / 12_000) ** 0.5, len(time))
    if label != "normal":
        impacts = np.diff(
            (time * rpm / 60 * (1 + off) * MACHINES[machine].faults[label]) // 1, prepend=0
        )
        ring = time[: rate_hz // 100]
        hz = {"pump": 1900, "fan": 3600}[machine]
        signal += lfilter(8 * np.exp(-700 * ring) * np.sin(2 * np.pi * hz * ring), [1], impacts)
    return Recording(gain * signal[:, None], rate_hz, rpm, machine, label)


def fit(labels, machines=MACHINES, **settings):
    return SpectralModel.fit(
        [bearing(label) for label in labels], Settings(machines=machines, **settings)
    )


@pytest.fixture(scope="module")
def model():
    return fit(["normal", "inner", "outer"])


@pytest.mark.parametrize("label", ["normal", "inner", "outer"])
@pytest.mark.parametrize(
    "change",
    [
        {"rpm": 800},
        {"rpm": 2400},
        {"off": 0.05},
        {"rate_hz": 51_200},
        {"rate_hz": 6000},
        {"machine": "fan"},
    ],
    ids=str,
)
def test_it_carries_over(model, label, change):
    assert model.diagnose(bearing(label, seed=1, gain=30, **change)).verdict == label


def test_the_evidence_gives_the_order_found(model):
    assert "outer line at 3.69 orders" in model.diagnose(bearing("outer", off=0.03)).evidence


def test_with_no_speed_it_works_at_the_speed_it_has_seen(model):
    speedless = [replace(bearing(label), rpm=None) for label in ("normal", "inner", "outer")]
    for trained in (model, SpectralModel.fit(speedless, Settings())):
        assert trained.diagnose(replace(bearing("inner", seed=1), rpm=None)).verdict == "inner"


def test_a_new_fault_is_named_by_the_geometry_or_else_unknown():
    assert fit(["normal", "inner"]).diagnose(bearing("outer")).verdict == "outer"
    novel = fit(["normal", "inner"], {}).diagnose(
        replace(bearing("outer", machine="fan"), machine="pump")
    )
    assert novel.verdict == "unknown"
    assert novel.confidence <= 0.5


@pytest.mark.parametrize(
    ("machines", "verdict", "words"),
    [(MACHINES, "outer", "but they lack this line"), ({}, "unknown", "impacts that they lack, at")],
)
def test_impacts_overrule_a_signature_that_passes_for_healthy(machines, verdict, words):
    model = fit(["normal"], machines, thresholds=Thresholds(single_label_distance=1000))
    answer = model.diagnose(bearing("outer", gain=0.3))
    assert answer.verdict == verdict
    assert words in answer.evidence


def test_a_restored_model_answers_by_the_thresholds_it_was_fitted_with():
    deaf = fit(["normal"], thresholds=Thresholds(line_db=90))
    assert SpectralModel.restore(*deaf.state()).diagnose(bearing("inner")).verdict == "unknown"


def test_a_learned_label_comes_before_the_geometrys_name():
    training = [bearing("normal"), replace(bearing("inner"), label="spall")]
    model = SpectralModel.fit(training, Settings(machines=MACHINES))
    assert model.diagnose(bearing("inner", seed=1)).verdict == "spall"


def test_healthy_recordings_alone_will_do_and_the_gain_changes_nothing():
    model = fit(["normal"])
    quiet, loud = (model.diagnose(bearing("normal", seed=1, gain=gain)) for gain in (1, 20))
    assert quiet == loud
    assert quiet.verdict == "normal"
    assert model.diagnose(bearing("inner")).verdict == "inner"


def test_a_bundle_as_it_was_released_still_opens(model):
    config, arrays = model.state()
    kept = "top_hz gear_size groups bars any_bar shown sharpness discriminant"
    config["bands"] = [
        {k: band[k] for k in kept.split()} | {"far": 3.3} for band in config["bands"]
    ]
    config["thresholds"]["least_rise_db"] = 6.0
    restored = SpectralModel.restore(config | {"baselines": {"pump": {"level": 0}}}, arrays)
    assert restored.diagnose(bearing("inner")).verdict == "inner"
    assert restored.machines_seen == ["pump"]


def test_a_cage_is_no_fault_of_the_classifiers():
    caged = {"pump": Kinematics(MACHINES["pump"].faults | {"cage": 0.4})}
    answers = [fit(["normal", "inner"], m).diagnose(bearing("outer")) for m in (MACHINES, caged)]
    assert answers[0] == answers[1]
    assert "cage" not in fit(["normal"], caged).bands[0].line_thresholds_db["pump"]


def test_gear_faults_are_graded_at_another_speed_and_load():
    labels = ["normal", "wear_2", "wear_3", "sun_broken_1", "sun_broken_2"]

    def record(label, number, rpm, load):
        samples = gearbox.Specimen(label, number).record(rpm, load, 3)[:, None]
        return Recording(samples, gearbox.RATE_HZ, rpm, "rig", label)

    training = [record(label, number, 1200, 0.3) for label in labels for number in range(2)]
    stage, teeth = gearbox.STAGE, gearbox.STAGE.tooth_orders()
    rig = Kinematics(stage.fault_orders(), stage.mesh_order, [teeth["sun"], teeth["planet"]])
    model = SpectralModel.fit(training, Settings(machines={"rig": rig}), 1)
    assert [model.diagnose(record(label, 5, 2400, 1)).best_guess for label in labels] == labels


def test_whole_speeds_are_held_out():
    trained_on = []

    def spy(training):
        trained_on.append({recording.rpm for recording in training})
        return SpectralModel.fit(training, Settings(machines=MACHINES), bands=1)

    recordings = [bearing(label, rpm) for label in ("normal", "outer") for rpm in (900, 920, 1800)]
    table = transfer_scores(recordings, spy)
    assert trained_on == [{1800}, {900, 920}]
    assert table.balanced_accuracy.to_dict() == {"900 rpm": 1, "1800 rpm": 1}
