import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ml_core.sensors.estimators import windows
from ml_core.sensors.networks.darnn import DARNN, LstmCell
from ml_core.sensors.networks.informer import Informer, ProbSparseAttention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_darnn_reads_the_drivers_present_row_and_never_the_targets():
    rows = torch.randn(4, 6, 3, requires_grad=True)
    for target, predicted in enumerate(DARNN(3, [0, 1, 2], 6, 8)(rows).T):
        (gradient,) = torch.autograd.grad(predicted.sum(), rows, retain_graph=True)
        unread = (gradient.abs().sum(0) == 0).nonzero().tolist()
        assert unread == [[5, target]]


def test_darnns_input_attention_moves_with_the_state():
    network, weights = DARNN(5, [0], 6, 8), []
    network.input_attention.register_forward_hook(lambda *call: weights.append(call[2]))
    network(torch.randn(4, 6, 5))
    torch.testing.assert_close(weights[0].sum(2), torch.ones(1, 4))
    assert (weights[0] - weights[-1]).abs().max() > 1e-4


def test_each_target_has_its_own_network():
    together, alone = DARNN(4, [0, 2], 6, 8), DARNN(4, [2], 6, 8)
    alone.load_state_dict({name: value[1:] for name, value in together.state_dict().items()})
    rows = torch.randn(3, 6, 4)
    torch.testing.assert_close(together(rows)[:, 1:], alone(rows))


def test_the_batched_cell_is_an_lstm():
    ours, theirs = LstmCell(1, 3, 4), torch.nn.LSTMCell(3, 4, bias=False)
    keep, write, read, candidate = ours.gates.weight[0].T.chunk(4)
    theirs.weight_ih.data, theirs.weight_hh.data = torch.cat([write, keep, candidate, read]).split(
        [3, 4], 1
    )
    inputs, state = torch.randn(1, 3, 5), (torch.randn(1, 4, 5), torch.randn(1, 4, 5))
    torch.testing.assert_close(
        ours(inputs, state)[0][0].T, theirs(inputs[0].T, (state[0][0].T, state[1][0].T))[0]
    )


def test_probsparse_is_full_attention_when_every_query_is_active():
    sparse, full, rows = (
        ProbSparseAttention(16, 99),
        ProbSparseAttention(16, None),
        torch.randn(2, 12, 16),
    )
    full.load_state_dict(sparse.state_dict())
    torch.testing.assert_close(sparse(rows, rows), full(rows, rows))


def test_probsparse_gives_the_lazy_queries_the_mean():
    attention, rows = ProbSparseAttention(1, 2), torch.randn(1, 50, 1)
    mean = attention.output(attention.value(rows).mean(1))
    assert (~torch.isclose(attention(rows, rows), mean)).sum() == 2 * 4  # factor × ⌈ln 50⌉


def test_informer_distils_its_stacks_to_one_length_and_decodes_in_one_pass():
    network, lengths = Informer(3, [24], 16, encoder_layers=3).eval(), []
    for stack in network.stacks:
        stack.register_forward_hook(
            lambda *call: lengths.append((call[1][0].shape[1], call[2].shape[1]))
        )
    past, stamps = torch.randn(2, 48, 3), torch.randint(24, (2, 55, 1))
    forecast = network(past, stamps)
    assert lengths == [(48, 12), (24, 12), (12, 12)]
    assert forecast.shape == (2, 7, 3)
    torch.testing.assert_close(network(past[1:], stamps[1:]), forecast[1:])


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(2, 8))
def test_no_window_spans_a_gap(logged, length):
    values = np.where(logged, 1.0, np.nan)[:, None]
    expected = [
        end for end in range(length - 1, len(logged)) if all(logged[end - length + 1 : end + 1])
    ]
    assert windows.whole_ends(values, length).tolist() == expected
    ends, since = (
        torch.from_numpy(np.flatnonzero(logged)),
        torch.from_numpy(windows.unbroken_since(values)),
    )
    assert np.isfinite(values[windows.rows_of(ends, length, since).numpy()]).all()
