import numpy as np
import pytest
import torch
from torch import nn

from ml_core.errors import ModelError
from ml_core.training.device import has_bfloat16, pick_device
from ml_core.training.loop import Recipe, train
from ml_core.training.progress import checkpoints_in

X = torch.linspace(-1, 1, 32)[:, None]


def squared_error(network, batch):
    return {"loss": (network(batch[0]).float() - batch[1]).square().mean()}


def line(device):
    network = nn.Linear(1, 1, bias=False).to(device)
    nn.init.zeros_(network.weight)
    return network


@pytest.mark.parametrize("schedule", ["constant", "cosine", "plateau"])
def test_it_learns_and_reports_each_epoch(device, schedule):
    network, heard = line(device), []
    batches = lambda: [(X, 2 * X)] * 10  # noqa: E731
    recipe = Recipe(30, 0.05, schedule, patience=30)
    history = train(network, squared_error, batches, batches, recipe, "fit", heard.append)
    assert network.weight.item() == pytest.approx(2, abs=0.02)
    assert heard == history
    assert [epoch.number for epoch in history] == list(range(1, 31))


def test_it_stops_early_with_the_best_weights(device):
    network = line(device)
    history = train(
        network,
        squared_error,
        lambda: [(X, 2 * X)],
        lambda: [(X, X / 2)],
        Recipe(99, 0.1, patience=3),
    )
    assert len(history) == 8
    assert network.weight.item() == pytest.approx(0.5, abs=0.02)


def test_divergence_is_an_error_not_a_model(device):
    with pytest.raises(ModelError, match="diverged"):
        train(line(device), squared_error, lambda: [(X, X / 0)], None, Recipe(2, 0.1))


def test_bfloat16_is_used_where_the_hardware_has_it(device):
    seen, network = [], line(device)
    network.register_forward_hook(lambda *call: seen.append(call[2].dtype))
    train(network, squared_error, lambda: [(X, X)], None, Recipe(1, 0.1))
    assert seen == [torch.bfloat16 if has_bfloat16(torch.device(device)) else torch.float32]


def test_auto_takes_a_gpu_where_there_is_one():
    assert pick_device().type == ("cuda" if torch.cuda.is_available() else "cpu")


@pytest.mark.parametrize("stop_at", [3, 9])
def test_a_fit_goes_on_from_its_checkpoints_as_if_it_had_never_stopped(device, tmp_path, stop_at):
    def fit(on_epoch):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(1, 8), nn.Dropout(), nn.Linear(8, 1)).to(device)
        rng = np.random.default_rng(0)

        def batches():
            return [(X * rng.random(), X + torch.randn(1))] * 2

        for recipe, validation in (
            (Recipe(6, 0.1, "plateau", patience=6, warm_up_steps=9), lambda: [(X, X)]),
            (Recipe(6, 0.1, "cosine"), None),
        ):
            train(network, squared_error, batches, validation, recipe, on_epoch=on_epoch)
        return network.state_dict()

    def stop(epoch):
        heard.append(epoch)
        if len(heard) == stop_at:
            raise KeyboardInterrupt

    heard, undisturbed, resumed = [], [], []
    expected = fit(undisturbed.append)
    with checkpoints_in(tmp_path, every_s=0), pytest.raises(KeyboardInterrupt):
        fit(stop)
    with checkpoints_in(tmp_path, every_s=0):
        torch.testing.assert_close(fit(resumed.append), expected, rtol=0, atol=0)
    assert [epoch.figures for epoch in resumed] == [epoch.figures for epoch in undisturbed]
    assert sum(epoch.restored for epoch in resumed) == stop_at - 1
