import subprocess
import sys

from ml_core.sensors.estimators.base import Settings as SensorSettings
from ml_core.sensors.validator import SensorValidator
from ml_core.vibration.networks.classifier import Settings, WindowClassifier
from ml_core.vibration.recording import Recording
from pipelines.reports.captions import CAPTIONS
from pipelines.sensors.explanation import explain as explain_sensors
from pipelines.vibration.explanation import explain
from tests.toy import PITCHES_HZ, RATE_HZ, hum, plant

RECORDINGS = [Recording(hum(label, 900)[:, None], RATE_HZ, label=label) for label in PITCHES_HZ]


def test_srmanet_and_darnn_have_all_their_pictures():
    settings = Settings(window=256, width=4, epochs=10, epoch_windows=16)
    network = WindowClassifier.fit_held_out(RECORDINGS, settings)
    vibration = explain(network, RECORDINGS)
    assert {"attention/weighted", "attention/random", "attention/like_untrained"} < {
        *vibration.facts
    }
    assert list(explain(network, []).plots) == ["gradients_in_training"]

    history = plant(300)
    darnn, _ = SensorValidator.fit(history, 600, SensorSettings("darnn", 4, 1, window=4))
    plots = vibration.plots | explain_sensors(darnn, history[255:]).plots
    assert set(plots) == set(CAPTIONS)
    assert all(png.startswith(b"\x89PNG") for png in plots.values())


def test_a_rival_has_those_that_need_no_attention():
    settings = Settings("lenet2d", window=256, epochs=1, epoch_windows=16)
    outcome = explain(WindowClassifier.fit_held_out(RECORDINGS, settings), RECORDINGS)
    assert set(outcome.plots) == {"waveforms", "class_logit_weights", "layer_gradients"}


def test_the_job_and_the_default_models_explanation_import_nothing_heavy():
    script = """
import sys
import pipelines.orchestration.study
from ml_core.vibration.spectral.model import SpectralModel
from pipelines.vibration.explanation import explain

assert not explain(SpectralModel, []).plots
assert not {"torch", "mlflow", "sklearn"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
