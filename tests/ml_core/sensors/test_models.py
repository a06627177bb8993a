"""One suite that every sensor model passes, on each device."""

import json

import numpy as np
import pandas as pd
import pytest

from ml_core import bundle
from ml_core.errors import ModelError
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.validator import SensorValidator
from tests.ml_core.sensors.test_steps import assert_same_alarms, steps
from tests.toy import plant

READINGS = plant(2300)
HISTORY, LATER = READINGS[:2000], READINGS[2000:]
SIZES = {
    "peers": {"epochs": 4},
    "darnn": {"epochs": 20, "width": 16},
    "informer": {"epochs": 15, "width": 32},
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request, device):
    settings = Settings(request.param, window=4, device=device, **SIZES.get(request.param, {}))
    return SensorValidator.fit(HISTORY, 600, settings)[1]


def estimates(model, readings):
    return pd.DataFrame(
        model.validate(readings).columns["estimate"], readings.index, [*model.tags, *model.idle]
    )


def test_it_learns(model):
    squares = ((estimates(model, LATER) - LATER) / HISTORY.std()) ** 2
    assert squares.filter(like="_").mean().median() < 0.15


def test_it_answers_the_same_after_loading_on_a_cpu(model, tmp_path):
    bundle.save(model, tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    description["config"]["settings"]["device"] = "cpu"
    (tmp_path / "model.json").write_text(json.dumps(description))
    frame = LATER.reset_index()
    pd.testing.assert_frame_equal(
        bundle.load(tmp_path).predict(frame), model.predict(frame), atol=1e-3
    )


def test_no_row_depends_on_a_later_one(model):
    faulty = LATER.assign(flow_1=LATER.flow_1 + 15 * (np.arange(len(LATER)) > 50))
    frame = faulty.reset_index()
    early, whole = (model.predict(rows).drop(columns="alarms") for rows in (frame[:170], frame))
    pd.testing.assert_frame_equal(early, whole[: len(early)], atol=1e-3)


def test_it_answers_the_same_block_by_block(model):
    faulty = LATER.assign(flow_1=LATER.flow_1 + 15 * (np.arange(len(LATER)) > 50))
    faulty = faulty.drop(LATER.index[100:140])
    whole, taken = model.validate(faulty), steps(model, faulty, [1, 52, 100, 102])
    assert_same_alarms(taken, whole.alarms)
    joined = np.vstack([step.validation.columns["estimate"] for step in taken])
    np.testing.assert_allclose(joined, whole.columns["estimate"], atol=1e-3)


def test_every_time_and_tag_gets_an_estimate_whatever_is_missing(model):
    holed = LATER.mask(np.random.default_rng(0).random(LATER.shape) < 0.1)
    holed = holed.drop(columns="heat_2").drop(LATER.index[100:140])
    holed.iloc[5] = np.nan
    assert estimates(model, holed).drop(columns="empty").notna().all(axis=None)
    assert ("heat_2", "dropout") in [(a.tag, a.kind) for a in model.validate(holed).alarms]


def test_one_wild_tag_costs_the_others_nothing(model):
    wild = LATER.assign(flow_1=np.where(np.arange(len(LATER)) > 50, -1e9, LATER.flow_1))
    moved = (estimates(model, wild) - estimates(model, LATER)).abs() / HISTORY.std()
    assert moved.drop(columns="constant").mean().max() < 0.1
    before, after = ({alarm.tag for alarm in model.validate(r).alarms} for r in (LATER, wild))
    assert after - before == {"flow_1"}


def test_a_malformed_request_is_explained(model):
    with pytest.raises(ModelError, match="`time` must"):
        model.predict(pd.DataFrame({"time": ["noon"], "flow_1": [1]}))
    with pytest.raises(ModelError, match="no readings of the model's tags"):
        model.predict(pd.DataFrame({"time": ["2026-01-01"], "other": [1]}))
    with pytest.raises(ModelError, match="no readings of the model's tags"):
        model.predict(pd.DataFrame({"time": ["2026-01-01"], "flow_1": ["Bad"]}))


def test_targets_chooses_the_tags_to_estimate(device):
    settings = Settings("darnn", 4, 1, window=4, targets=["heat_1"], device=device)
    table = SensorValidator.fit(HISTORY, 600, settings)[1].predict(LATER.reset_index())
    assert set(table.tag[table.status != "unmonitored"]) == {"heat_1"}
