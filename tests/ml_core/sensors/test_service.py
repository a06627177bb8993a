"""A simulated plant in service: it stops, is upset, ages, and loses links."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml_core import bundle
from ml_core.sensors.detection.alarms import STATUSES
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.offsets import Offset
from ml_core.sensors.replacement import FLAGS, cleaned
from ml_core.sensors.tags import Declared, Group, Tag, Vouched, type_of
from ml_core.sensors.validator import SensorValidator
from tests.ml_core.sensors.simulated import DAY, added, station, stopped
from tests.ml_core.sensors.test_steps import assert_same_alarms, steps

READINGS = station(130)
HISTORY, MONTHS = READINGS[: 50 * DAY], READINGS[50 * DAY :]
LATER = MONTHS[: 7 * DAY]


def fitted(history=HISTORY, **declared):
    return SensorValidator.fit(history, 600, Settings(epochs=12), declared=Declared(**declared))[1]


@pytest.fixture(scope="module")
def model():
    return fitted()


def named(validation):
    return [(alarm.tag, alarm.kind, alarm.cause) for alarm in validation.alarms]


def statuses(validation):
    return pd.DataFrame(np.array(STATUSES)[validation.columns["status"]], columns=validation.tags)


def exported(validation):
    values, flags = cleaned(
        validation.times, validation.tags, validation.columns, validation.alarms
    )
    return (pd.DataFrame(own, columns=validation.tags) for own in (values, np.array(FLAGS)[flags]))


def upset(readings, start=DAY):
    for tag, size in (("stage_2", 25), ("stage_3", -30), ("stage_4", 50), ("stage_5", -40)):
        readings = added(readings, tag, size, start, ramp=6)
    return readings


def test_types_are_found(model):
    unusual = {tag: own for tag, own in model.types.items() if own != "measurement"}
    assert unusual == {
        "vane_1": "angle",
        "vane_2": "angle",
        "pressure_sp": "setpoint",
        "mode": "state",
        "energy": "counter",
    }
    assert type_of(HISTORY.pressure_sp.rename("P")) == "setpoint"
    assert type_of(HISTORY.energy % 3000) == "counter"
    assert type_of(HISTORY.header_1.round()) == "measurement"


def test_months_of_stops_wraps_and_set_points_raise_nothing(model):
    assert named(model.validate(MONTHS.assign(pressure_sp=MONTHS.pressure_sp + 2))) == []


def test_an_angle_is_checked_across_its_wrap(model):
    turned = added(LATER, "vane_1", 40, DAY)
    (alarm,) = model.validate(turned.assign(vane_1=turned.vane_1 % 360)).alarms
    assert {alarm.tag, *alarm.also} == {"vane_1", "vane_2"}
    assert abs(alarm.size) == pytest.approx(40, abs=1)


def test_a_long_stop_is_no_fault_and_invents_no_production(model):
    validation = model.validate(stopped(LATER, "A", slice(DAY, 6 * DAY)))
    values, _ = exported(validation)
    assert named(validation) == []
    assert values.A_power[DAY : 6 * DAY].abs().max() == 0


def test_a_dead_meter_on_a_running_pump_is_no_stop_and_is_not_filled_in(model):
    validation = model.validate(
        LATER.assign(A_power=LATER.A_power.where(LATER.index < LATER.index[DAY], 0))
    )
    assert named(validation) == [("A_power", "stuck", "either")]
    assert "replaced" not in set(list(exported(validation))[1].A_power)


def test_a_meter_that_stays_dead_for_weeks_never_becomes_a_new_level(model):
    readings = MONTHS[: 20 * DAY].assign(A_flow=0.0, A_bearing=53.0)
    assert set(statuses(model.validate(readings))[["A_flow", "A_bearing"]][DAY:].stack()) == {
        "faulty"
    }


def test_an_upset_names_its_tags_and_leaves_the_others_watched(model):
    readings = added(
        added(upset(LATER), "header_2", 1, 3 * DAY), "A_bearing", 30, 4 * DAY, ramp=DAY
    )
    readings.iloc[5 * DAY :, readings.columns.get_loc("stage_2")] = 120.0
    validation = model.validate(readings)
    process, *others = validation.alarms
    assert (process.kind, sorted(process.tags)) == ("process", [f"stage_{n}" for n in (2, 3, 4, 5)])
    assert sum(part.share for part in process.parts) == pytest.approx(1, abs=0.03)
    assert [(alarm.tag, alarm.cause) for alarm in others] == [
        ("header_2", "sensor"),
        ("A_bearing", "equipment"),
        ("stage_2", "sensor"),
    ]
    assert set(statuses(validation).B_flow) == {"ok"}


def test_a_hot_bearing_is_the_equipment_and_keeps_its_reading(model):
    hot = added(LATER, "A_bearing", 30, DAY)
    validation = model.validate(hot)
    values, flags = exported(validation)
    assert named(validation) == [("A_bearing", "bias", "equipment")]
    assert values.A_bearing.tolist() == hot.A_bearing.tolist()
    assert set(flags.A_bearing[DAY:]) == {"equipment"}


def test_only_a_sensor_that_its_twins_contradict_is_replaced(model):
    faulty = added(added(LATER, "header_1", 1, DAY), "stage_3", 30, 3 * DAY)
    validation = model.validate(faulty)
    values, flags = exported(validation)
    assert named(validation) == [("header_1", "bias", "sensor"), ("stage_3", "bias", "either")]
    assert "header_2 and header_3" in validation.alarms[0].evidence.replace(
        "3 and header_2", "2 and header_3"
    )
    assert np.abs(values.header_1 - LATER.header_1.to_numpy()).max() < 0.25
    assert (flags.header_1[DAY:] == "replaced").mean() > 0.95
    assert set(flags.header_1[DAY:]) <= {"replaced", "removed"}
    assert set(flags.stage_3[3 * DAY :]) == {"doubtful"}
    assert values.stage_3.tolist() == faulty.stage_3.tolist()


def test_values_outside_all_experience_are_never_ok_and_blame_no_other_tag(model):
    tags, readings = ["stage_2", "stage_3"], LATER.copy()
    readings.loc[LATER.index[DAY] :, tags] = (
        1.8 * HISTORY[tags].max().to_numpy() + LATER[tags][DAY:] / 100
    )
    validation = model.validate(readings)
    assert [sorted(alarm.tags) for alarm in validation.alarms] == [tags]
    assert "ok" not in set(statuses(validation)[tags][DAY:].stack())
    widths = validation.columns["high"] - validation.columns["low"]
    assert (widths <= 2.001 * (HISTORY.max() - HISTORY.min())[validation.tags].to_numpy()).all()


@pytest.mark.parametrize("loss", ["frozen", "zero", "missing"])
def test_a_lost_link_is_one_alarm(model, loss):
    tags, readings, rows = (
        ["header_1", "A_bearing", "stage_2", "stage_4"],
        LATER.copy(),
        LATER.index[DAY : 3 * DAY],
    )
    readings.loc[rows, tags] = {
        "frozen": LATER[tags].iloc[DAY].to_numpy(),
        "zero": 0,
        "missing": np.nan,
    }[loss]
    (alarm,) = model.validate(readings).alarms
    assert (sorted(alarm.tags), alarm.start, alarm.ongoing) == (sorted(tags), rows[0], False)
    assert alarm.kind == ("dropout" if loss == "missing" else "stuck")


def test_a_link_that_is_lost_weeks_into_a_fault_is_an_alarm_of_its_own(model):
    tags, readings = ["stage_2", "stage_3"], MONTHS[: 30 * DAY].copy()
    readings.loc[readings.index[DAY] :, tags] = (
        1.8 * HISTORY[tags].max().to_numpy() + readings[tags][DAY:] / 100
    )
    readings.loc[readings.index[12 * DAY] :, [*tags, "header_1", "A_bearing"]] = 0
    high, link = model.validate(readings).alarms
    assert (sorted(high.tags), min(part.size for part in high.parts) > 0) == (tags, True)
    assert (link.kind, link.start, len(link.tags)) == ("stuck", readings.index[12 * DAY], 4)


def aged(readings):
    for tag, share in (("stage_2", 0.3), ("stage_4", -0.3), ("stage_5", 0.25)):
        readings = added(readings, tag, share * HISTORY[tag].std(), 0, ramp=len(readings) * 0.8)
    return readings


def test_slow_ageing_is_one_alarm_and_the_aged_tags_stay_watched(model):
    validation = model.validate(aged(MONTHS))
    assert named(validation) == [(None, "ageing", "equipment")]
    assert {"stage_2", "stage_4"} <= set(validation.alarms[0].tags)
    assert statuses(validation).stage_2.iloc[-1] == "shifted"
    broken = model.validate(added(aged(MONTHS), "stage_2", 15, len(MONTHS) - DAY))
    assert statuses(broken).stage_2.iloc[-1] == "faulty"


@pytest.mark.parametrize("tag", ["header_1", "stage_3"])
def test_a_slowly_drifting_sensor_is_never_absorbed(model, tag):
    validation = model.validate(added(MONTHS, tag, HISTORY[tag].std(), 0, ramp=len(MONTHS)))
    assert [alarm.ongoing for alarm in validation.alarms if alarm.tag == tag][-1]
    assert set(statuses(validation)[tag][-10 * DAY :]) == {"faulty"}


def test_a_lasting_upset_stays_one_alarm_and_its_tags_are_watched_again(model):
    readings = added(upset(MONTHS[: 20 * DAY]), "stage_3", -40, 18 * DAY)
    validation = model.validate(readings)
    assert [(a.tag, a.ongoing) for a in validation.alarms] == [(None, True), ("stage_3", True)]
    assert statuses(validation).stage_3[[2 * DAY, 15 * DAY, 19 * DAY]].tolist() == [
        "process",
        "shifted",
        "faulty",
    ]
    standing = model.validate(readings[: 15 * DAY]).alarms
    state = model.start(standing, readings[: 15 * DAY])
    step = model.step(state, readings[15 * DAY : 17 * DAY])
    assert [alarm.start for alarm in step.pending] == [standing[0].start]
    assert set(statuses(step.validation).stage_3) == {"shifted"}


@pytest.mark.parametrize("fault", ["upset", "hot", "link"])
def test_weekly_new_models_keep_a_lasting_alarm_as_one_and_see_it_end(model, fault):
    readings, over = MONTHS[: 35 * DAY], 20 * DAY
    spoiled = upset(readings) if fault == "upset" else added(readings, "A_bearing", 30, DAY)
    if fault == "link":
        spoiled = readings.copy()
        spoiled.loc[readings.index[DAY] :, ["header_1", "A_bearing", "B_bearing"]] = 0
    readings, standing, found = pd.concat([spoiled[:over], readings[over:]]), [], []
    for start in range(0, len(readings), 7 * DAY):
        state = model.start(standing, readings[:start][-1440:] if start else None)
        step = model.step(state, readings[start : start + 7 * DAY])
        standing = [alarm for alarm in step.pending if alarm.ongoing]
        found += [a for a in (*step.validation.alarms, *step.pending) if not a.ongoing]
    (alarm,) = found
    assert not standing
    assert abs(readings.index.get_loc(alarm.end) - over) < 2 * DAY


@settings(max_examples=6)
@given(st.lists(st.integers(1, 14 * DAY), min_size=1, max_size=4))
def test_any_cutting_of_an_eventful_history_gives_the_same(model, cuts):
    readings = stopped(upset(MONTHS[: 14 * DAY]), "B", slice(2 * DAY, 4 * DAY))
    readings.loc[readings.index[5 * DAY : 6 * DAY], ["header_1", "A_bearing", "B_bearing"]] = 0
    whole, taken = model.validate(readings), steps(model, readings, cuts)
    assert_same_alarms(taken, whole.alarms)
    joined = np.vstack([step.validation.columns["status"] for step in taken])
    assert (joined == whole.columns["status"]).all()


def test_declared_limits_tolerances_and_groups_count(tmp_path):
    tags = {"A_bearing": Tag(high=58), "header_1": Tag(tolerance=2), "stage_5": Tag("setpoint")}
    pump = Group(["B_power", "B_flow", "B_valve", "B_bearing"], by="B_power", above=5)
    bundle.save(fitted(tags=tags, groups=[pump]), tmp_path)
    readings = added(stopped(LATER, "B", slice(DAY, 5 * DAY)), "B_bearing", -25, DAY, 5 * DAY)
    readings = added(added(readings, "header_1", 0.1, DAY), "stage_5", 5, DAY)
    readings.loc[LATER.index[200:203], "A_bearing"] = 58.5
    validation = bundle.load(tmp_path).validate(
        readings.assign(
            A_bearing=readings.A_bearing.where(
                readings.A_bearing == 58.5, readings.A_bearing.clip(upper=57.9)
            )
        )
    )
    assert named(validation) == [("A_bearing", "limit", "equipment")]
    assert set(statuses(validation).B_bearing[DAY : 5 * DAY]) == {"stopped"}


@pytest.mark.parametrize("kind", ["bias", "stuck", "spike"])
def test_what_a_person_has_dismissed_does_not_come_back(model, kind):
    def spoiled(readings, start):
        if kind == "stuck":
            readings = readings.copy()
            readings.iloc[start : start + 40, readings.columns.get_loc("A_bearing")] = 53.0
            return readings
        return added(readings, "stage_3", 25, start, start + (DAY if kind == "bias" else 1))

    again, history = spoiled(LATER, DAY + 30), spoiled(HISTORY, 40 * DAY)
    (alarm,) = model.validate(history[39 * DAY :]).alarms
    assert len(model.validate(again).alarms) == 1
    vouched = Vouched(alarm.tags, alarm.start.isoformat(), alarm.end.isoformat())
    assert named(fitted(history, vouched=[vouched]).validate(again)) == []


def test_an_accepted_change_that_goes_again_raises_no_opposite_alarm(model):
    offsets = [Offset("stage_3", LATER.index[0].isoformat(), 15)]
    readings = added(LATER, "stage_3", 15, 0, 2 * DAY)
    assert named(replace(model, offsets=offsets).validate(readings)) == [
        ("stage_3", "bias", "either")
    ]
    assert named(model.accepting(offsets).validate(readings)) == []


def test_a_served_answer_has_the_alarms_as_json(model):
    table = model.predict(added(LATER, "header_1", 1, DAY).reset_index())
    ((alarm,),) = map(json.loads, table.alarms.dropna())
    assert (alarm["tag"], alarm["cause"], alarm["ongoing"]) == ("header_1", "sensor", True)
