"""What the default model says about planted faults."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ml_core.sensors.cleaning import cleaned
from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.evaluation.injection import inject
from ml_core.sensors.evaluation.scores import evaluate
from ml_core.sensors.grid import Grid
from ml_core.sensors.validator import SensorValidator
from tests.toy import plant

READINGS = plant(7000)
HISTORY, LATER = READINGS[:6000], READINGS[6000:]
ONSET = 200
AFTER = np.arange(len(LATER)) >= ONSET


def planted(tag, kind, size, readings=LATER, start=ONSET):
    return inject(readings, tag, kind, start, size, np.random.default_rng(0))


def named(model, readings):
    return [(alarm.tag, alarm.kind) for alarm in model.validate(readings).alarms]


def test_sound_readings_raise_nothing_and_lie_within_their_intervals(model):
    validation = model.validate(LATER)
    table = validation.table().query("status == 'ok'")
    assert not validation.alarms
    assert 0.9 < table.measured.between(table.low, table.high).mean() < 0.99


@pytest.mark.parametrize(
    ("kind", "size", "rows_off"),
    [("bias", -1.5, 2), ("drift", 4, 60), ("noise", 2, 8), ("stuck", None, 2)],
)
def test_a_lasting_fault_is_one_alarm_with_its_kind_onset_and_size(model, kind, size, rows_off):
    validation = model.validate(planted("heat_2", kind, size))
    (alarm,) = validation.alarms
    assert (alarm.tag, alarm.kind, alarm.also, alarm.ongoing) == ("heat_2", kind, [], True)
    assert abs(LATER.index.get_loc(alarm.start) - ONSET) <= rows_off
    assert size is None or alarm.size == pytest.approx(size, rel=0.15)
    table = validation.table().query("tag == 'heat_2'")
    assert np.abs(table.estimate.to_numpy() - LATER.heat_2).mean() < 0.15
    assert set(table.status[-400:]) == {"faulty"}


def test_a_repaired_sensor_is_trusted_again(model):
    validation = model.validate(planted("flow_1", "bias", -2, planted("flow_1", "bias", 2), 500))
    (alarm,) = validation.alarms
    assert (alarm.end, alarm.ongoing) == (LATER.index[499], False)
    assert "faulty" not in set(validation.table().status[-200:])


def test_a_spike_and_a_dropout(model):
    readings = LATER.copy()
    readings.loc[LATER.index[100], "load_3"] += 8
    readings.loc[LATER.index[300:400], "flow_2"] = np.nan
    assert named(model, readings.drop(LATER.index[600:700])) == [
        ("load_3", "spike"),
        ("flow_2", "dropout"),
    ]


def test_twins_are_told_apart_by_a_step_and_else_named_together(model):
    (stepped,) = model.validate(planted("twin_2", "bias", 1.5)).alarms
    assert (stepped.tag, stepped.also) == ("twin_2", [])
    (standing,) = model.validate(planted("twin_2", "bias", 0.6, start=0)).alarms
    assert {standing.tag, *standing.also} == {"twin_1", "twin_2"}


def test_two_faults_are_two_alarms(model):
    both = planted("flow_1", "bias", 2, planted("load_2", "bias", -2))
    assert sorted(named(model, both)) == [("flow_1", "bias"), ("load_2", "bias")]


def test_a_sensor_that_turns_coarse_is_not_stuck(model):
    assert "stuck" not in dict(named(model, LATER.assign(heat_1=LATER.heat_1.round()))).values()


def test_an_upset_is_one_process_alarm(model):
    shift = (
        np.random.default_rng(0).normal(0, 2, LATER.shape[1]) * HISTORY.std().fillna(0).to_numpy()
    )
    ramp = np.clip((np.arange(len(LATER)) - ONSET) / 12, 0, 1)
    assert named(model, LATER + np.outer(ramp, shift)) == [(None, "process")]


def test_a_leap_beyond_reach_blames_the_sensors_however_many(model):
    readings, tags = LATER.copy(), list(LATER.columns[:8])
    readings.loc[LATER.index[ONSET : ONSET + 6], tags] = -50
    validation = model.validate(readings)
    (alarm,) = validation.alarms
    assert (alarm.tag, alarm.cause, sorted(alarm.tags)) == (None, "sensor", tags)
    assert set(validation.table().query("measured == -50").status) == {"faulty"}


def test_a_larger_budget_lowers_the_limits():
    def limit(budget):
        return (
            SensorValidator.fit(HISTORY, 600, Settings(epochs=1, false_alarms=budget))[1]
            .limits.cusum[0]
            .mean()
        )

    assert limit(1e-6) > limit(10)


def test_faults_in_the_history_are_not_learned_from():
    history = HISTORY.iloc[:, :13].copy()
    faults = pd.DataFrame(False, history.index, history.columns)
    for tag, rows, change in (
        ("flow_1", slice(500, 506), lambda v: -50),
        ("heat_1", slice(1000, 1700), lambda v: 80.5),
        ("load_2", slice(3000, 4000), lambda v: v + 2),
    ):
        history.loc[history.index[rows], tag] = change(history[tag].iloc[rows])
        faults.loc[history.index[rows], tag] = True
    dropped = np.isnan(cleaned(history.to_numpy(), 144))
    assert dropped[faults].all()
    assert dropped[~faults].mean() < 0.01


def test_an_offset_in_a_sample_of_short_blocks_is_not_learned_from():
    sample = HISTORY.iloc[np.arange(6000) % 200 < 60, :13].copy()
    sample.iloc[600:840, 0] += 2
    grid = Grid.of(sample, 600)
    dropped = np.isnan(cleaned(grid.values, 1440))[grid.row_of]
    assert dropped[600:840, 0].all()
    assert dropped.mean() < 0.02


def test_detection_settings_are_stored_and_a_released_bundle_gets_the_defaults(model):
    lenient = replace(model.limits, settings=DetectionSettings(drift_growth=100))
    config, arrays = replace(model, limits=lenient).state()
    drifting = planted("heat_2", "drift", 4)
    assert named(SensorValidator.restore(config, arrays), drifting) == [("heat_2", "bias")]
    del config["detection"], config["types"]
    assert named(SensorValidator.restore(config, arrays), drifting) == [("heat_2", "drift")]


def test_detection_runs_around_the_objects_of_another_release(model):
    old = SimpleNamespace(**vars(model))
    for name in ("settings", "profile", "limits"):
        setattr(old, name, SimpleNamespace(**vars(getattr(model, name))))
    del old.limits.settings
    old.estimator = SimpleNamespace(estimate=model.estimator.estimate, memory=64)
    faulty = planted("twin_2", "bias", 1.5)
    assert named(SensorValidator.around(old), faulty) == [("twin_2", "bias")]


def test_evaluation_says_which_tags_are_vouched_for(fits):
    result = evaluate(fits[0], HISTORY[5100:])
    tags = result.tables["per_tag"]
    assert (tags.auto_sensitivity == 0).all()
    assert 0.1 < tags.smallest_bias_in_units["flow_1"] < 1.5
    assert tags.cross_sensitivity["twin_1"] > tags.cross_sensitivity["flow_1"]
    assert not tags.vouched_for["lone"]
    assert "lone" in result.notes[0]
    assert result.figures["injected_faults_isolated"] > 0.7
