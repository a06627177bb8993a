import pytest
import torch
from torch.nn import functional

from ml_core.vibration.networks import srmanet


@pytest.mark.parametrize("window", [1024, 2048, 4096])
def test_the_sizes_are_those_of_table_3(window):
    network, shapes = srmanet.SRMANet(1, 12, window), []
    for layer in (*network.blocks, network.attention, network.project, network.classify):
        layer.register_forward_hook(lambda *call: shapes.append(tuple(call[2].shape[1:])))
    network(torch.randn(1, window, 1))
    quarter = window // 4
    assert shapes == [
        (window, 128),
        (window // 2, 256),
        (quarter, 512),
        (quarter, 256),
        (quarter, 32),
        (12,),
    ]
    assert [block.convolve.kernel_size[1] for block in network.blocks] == [5, 11, 11]


def test_a_block_equals_the_plain_layers_in_output_and_gradient():
    torch.manual_seed(0)
    block = srmanet.ConvolutionBlock(3, 8, 5, pool=True).eval()
    for parameter in block.parameters():
        torch.nn.init.normal_(parameter)
    signal = torch.randn(2, 64, 3, requires_grad=True)

    plain = functional.max_pool1d(signal.mT, 2)
    plain = functional.conv1d(plain, block.convolve.weight[:, :, 0], padding="same")
    plain = functional.instance_norm(plain, weight=block.norm.gain, bias=block.norm.shift)
    plain = functional.prelu(plain, block.slope)
    plain = (plain + block.se_res.excite(plain.mean(2))[..., None] * plain).mT

    fast, inputs = block(signal), [signal, *block.parameters()]
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(out.square().mean(), inputs) for out in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_external_attention_is_softmax_over_time_then_l1_over_slots():
    attention, maps = srmanet.ExternalAttention(16), torch.randn(2, 10, 16)
    weights = attention.memory_keys(attention.project(maps)).softmax(1)
    expected = attention.expand(attention.memory_values(weights / weights.sum(2, keepdim=True)))
    torch.testing.assert_close(attention(maps), expected)


def test_dropout_drops_half_at_every_place_and_keeps_the_mean(device):
    torch.manual_seed(0)
    dropped = srmanet.Dropout()(torch.ones(20_000, 8, device=device))
    assert set(dropped.unique().tolist()) == {0, 2}
    assert (dropped.mean(0) - 1).abs().max() < 0.03
