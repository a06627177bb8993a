import numpy as np
import pandas as pd
import pytest

from ml_core.research.sensors import experiments, redundancy
from ml_core.research.sensors.attention import Attention
from ml_core.research.sensors.experiments import Periods
from ml_core.sensors.estimators.base import Settings
from ml_core.training.progress import ignore
from tests.toy import plant

HISTORY = plant(1000).drop(columns=["constant", "empty"])
PERIODS = Periods.of(HISTORY)


def test_the_test_periods_lie_before_within_and_after_the_training():
    training, tests = PERIODS.training.index, {k: v.index for k, v in PERIODS.tests.items()}
    assert tests["before"][-1] < training[0] < tests["within"][0]
    assert tests["within"][-1] < training[-1] < tests["after"][0]
    assert training.append(list(tests.values())).sort_values().equals(HISTORY.index)


def test_the_last_values_error_is_the_tags_own_step(device):
    settings = Settings("last_value", window=4, targets=["flow_1"], device=device)
    model = experiments.fit(settings, PERIODS.training, 600, ignore)
    squares, traces = experiments.errors(model, PERIODS)
    after = PERIODS.tests["after"].flow_1
    steps = after.diff()[4:] / model.profile.scale[0]
    assert squares.loc["flow_1", "after"] == pytest.approx((steps**2).mean(), rel=1e-3)
    np.testing.assert_allclose(traces[traces.period == "after"].measured, after, rtol=1e-5)


def test_attention_is_named_by_tag_and_exact_copies_get_the_same(device):
    history = redundancy.with_copies(HISTORY, "lone", ["copy"], noise=0)
    settings = Settings("darnn", 4, 1, window=5, targets=["heat_2", "flow_1"], device=device)
    attention = Attention.of(experiments.fit(settings, history, 600, ignore), history[-100:])
    assert attention.inputs.isna().stack().loc[lambda absent: absent].index.tolist() == [
        ("heat_2", "heat_2"),
        ("flow_1", "flow_1"),
    ]
    np.testing.assert_allclose([attention.inputs.sum(axis=1), attention.lags.sum(axis=1)], 1, 1e-5)
    np.testing.assert_allclose(attention.inputs["copy"], attention.inputs["lone"], 1e-4)
    assert not np.allclose(attention.inputs["load_1"], attention.inputs["lone"], 1e-4)
    assert attention.lags.shape == (2, 5)


def test_drivers_are_grouped_by_whose_twin_they_are():
    assert redundancy.loneliest(HISTORY, ["flow_1"]) == "lone"
    inputs = pd.DataFrame(
        [[np.nan, 4, 1, 3, 0.5]], ["flow_1"], ["flow_1", "flow_2", "twin_1", "twin_2", "lone"]
    )
    assert redundancy.attention_by_redundancy(inputs, HISTORY).attention.to_dict() == {
        "no twin": 0.5,
        "twin of another driver": 2,
        "twin of the target": 4,
    }
