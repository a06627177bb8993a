import pkgutil

import numpy as np
import pytest
import torch

from ml_core.research.vibration import faithfulness
from ml_core.research.vibration.explanation import Explanation, neighbours_agreeing
from ml_core.vibration.networks import ABLATIONS, NETWORKS, gradients, snapshots
from ml_core.vibration.networks.classifier import Settings, WindowClassifier
from ml_core.vibration.recording import Recording

PERIOD, BURST = 128, 12
PITCHES = {"low": 0.1, "high": 0.3}  # cycles per sample


def bursts(label, seed):
    """Noise, in which only a brief ringing every so often tells the class."""
    time = np.arange(40 * PERIOD)
    ringing = 4 * np.sin(2 * np.pi * PITCHES[label] * time) * (time % PERIOD < BURST)
    noise = np.random.default_rng([seed, len(label)]).normal(size=len(time))
    return Recording((ringing + noise)[:, None], 8000, label=label)


def fit(device, **sizes):
    settings = Settings(window=256, width=8, device=device, learning_rate=3e-3, **sizes)
    return WindowClassifier.fit_held_out([bursts(label, 0) for label in PITCHES], settings)


@pytest.fixture(scope="module")
def seen(device):
    model = fit(device, epochs=20, epoch_windows=80)
    return Explanation.of(model, [bursts(label, 1) for label in PITCHES])


def test_the_weight_falls_on_the_bursts(seen):
    weights = seen.model.attended(bursts("low", 2))
    on_bursts = faithfulness.weight_on(weights, np.arange(len(weights)) % PERIOD < BURST)
    assert on_bursts > 1.5 * BURST / PERIOD


def test_deleting_the_weighted_samples_hurts_more_than_deleting_others(seen):
    tests = seen.faithfulness("attention").loc["attention"]
    assert tests.intact > 0.8
    assert tests.weighted < tests.random - 0.1
    assert tests.like_untrained < 0.8


def test_every_layer_has_its_gradient_every_tenth_epoch(seen):
    taken = seen.model.snapshots
    assert list(taken.weights) == [10, 20]
    assert [*taken.weights[10], gradients.LOGIT] == seen.sources
    assert taken.weights[10]["block_1"].shape == (2, 256)
    assert not np.allclose(taken.weights[10]["attention"], taken.weights[20]["attention"])


def test_the_snapshots_do_not_change_the_training(device, monkeypatch):
    without = fit(device, epochs=2, epoch_windows=32)
    monkeypatch.setattr(snapshots, "EVERY", 1)
    watched = fit(device, epochs=2, epoch_windows=32)
    assert len(watched.snapshots.weights) == 2
    np.testing.assert_array_equal(watched.probe(), without.probe())


def test_the_classes_part_with_depth_and_each_block_has_its_channel_weights(seen):
    features = seen.features()
    assert list(features) == ["input", "block_1", "block_2", "block_3", "attention", "last_layer"]
    assert neighbours_agreeing(features["last_layer"], seen.labels) > 0.95
    gates = seen.channel_weights()
    assert [table.shape for table in gates.values()] == [(2, 8), (2, 16), (2, 32)]
    assert all(((table > 0) & (table < 1)).all(axis=None) for table in gates.values())


def test_a_gradient_lies_where_the_network_reads():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(256, 2))
    network[1].weight.data[:, :200] = 0
    cut = np.random.default_rng(0).normal(size=(20, 256, 1)).astype(np.float32)
    for weights in gradients.signal_weights(network, cut, "1", gradients.LOGIT).values():
        assert weights[:, :190].max() < 1e-9
        np.testing.assert_allclose(weights.mean(axis=1), 1)
    assert network[1].weight.grad is None


@pytest.mark.parametrize("name", ABLATIONS)
def test_an_ablation_lacks_its_part_and_no_other(name):
    def parts(path):
        network = pkgutil.resolve_name(path)(1, 3, 256, 8)
        assert network(torch.randn(2, 256, 1)).shape == (2, 3)
        return {type(module).__name__.lower() for module in network.modules()}

    lost = parts(NETWORKS["srmanet"]) - parts(ABLATIONS[name]) - {"srmanet", "attentionfusion"}
    assert lost - {"relu", "sigmoid"} == {name.removeprefix("without_").replace("_", "")}
