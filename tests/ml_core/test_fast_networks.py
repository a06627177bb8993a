"""Each network gives the outputs and the gradients of its plain version in benchmarks/plain."""

from itertools import chain

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain.darnn import PlainDARNN
from benchmarks.plain.informer import plain_forecast
from benchmarks.plain.srmanet import PlainSRMANet
from ml_core.sensors.networks.darnn import DARNN
from ml_core.sensors.networks.informer import Informer
from ml_core.training.dropout import Dropout
from ml_core.training.loop import Recipe, train
from ml_core.vibration.networks import fourier
from ml_core.vibration.networks.srmanet import SRMANet


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def stirred(network, device):
    """With no weight left at zero or one, where a mistake in its use would not show."""
    for parameter in network.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return network.to(device, torch.float64).eval()


def assert_alike(fast, plain, inputs, tolerance=1e-9):
    gradients = [torch.autograd.grad(out.sin().sum(), inputs) for out in (fast, plain)]
    torch.testing.assert_close(fast, plain, atol=tolerance, rtol=tolerance)
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)


def test_srmanet(device, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "float", lambda self: self)  # to stay in float64
    network = stirred(SRMANet(2, 3, 64, fourier.LEAST_CHANNELS // 2), device)
    windows = torch.randn(3, 64, 2).to(device, torch.float64).requires_grad_()
    assert_alike(
        network(windows), PlainSRMANet(network).eval()(windows), [windows, *network.parameters()]
    )


@given(st.integers(1, 100), st.sampled_from([1, 5, 11, 31]))
def test_overlap_save_is_a_convolution(length, kernel):
    maps = torch.randn(2, length, 3, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(4, 3, kernel, dtype=torch.float64, requires_grad=True)
    plain = torch.conv1d(maps.mT, weight, padding="same").mT
    assert_alike(fourier.convolve(maps, weight), plain, [maps, weight])


@pytest.mark.parametrize(("window", "horizon", "factor"), [(20, 1, 5), (24, 6, 1), (2, 1, 5)])
def test_informer(device, window, horizon, factor):
    network = stirred(Informer(3, [24], 16, factor=factor), device)
    past = torch.randn(2, window, 3).to(device, torch.float64).requires_grad_()
    stamps = torch.randint(24, (2, window + horizon, 1), device=device)
    fast, plain = network(past, stamps), plain_forecast(network, past, stamps)
    assert_alike(fast, plain, [past, *network.parameters()])


@pytest.mark.parametrize("size", [None, 2])
def test_darnn_whole_and_in_groups(device, size):
    network = stirred(DARNN(5, [0, 2, 3], 6, 8), device)
    windows = torch.randn(4, 6, 5).to(device, torch.float64).requires_grad_()

    def plain_copies():
        torch.set_default_dtype(torch.float64)
        try:
            return [PlainDARNN(network, n).to(device) for n in range(3)]
        finally:
            torch.set_default_dtype(torch.float32)

    copies = plain_copies()
    plain = torch.stack([copy(windows) for copy in copies], 1)
    fast = torch.cat([*network.in_groups(windows, size)], 1) if size else network(windows)
    torch.testing.assert_close(fast, plain)
    plain.sin().sum().backward()
    expected, windows.grad = windows.grad, None
    fast.sin().sum().backward()
    torch.testing.assert_close(windows.grad, expected)

    for parameter in network.parameters():  # copying now lays the gradients out as plain ones
        parameter.data = parameter.grad
    for copy, gradients in zip(copies, plain_copies(), strict=True):
        for name, parameter in copy.named_parameters():
            if not name.endswith("bias_hh"):  # torch's cell has a second bias
                torch.testing.assert_close(gradients.get_parameter(name), parameter.grad)


def test_training_in_shares_takes_the_steps_of_training_whole(device):
    windows = torch.randn(8, 4, 3).to(device, torch.float64)

    def trained(objective):
        torch.manual_seed(0)
        network = stirred(DARNN(3, [0, 1, 2], 4, 4), device)
        recipe = Recipe(2, 0.01, mixed_precision=False)
        epochs = train(network, objective, lambda: [(windows,)] * 2, lambda: [(windows,)], recipe)
        return network.state_dict(), [*chain(*(epoch.figures.values() for epoch in epochs))]

    def whole(network, batch):
        return {"loss": network(batch[0]).square().sum()}

    def shares(network, batch):
        return ({"loss": group.square().sum()} for group in network.in_groups(batch[0], 2))

    torch.testing.assert_close(trained(shares), trained(whole), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_dropout_keeps_the_mean_and_sends_gradients_through_what_it_kept(device, rate):
    values = torch.ones(50_000, 3, device=device, requires_grad=True)
    dropped = Dropout(rate)(values)
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    torch.testing.assert_close(torch.autograd.grad(dropped.sum(), values)[0], dropped)
    assert Dropout(rate).eval()(values).equal(values)
