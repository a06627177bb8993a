"""Alarms that a person ends, and alarms that a new model takes over."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from ml_core.sensors.detection.alarms import FAULTY, OK
from ml_core.sensors.detection.exclusions import alarmed_stretches
from tests.ml_core.sensors.test_steps import READINGS, spoiled, unsized

SOUND, CUT = READINGS[:2300], 500
LASTING = ["bias", "drift", "noise", "stuck", "unreachable", "dropout", "upset"]


def faulty(kind, stop=None):
    size = 9 if kind == "drift" else 2
    return spoiled(SOUND, kind, "heat_2", 200, stop, size), None if kind == "upset" else "heat_2"


@pytest.mark.parametrize("kind", LASTING)
def test_a_fault_that_outlives_its_ending_is_a_new_alarm(model, kind):
    readings, tag = faulty(kind)
    before = model.step(model.start(), readings[:CUT])
    ending = model.step(before.state, readings[:0], ended=[tag])
    assert ending.validation.alarms == [a.ended() for a in before.pending]
    assert (len(ending.validation.alarms), ending.pending) == (1, [])
    after = model.step(ending.state, readings[CUT:])
    (alarm,) = after.pending
    assert (alarm.tag, alarm.ongoing, after.validation.alarms) == (tag, True, [])
    assert alarm.start >= readings.index[CUT]
    assert model.step(before.state, readings[CUT:], ended=[tag]).state == after.state


@pytest.mark.parametrize("kind", LASTING)
def test_a_repaired_tag_is_trusted_at_once(model, kind):
    readings, tag = faulty(kind, CUT)
    state = model.step(model.start(), readings[:CUT]).state
    after = model.step(state, readings[CUT:], ended=[tag])
    assert ([alarm.tag for alarm in after.validation.alarms], after.pending) == ([tag], [])
    assert (after.validation.columns["status"][:, : len(model.tags)] == OK).all()


@pytest.mark.parametrize("lead_rows", [0, 100, CUT])
@pytest.mark.parametrize("kind", LASTING)
def test_a_standing_alarm_goes_on_under_a_new_model_until_its_fault_ends(fits, kind, lead_rows):
    (old, new), (readings, tag) = fits, faulty(kind, 800)
    (standing,) = old.validate(readings[:CUT]).alarms
    lead_in = readings[CUT - lead_rows : CUT] if lead_rows else None
    idle = new.step(new.start([SimpleNamespace(**vars(standing))], lead_in), readings[:0])
    assert idle.pending == [standing]

    soon = new.step(idle.state, readings[CUT : CUT + 60])
    assert list(map(unsized, soon.pending)) == [
        unsized(replace(standing, end=readings.index[CUT + 59]))
    ]
    assert soon.pending[0].size == standing.size
    assert (
        tag is None or (soon.validation.columns["status"][:, new.tags.index(tag)] == FAULTY).all()
    )

    later = new.step(soon.state, readings[CUT + 60 :])
    (over,) = later.validation.alarms
    assert (over.tag, over.start, over.ongoing, later.pending) == (tag, standing.start, False, [])
    assert abs(readings.index.get_loc(over.end) - 799) <= 5


def test_a_new_model_sizes_an_alarm_after_a_day_and_leaves_its_tag_out(model):
    readings, _ = faulty("bias")
    (standing,) = model.validate(readings[:CUT]).alarms
    state = model.start([replace(standing, kind="drift", size=9.0)], readings[:CUT])
    step = model.step(state, readings[CUT : CUT + 200])
    assert [(a.kind, a.size) for a in step.pending] == [("bias", pytest.approx(2, rel=0.1))]
    wilder = model.step(state, spoiled(readings, "bias", "heat_2", CUT)[CUT : CUT + 200])
    partner = model.tags.index("heat_1")
    first, second = (s.validation.columns["estimate"][:, partner] for s in (step, wilder))
    assert first == pytest.approx(second)


def test_an_alarm_on_a_tag_that_is_not_watched_stands_until_it_is_ended(model):
    (standing,) = model.validate(faulty("bias")[0][:CUT]).alarms
    standing = replace(standing, tag="removed", parts=[replace(standing.parts[0], tag="removed")])
    step = model.step(model.start([standing]), SOUND[CUT:])
    assert step.pending == [standing]
    step = model.step(step.state, SOUND[:0], ended=["removed"])
    assert (step.validation.alarms, step.pending) == ([standing.ended()], [])


@pytest.mark.parametrize("second", ["dropout", "noise"])
def test_two_standing_alarms_on_one_tag_each_end_by_the_evidence(model, second):
    (first,) = model.validate(faulty("bias")[0][:CUT]).alarms
    standing = [first, replace(first, kind=second, start=SOUND.index[CUT - 20])]
    state = model.start(standing)
    assert model.step(state, SOUND[:0]).pending == standing
    over = model.step(state, SOUND[CUT:]).validation.alarms
    assert [(a.start, a.ongoing) for a in over] == [(a.start, False) for a in standing]


def test_a_lead_in_warms_the_estimates_and_screens_and_raises_nothing(model):
    readings = spoiled(
        spoiled(SOUND, "unreachable", "flow_1", 100, 200), "dropout", "lone", CUT - 4
    )
    step = model.step(model.start(lead_in=readings[:CUT]), readings[CUT : CUT + 2])
    whole = model.validate(readings[: CUT + 2])
    assert step.validation.alarms + step.pending == [a for a in whole.alarms if a.tag == "lone"]
    assert len(step.pending) == 1
    estimates = (found.columns["estimate"][-2:] for found in (step.validation, whole))
    assert next(estimates) == pytest.approx(next(estimates), abs=1e-3, nan_ok=True)


def test_a_champion_excludes_nothing_more_of_the_past_that_it_learned_from(model):
    readings = spoiled(faulty("bias", 700)[0], "bias", "flow_1", 1900)
    (found,) = alarmed_stretches(model, readings, readings.index[2000]).itertuples()
    assert (found.tag, found.start, found.end) == ("flow_1", *readings.index[[2000, -1]])
