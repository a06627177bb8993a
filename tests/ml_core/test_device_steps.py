"""No training step waits for its device, whether the data lies there or is streamed to it.

torch's `meta` device stands in for a GPU: it holds no values, so a step that asks for one fails.
"""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from ml_core.sensors.estimators import papers, peer
from ml_core.sensors.estimators.base import Rows, Settings
from ml_core.training import device as devices
from ml_core.vibration.networks.sampler import classification
from ml_core.vibration.networks.srmanet import SRMANet

ROWS = Rows(
    np.random.default_rng(0).standard_normal((40, 3), np.float32),
    np.arange(40).astype("datetime64[h]").astype("datetime64[us]"),
)
ESTIMATORS = [
    peer.PeerEstimator,
    papers.DarnnEstimator,
    papers.InformerEstimator,
]


class NoWaiting(TorchFunctionMode):
    """Refuses the copies to a device for which a GPU first finishes all its work."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, result = options or {}, function(*arguments, **options or {})
        if isinstance(result, torch.Tensor) and result.is_meta:
            assert function is not torch.tensor
            if function is torch.Tensor.to and arguments[0].is_cpu:
                assert options.get("non_blocking")
            if function is torch.Tensor.__getitem__:
                for index in arguments[1] if isinstance(arguments[1], tuple) else arguments[1:]:
                    assert not isinstance(index, list | np.ndarray)
                    assert not getattr(index, "is_cpu", False)
        return result


def one_step(network, objective, batches, *_):
    with NoWaiting():
        figures = objective(network, devices.sent(torch.device("meta"), *next(iter(batches()))))
        for share in [figures] if isinstance(figures, dict) else figures:
            share["loss"].backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.fixture(autouse=True)
def no_autocast(monkeypatch):
    """The meta device has none."""
    autocast = torch.autocast
    monkeypatch.setattr(
        torch, "autocast", lambda _, *rest, **named: autocast("cpu", *rest, **named)
    )


def test_srmanets_step():
    batch = torch.randn(2, 16, 1), torch.tensor([0, 1])
    one_step(SRMANet(1, 2, 16, 4).to("meta"), classification, lambda: [batch])


@pytest.mark.parametrize("free", [0, 10**9])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_sensor_networks_step(kind, free, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda _: free)
    monkeypatch.setattr(f"{kind.__module__}.train", one_step)
    estimator = kind(Settings(width=8, window=2), 3, [0, 2])
    buffers = dict(estimator.network.named_buffers())
    estimator.network.to("meta")
    if "precision" in buffers:  # read once, before the first step
        estimator.network.precision = buffers["precision"]
    estimator.refit(ROWS, print)


@pytest.mark.parametrize(("free", "home"), [(1000, "meta"), (100, "cpu")])
def test_data_moves_to_the_device_only_if_all_of_it_fits(free, home, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda _: free)
    parts = devices.placed(torch.device("meta"), torch.ones(1), torch.ones(50))
    assert [part.device.type for part in parts] == [home, home]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_streamed_data_trains_and_gives_the_same_estimates(device, kind, monkeypatch):
    estimator = kind(Settings(width=8, window=2, epochs=1), 3, [0, 2])
    estimator.network.to(device)
    with monkeypatch.context() as full:
        full.setattr(devices, "free_bytes", lambda _: 0)
        estimator.fit(ROWS, ROWS, lambda _: None)
        streamed = estimator.estimate(ROWS)
    np.testing.assert_array_equal(streamed, estimator.estimate(ROWS))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_seed_decides_a_sensor_network_whether_steps_are_replayed_or_not(
    device, kind, monkeypatch
):
    values = np.random.default_rng(0).standard_normal((700, 12), np.float32)
    rows = Rows(values, np.arange(700).astype("datetime64[h]").astype("datetime64[us]"))

    def fit():
        torch.manual_seed(0)
        estimator = kind(Settings(width=8, window=4, epochs=2), 12, [0, 2])
        estimator.network.to(device)
        estimator.fit(rows[:400], rows[400:], lambda _: None)
        return estimator.estimate(rows)

    replayed = fit()
    monkeypatch.setattr("ml_core.training.loop.Replayed", lambda step: step)
    np.testing.assert_array_equal(replayed, fit())
