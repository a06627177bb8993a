"""What training has not seen gets no confident answer, and never the healthy label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from scipy.special import softmax

from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.model import Settings, SpectralModel
from ml_core.vibration.spectral.temperature import fit_inverse_temperature
from tests.ml_core.vibration.test_spectral import MACHINES, bearing

SKF_6205 = Kinematics({"inner": 5.415, "outer": 3.585, "ball": 4.714})
GEOMETRY = {"hit_bearing": SKF_6205, "cwru_drive_end": SKF_6205}
GEOMETRY["cwru_fan_end"] = Kinematics({"inner": 4.947, "outer": 3.053, "ball": 3.988})


def read(folder):
    """By file name, each labelled with its kind of fault."""
    found = {}
    for row in pd.read_csv(folder / "manifest.csv").itertuples():
        if row.file.endswith(".npy"):
            samples = np.load(folder / row.file).astype(float)
        else:
            variables = {k: v for k, v in loadmat(folder / row.file).items() if k[0] != "_"}
            samples = variables.get(row.channel, next(iter(variables.values())))
        facts = (row.rate_hz, row.rpm, folder.name, row.fault)
        found[row.file.partition(".")[0]] = Recording(samples.reshape(-1, 1), *facts)
    return found


def fit(recordings, machines=None):
    return SpectralModel.fit(list(recordings), Settings(machines=machines or {}), bands=1)


@pytest.fixture
def cwru(real_data):
    return read(real_data / "cwru_drive_end")


@pytest.mark.parametrize("machines", [{}, GEOMETRY], ids=["alone", "with geometry"])
@pytest.mark.parametrize("files", ["105 106 130 131 97", "105 130 97"])
def test_an_unseen_fault_is_not_normal(cwru, files, machines):
    model = fit((cwru[name] for name in files.split()), machines)
    for answer in (model.diagnose(cwru[name]) for name in ("118", "185", "222")):
        assert answer.verdict != "normal" if machines else answer.verdict == "unknown"
        assert answer.health_index > 1


def test_an_unseen_fault_does_not_pass_for_another(cwru):
    model = fit(r for r in cwru.values() if r.label != "ball")
    assert {model.diagnose(r).verdict for r in cwru.values() if r.label == "ball"} == {"unknown"}
    assert all(model.diagnose(r).verdict == r.label for r in cwru.values() if r.label != "ball")


@pytest.mark.parametrize("machines", [{}, GEOMETRY], ids=["alone", "with geometry"])
@pytest.mark.parametrize("files", ["118 119 105 106 130 131", ""], ids=["six files", "all"])
def test_a_healthy_bearing_is_no_confident_fault_where_health_was_not_trained(
    cwru, files, machines
):
    faulty = [r for r in cwru.values() if r.label != "normal"]
    model = fit([cwru[name] for name in files.split()] or faulty, machines)
    for answer in (model.diagnose(cwru[name]) for name in ("97", "98")):
        assert answer.verdict == "unknown"
        assert answer.confidence < 0.5


def test_another_machine_is_judged_by_its_lines_and_impacts(cwru, real_data):
    model = fit(cwru.values(), GEOMETRY)
    for folder in ("cwru_fan_end", "hit_bearing"):
        others = read(real_data / folder).values()
        wrong = [verdict for r in others if (verdict := model.diagnose(r).verdict) != r.label]
        assert wrong in ([], ["unknown"])


def test_health_at_another_load_is_normal(real_data):
    healthy = {n: r for n, r in read(real_data / "adi_shaft").items() if r.label == "normal"}
    for load in ("00lb", "11lb"):
        model = fit(r for name, r in healthy.items() if name.endswith(load))
        assert {model.diagnose(r).verdict for r in healthy.values()} == {"normal"}


@pytest.mark.parametrize("machines", [{}, MACHINES], ids=["alone", "with geometry"])
def test_confidence_falls_as_health_gives_way_to_something_new(machines):
    model = fit(
        (bearing(label, rpm) for label in ("normal", "inner") for rpm in (1200, 1800)), machines
    )
    sound = bearing("normal", seed=1)
    noise = bearing("normal", seed=2).samples
    ringing = noise + np.roll(noise, 40) + np.roll(noise, 80)  # resonances every 300 Hz
    answers = [
        model.diagnose(replace(sound, samples=sound.samples + share * ringing))
        for share in np.geomspace(0.01, 3, 12)
    ]
    assert (answers[0].verdict, answers[-1].verdict) == ("normal", "unknown")
    assert answers[0].confidence > 0.9 > 0.1 > answers[-1].confidence
    assert all(answer.health_index <= 1 for answer in answers if answer.verdict == "normal")


def test_a_label_is_held_to_its_own_conditions_only_where_it_was_recorded():
    training = [replace(bearing("normal"), load="full")]
    training += [replace(bearing("inner", rpm), load=str(rpm)) for rpm in (1200, 1800)]
    band = fit(training).bands[0]
    assert band.covering("pump", 1500, "full") == {"normal"}
    assert band.covering("pump", 1500, None) == {"inner"}
    assert band.covering("pump", 2400, None) == band.covering("fan", 1500, "full") == set()


@pytest.mark.parametrize("true", [0.5, 4.0])
def test_the_temperature_follows_many_held_out_rows_and_not_one(true):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 4))
    truth = rng.multinomial(1, softmax(true * scores, axis=1)).argmax(axis=1)
    assert fit_inverse_temperature(scores, truth, 3000, 1.5) == pytest.approx(true, rel=0.15)
    assert 1 < fit_inverse_temperature(scores, truth, 1, 1.5) < 2.5
