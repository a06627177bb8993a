import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.research.vibration import partitions
from ml_core.research.vibration.conditions import Conditions
from ml_core.research.vibration.partitions import FOLDS, Window
from ml_core.vibration.recording import Recording

WINDOW = Window(100, 1000)
LENGTHS = st.lists(st.integers(50, 3000), min_size=2, max_size=12)


def numbered(lengths):
    """Every sample has its own value. Every third recording is at twice the rate."""
    starts = np.cumsum([0, *lengths])
    return [
        Recording(
            np.arange(start, start + length)[:, None], 1000 * (1 + (n % 3 == 2)), label="ab"[n % 2]
        )
        for n, (start, length) in enumerate(zip(starts, lengths, strict=False))
    ]


def samples_of(recordings):
    return {value for recording in recordings for value in recording.samples[:].ravel().tolist()}


@given(LENGTHS)
def test_no_sample_is_on_both_sides_and_each_part_holds_a_window(lengths):
    recordings = numbered(lengths)
    folds = [partitions.fold_by_time(recordings, WINDOW, fold) for fold in range(FOLDS)]
    for parts in (*folds, partitions.head_and_rest(recordings, WINDOW)):
        assert not samples_of(parts.training) & samples_of(parts.test)
        assert all(len(r.samples) >= WINDOW.length_in(r) for r in parts.training + parts.test)
    tested = [samples_of(parts.test) for parts in folds]
    assert len(set().union(*tested)) == sum(map(len, tested))


def test_the_first_30_per_cent_trains():
    parts = partitions.head_and_rest(numbered([2000]), WINDOW)
    assert samples_of(parts.training) == set(range(600))
    assert samples_of(parts.test) == set(range(700, 2000))


@pytest.mark.parametrize("length", [3000, 300_000])
def test_the_leaky_split_does_leak(length):
    parts = partitions.leaky_fold(numbered([length, length]), WINDOW, 0, seed=0)
    tested = samples_of(parts.test)
    assert len(tested & samples_of(parts.training)) > 0.99 * len(tested)
    assert len(parts.test) == pytest.approx(len(parts.training) / 4, abs=2)


def conditions(*cells):
    return Conditions.of(
        [
            Recording(np.zeros((1, 1)), 1000, rpm, label=label, load=load)
            for rpm, load, labels in cells
            for label in labels
        ]
    )


def test_transfer_changes_one_thing_at_a_time():
    found = conditions(*((rpm, load, "ab") for rpm in (600, 900) for load in ("2", "10")))
    assert found.benchmark_name == "900 rpm, load 10"
    assert found.others("900 rpm, load 10") == ["900 rpm, load 2", "600 rpm, load 10"]
    assert "600 rpm, load 2" not in found.groups


def test_speeds_within_the_nominal_error_are_one_and_the_benchmark_has_every_class():
    found = conditions((1797, "0", "abc"), (1772, "1", "ab"))
    assert found.varied == {"load": ["load 0", "load 1"], "speed": []}
    assert [recording.load for recording in found.benchmark] == ["0"] * 3


def test_conditions_that_change_together_or_with_the_class_give_no_transfer():
    for cells in ([(600, "1", "ab"), (900, "2", "ab")], [(600, None, "a"), (900, None, "b")]):
        found = conditions(*cells)
        assert not any(found.varied.values())
        assert {recording.label for recording in found.benchmark} == {"a", "b"}
