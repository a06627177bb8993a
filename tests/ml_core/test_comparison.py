import numpy as np
import pytest

from ml_core.comparison import SIGNIFICANCE, p_of_counts, p_of_losses


@pytest.mark.parametrize("classes", [1, 20])
def test_equals_are_seldom_refused_however_many_classes_are_tested(classes):
    trials = np.random.default_rng(0).normal(size=(100, classes, 6))
    refused = [min(p_of_losses(own, 0, classes) for own in t) < SIGNIFICANCE for t in trials]
    assert np.mean(refused) <= 0.05


def test_a_loss_needs_enough_units_and_more_than_the_margin():
    assert p_of_losses([1] * 8, 0.1) < SIGNIFICANCE < p_of_losses([1] * 3, 0.1)
    assert p_of_losses(np.linspace(0.01, 0.02, 500), 0.1) > 0.5
    assert p_of_losses([], 0.1) == p_of_losses([np.nan], 0.1) == p_of_counts([0, 0]) == 1
    assert p_of_counts([9, 0, 1]) < SIGNIFICANCE < p_of_counts([9, -7, 1])
