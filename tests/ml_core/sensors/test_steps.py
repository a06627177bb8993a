"""Judging a history block by block gives what judging it whole gives, from a bounded state."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from random import Random
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml_core.errors import ModelError
from ml_core.sensors.detection import detector
from ml_core.sensors.detection.alarms import FAULTY, OK
from ml_core.sensors.evaluation.injection import FAULTS, inject
from ml_core.sensors.offsets import Offset
from tests.toy import plant

READINGS = plant(14_000, seed=1)
ROWS = 1500
TAGS = ["flow_1", "flow_2", "heat_2", "twin_1", "twin_2", "lone"]
KINDS = [*FAULTS, "spike", "dropout", "unreachable", "upset", "gap"]


def spoiled(readings, kind, tag, start, stop=None, size=2):
    readings, rows, rng = readings.copy(), readings.index[start:stop], np.random.default_rng(start)
    if kind in FAULTS:
        readings.loc[rows, tag] = inject(readings.loc[rows], tag, kind, 0, size, rng)[tag]
    elif kind == "spike":
        readings.loc[rows[0], tag] += 4 * size
    elif kind == "upset":
        shift = size * rng.normal(size=readings.shape[1]) * READINGS.std().fillna(0).to_numpy()
        shift[readings.columns == "lone"] = 0  # too noisy for its onset to be placed
        readings.loc[rows] += np.outer(np.clip(np.arange(len(rows)) / 12, 0, 1), shift)
    elif kind == "gap":
        return readings.drop(rows)
    else:
        readings.loc[rows, tag] = np.nan if kind == "dropout" else -9999
    return readings


def steps(model, readings, cuts, peek=True):
    state, taken = model.start(), []
    for start, stop in pairwise([0, *sorted(cuts), len(readings)]):
        following = readings[stop : stop + 1] if peek and stop < len(readings) else None
        taken.append(model.step(state, readings[start:stop], following))
        state = taken[-1].state
    return taken


def unsized(alarm):
    return replace(alarm, size=None, parts=sorted((part.tag, part.ongoing) for part in alarm.parts))


def assert_same_alarms(taken, whole):
    found = [alarm for step in taken for alarm in step.validation.alarms]
    assert not any(alarm.ongoing for alarm in found)
    found, whole = (
        sorted(alarms, key=lambda a: (a.start, a.tag or "", a.end))
        for alarms in (found + taken[-1].pending, whole)
    )
    assert list(map(unsized, found)) == list(map(unsized, whole))
    sizes = (np.array([a.size for a in alarms], float) for alarms in (found, whole))
    np.testing.assert_allclose(*sizes, rtol=0.01, atol=1e-3)


def forgetful(model):
    """So that a short history is sketched, folded and settled as a long one is."""
    short = replace(model.limits.settings, sketch_rows=128, replayed_rows=60)
    return replace(model, limits=replace(model.limits, settings=short))


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.booleans())
def test_any_cutting_gives_the_same(model, seed, forget):
    readings, marks, random = READINGS[:ROWS], [], Random(seed)
    for kind in random.choices(KINDS, k=random.randint(2, 6)):
        tag, start, size = random.choice(TAGS), random.randrange(600), random.choice([-2, 0.3, 3])
        length = random.choice([2, 20, 140] if kind == "gap" else [2, 20, 90, 250, 700, ROWS])
        readings = spoiled(readings, kind, tag, start, start + length, size)
        offsets = (1, random.randint(0, 8), random.randint(0, length), length)
        marks += [readings.index[min(start + n, len(readings) - 1)] for n in offsets]
    cuts = [*readings.index.searchsorted(marks), random.randint(0, len(readings))]
    model = forgetful(model) if forget else model
    with patch.object(detector, "PIECE_ROWS", 200 if forget else detector.PIECE_ROWS):
        whole, taken = model.validate(readings), steps(model, readings, cuts)
    assert_same_alarms(taken, whole.alarms)
    for name, column in whole.columns.items():
        joined = np.vstack([step.validation.columns[name] for step in taken])
        np.testing.assert_allclose(joined, column, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("peek", [True, False])
def test_a_row_at_a_time(model, peek):
    readings = READINGS[:90]
    for number, kind in enumerate(["bias", "spike", "stuck", "dropout"]):
        readings = spoiled(readings, kind, TAGS[number + 1], 10 + 7 * number)
    whole = model.validate(readings).alarms
    assert {alarm.kind for alarm in whole} == {"bias", "spike", "stuck", "dropout"}
    assert_same_alarms(steps(model, readings, range(1, 90), peek), whole)


def test_the_following_row_shows_a_spike_and_changes_nothing_else(model):
    readings, state = spoiled(READINGS, "spike", "flow_1", 49), model.start()
    blind, told = (model.step(state, readings[:50], row) for row in (None, readings[50:51]))
    assert [step.validation.columns["status"][-1, 0] for step in (blind, told)] == [OK, FAULTY]
    assert (blind.pending, [alarm.kind for alarm in told.pending]) == ([], ["spike"])
    wild = spoiled(READINGS, "unreachable", "flow_1", 50)[50:51]
    assert model.step(state, READINGS[:50], wild).state == model.step(state, READINGS[:50]).state


def test_an_alarm_becomes_final_beside_one_that_stands(model):
    readings = spoiled(spoiled(READINGS[:2000], "bias", "heat_2", 50), "bias", "flow_1", 200, 400)
    step = model.step(model.start(), readings)
    assert [alarm.tag for alarm in step.validation.alarms] == ["flow_1"]
    assert [(alarm.tag, alarm.ongoing) for alarm in step.pending] == [("heat_2", True)]


@pytest.mark.parametrize("kind", ["stuck", "unreachable", "bias"])
@pytest.mark.parametrize("tags", ["heat_2", slice(None)])
def test_missing_readings_end_no_alarm(model, kind, tags):
    readings = spoiled(READINGS[:303], kind, "heat_2", 100)
    readings.loc[readings.index[300:], tags] = np.nan
    assert [(a.tag, a.ongoing) for a in model.validate(readings).alarms] == [("heat_2", True)]


def test_the_state_does_not_grow_with_the_age_of_alarms(model):
    readings = spoiled(spoiled(READINGS, "bias", "heat_2", 50), "stuck", "twin_1", 70)
    readings.loc[readings.index[np.arange(len(readings)) % 100 > 90], "flow_1"] = np.nan
    readings.index += pd.to_timedelta(np.random.default_rng(0).integers(9, size=14_000), "s")
    with patch.object(detector, "PIECE_ROWS", 200):
        taken = steps(forgetful(model), readings[:6000], range(1000, 6000, 1000))
    sizes = [len(step.state) for step in taken]
    assert max(sizes[3:]) < 1.1 * max(sizes[:3])
    starts = {(a.tag, a.start) for step in taken for a in step.pending if a.tag != "flow_2"}
    assert sorted(tag for tag, _ in starts) == ["flow_1", "heat_2", "twin_1"]


def test_a_long_upset_adds_little_to_the_state(model):
    sound, upset = (
        model.step(model.start(), readings[:6200])
        for readings in (READINGS, spoiled(READINGS, "upset", None, 200))
    )
    assert upset.pending[0].kind == "process"
    assert len(upset.state) < len(sound.state) + 20_000 * len(model.tags)


def test_a_very_long_drift_is_sized_from_its_sketch(model):
    readings = spoiled(READINGS, "drift", "heat_2", 2000, size=6)
    (alarm,) = [a for a in model.validate(readings).alarms if a.tag == "heat_2"]
    assert (alarm.kind, alarm.size) == ("drift", pytest.approx(6, rel=0.02))
    assert abs(readings.index.get_loc(alarm.start) - 2000) < 150


def test_blocks_with_nothing_to_judge(model):
    model = replace(model, offsets=[Offset("flow_1", "2026-01-01T00:00Z", 0.01)])
    state = model.step(model.start(), spoiled(READINGS[:200], "bias", "heat_2", 50)).state
    for empty in (READINGS[:0], pd.DataFrame()):
        step = model.step(state, empty)
        assert (step.state, len(step.validation.table())) == (state, 0)
    foreign = pd.DataFrame({"other": 1.0}, READINGS.index[200:300])
    assert [(a.tag, a.ongoing) for a in model.step(state, foreign).pending] == [("heat_2", True)]


def test_a_sparse_block_is_judged(model):
    weekly = READINGS[:900].set_axis(pd.date_range("2026", periods=900, freq="7D", tz="UTC"))
    with pytest.raises(ModelError, match="much further apart"):
        model.validate(weekly)
    estimates = model.step(model.start(), weekly).validation.columns["estimate"]
    assert np.abs(estimates[:, 0] - weekly.flow_1).median() < 0.2


def test_a_reading_in_an_interval_that_was_judged_gets_its_answers(model):
    first = model.step(model.start(), READINGS[:50])
    second = model.step(first.state, READINGS[49:50].shift(freq="1min"))
    assert (
        second.validation.columns["estimate"][0, 0] == first.validation.columns["estimate"][-1, 0]
    )


def test_a_wrong_state_or_order_is_explained(model):
    state = model.step(model.start(), READINGS[:50]).state
    with pytest.raises(ModelError, match="before those already judged"):
        model.step(state, READINGS[10:60])
    with pytest.raises(ModelError, match="damaged"):
        model.step(state[:-9], READINGS[50:60])
    with pytest.raises(ModelError, match="another model's"):
        replace(model, tags=model.tags[::-1]).step(state, READINGS[50:60])


def test_alarms_can_be_read_without_torch():
    code = "import sys, ml_core.sensors.detection.alarms; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
