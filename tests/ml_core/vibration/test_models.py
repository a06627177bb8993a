"""One suite that every vibration model passes, on each device."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from ml_core import bundle
from ml_core.errors import ModelError
from ml_core.vibration import models
from ml_core.vibration.evaluation.scores import evaluate
from ml_core.vibration.networks import NETWORKS
from ml_core.vibration.networks.classifier import Settings, WindowClassifier
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import DEFAULTS
from tests.toy import PITCHES_HZ, RATE_HZ, hum


def recordings(seed=0, count=6000):
    return [
        Recording(hum(label, count, seed)[:, None], RATE_HZ, label=label) for label in PITCHES_HZ
    ]


def fit(data, **settings):
    settings = {"window": 256, "width": 8, "epochs": 8} | settings
    return WindowClassifier.fit(data, Settings(**settings))[1]


@pytest.fixture(scope="module", params=[models.DEFAULT_MODEL, *NETWORKS])
def model(request, device):
    size = {"width": 8, "epochs": 8} if request.param in NETWORKS else {}
    settings = {"model": request.param, "window": 256, **size}
    return models.fit(settings, recordings(), recordings(), device=device)[1]


@pytest.fixture
def saved(model, tmp_path):
    bundle.save(model, tmp_path)
    return tmp_path


def edit(folder, change):
    description = json.loads((folder / "model.json").read_text())
    change(description)
    (folder / "model.json").write_text(json.dumps(description))


FRAME = pd.DataFrame({"samples": [hum(label, seed=1) for label in PITCHES_HZ], "rate_hz": RATE_HZ})


def test_it_learns(model):
    result = evaluate(model, recordings(seed=1), dict.fromkeys(PITCHES_HZ, "recording"))
    assert result.figures["balanced_accuracy"] == 1
    assert np.trace(result.tables["confusion_matrix"]) == result.figures["clips"]
    assert result.split == "by recording"


def test_it_answers_the_same_after_loading_on_a_cpu(model, saved):
    if "device" in vars(model.settings):
        edit(saved, lambda description: description["config"]["settings"].update(device="cpu"))
    pd.testing.assert_frame_equal(
        bundle.load(saved).predict(FRAME), model.predict(FRAME), atol=2e-3
    )


def test_it_answers_the_same_alone_or_in_a_batch(model):
    alone = pd.concat(model.predict(FRAME[row : row + 1]) for row in range(len(FRAME)))
    pd.testing.assert_frame_equal(alone, model.predict(FRAME))


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_gain_and_offset_change_nothing(model, gain):
    scaled = FRAME.assign(samples=[(samples + 3.0) * gain for samples in FRAME.samples])
    pd.testing.assert_frame_equal(model.predict(scaled), model.predict(FRAME), atol=2e-3)


def test_a_higher_rate_is_brought_to_the_models(model):
    faster = [hum(label, 20_000, rate_hz=25_600) for label in PITCHES_HZ]
    assert list(
        model.predict(pd.DataFrame({"samples": faster, "rate_hz": 25_600})).verdict
    ) == list(PITCHES_HZ)


@pytest.mark.parametrize(
    ("samples", "rate_hz", "reason"),
    [
        (np.zeros(4000), RATE_HZ, "dead"),
        (np.clip(hum("inner"), -0.8, 0.8), RATE_HZ, "clipped"),
        (hum("inner", 100), RATE_HZ, "too short"),
        (hum("inner", 300), 4 * RATE_HZ, "too short"),
        (np.array([]), RATE_HZ, "too short"),
        (np.append(hum("inner"), [np.nan]), RATE_HZ, "non-finite"),
        (hum("inner"), RATE_HZ / 8, "too slowly"),
    ],
)
def test_a_broken_signal_is_unusable_not_a_fault(model, samples, rate_hz, reason):
    answer = model.predict(pd.DataFrame({"samples": [samples], "rate_hz": rate_hz})).iloc[0]
    assert answer.verdict == "unusable"
    assert reason in answer.reason
    assert answer.best_guess in PITCHES_HZ


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"samples": "text", "rate_hz": 1}, "array of numbers"),
        ({"samples": hum("inner"), "rate_hz": float("nan")}, "no sampling rate"),
        ({"samples": np.ones((500, 2)), "rate_hz": RATE_HZ}, "takes 1 channel"),
    ],
)
def test_a_malformed_row_is_named(model, row, message):
    with pytest.raises(ModelError, match=f"Row 1: .*{message}"):
        model.predict(pd.DataFrame([row]))


def test_a_signal_like_nothing_learned_is_unknown(model):
    knocks = np.random.default_rng(0).normal(size=6000) * np.exp(-(np.arange(6000) % 97) / 6)
    answer = model.predict(pd.DataFrame({"samples": [knocks], "rate_hz": RATE_HZ})).iloc[0]
    assert (answer.verdict, answer.best_guess in PITCHES_HZ) == ("unknown", True)
    assert answer.confidence < 0.1


def test_a_network_weighs_each_sample_at_the_recordings_own_rate(model):
    if not isinstance(model, WindowClassifier):
        pytest.skip("it has no network")
    for count, rate_hz in ((100, RATE_HZ), (700, RATE_HZ), (2000, 25_600)):
        weights = model.attended(Recording(hum("inner", count, 1, rate_hz)[:, None], rate_hz))
        assert weights.shape == (count,)
        assert 0 <= weights.min() < weights.mean() < 3


def test_thresholds_come_from_the_bundle_or_else_are_the_defaults(saved):
    edit(saved, lambda description: description["config"]["thresholds"].update(line_db=0.5))
    assert bundle.load(saved).thresholds.line_db == 0.5
    edit(saved, lambda description: description["config"].pop("thresholds"))
    assert bundle.load(saved).thresholds == DEFAULTS


def test_it_remembers_the_machines_that_it_has_seen(model, tmp_path):
    assert model.machines_seen == [""]
    data = [replace(r, machine="pump") if r.label == "inner" else r for r in recordings()]
    size = {"width": 8, "epochs": 1} if model.settings.model in NETWORKS else {}
    named = models.fit_held_out({"model": model.settings.model, "window": 256, **size}, data)
    bundle.save(named, tmp_path)
    assert bundle.load(tmp_path).machines_seen == ["", "pump"]


def test_the_default_model_needs_no_slow_import():
    script = """
import sys
import numpy as np
from ml_core.vibration import models
from ml_core.vibration.recording import Recording
data = [Recording(np.random.default_rng(0).normal(size=(6000, 1)), 8000, label="normal")]
models.fit({"model": models.DEFAULT_MODEL}, data, data)[1].diagnose(data[0])
assert not {"torch", "sklearn", "scipy.signal"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_networks_temperature_is_fitted_and_stored_or_else_is_the_default():
    model = fit(recordings(count=20_000))
    config, arrays = model.state()
    assert WindowClassifier.restore(config, arrays).inverse_temperature == model.inverse_temperature
    del config["inverse_temperature"]
    default = WindowClassifier.restore(config, arrays).inverse_temperature
    assert default == DEFAULTS.network_inverse_temperature != model.inverse_temperature


def test_a_newer_bundle_is_refused(saved):
    edit(saved, lambda description: description.update(format_version=bundle.FORMAT_VERSION + 1))
    with pytest.raises(ModelError, match="newer plantwatch"):
        bundle.load(saved)


def test_changed_weights_are_noticed(saved):
    path = saved / "weights.safetensors"
    save_file({name: 2 * array for name, array in load_file(path).items()}, path)
    with pytest.raises(ModelError, match="known answer"):
        bundle.load(saved)


def test_the_seed_decides_the_model(device):
    first, again, other = (
        fit(recordings(), epochs=1, seed=s, device=device).probe() for s in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", NETWORKS)
def test_replaying_the_steps_changes_no_network(device, name, monkeypatch):
    replayed = fit(recordings(), model=name, epochs=1, device=device).probe()
    monkeypatch.setattr("ml_core.training.loop.Replayed", lambda step: step)
    plain = fit(recordings(), model=name, epochs=1, device=device).probe()
    np.testing.assert_array_equal(replayed, plain)


def test_one_window_per_class_and_several_channels_will_do(device):
    def pair(label, count, seed):
        return np.column_stack([hum("normal", count, seed + 7), hum(label, count, seed)])

    data = [Recording(pair(label, 400, 0), RATE_HZ, label=label) for label in PITCHES_HZ]
    model = fit(data, device=device)
    assert [model.diagnose(r).verdict for r in data] == list(PITCHES_HZ)
