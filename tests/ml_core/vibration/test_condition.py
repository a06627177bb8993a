"""Indicators, baselines and rules, on signals whose answers are known. All are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.vibration.condition import state
from ml_core.vibration.condition.grades import CLEAR, SEVERE, SYMPTOM
from ml_core.vibration.condition.indicators import Indicators, indicators_of
from ml_core.vibration.condition.watch import Watch
from ml_core.vibration.dsp.tracking import speed_change
from ml_core.vibration.recording import Recording
from ml_core.vibration.train import Defect, Limit, Mesh, Point, Train

RATE_HZ, RPM, DAY_S = 12_800, 1480, 86_400
TIME = np.arange(2 * RATE_HZ) / RATE_HZ
BEARING = Train(defects=[Defect("outer", 3.585), Defect("inner", 5.415), Defect("cage", 0.398)])


def sound(seed=0, tones=None, impacts=None, rpm=RPM, ramp=0.0, noise=0.08):
    """In g. `tones` are in mm/s RMS and `impacts` in g, both by order."""
    rng, share = np.random.default_rng(seed), TIME / 2
    turns = rpm / 30 * (share + ramp * (share**2 - share))
    signal = rng.normal(0, noise, len(TIME))
    for order, mm_s in ({1: 0.8, 2: 0.2} | (tones or {})).items():
        size = 2**0.5 * mm_s * 2 * np.pi * order * rpm / 60 / 9806.65
        signal += size * np.sin(2 * np.pi * (order * turns + rng.random()))
    ringing = np.exp(-900 * TIME[:64]) * np.sin(2 * np.pi * 3400 * TIME[:64])
    for order, size in (impacts or {}).items():
        strikes = np.diff(np.floor(order * turns), prepend=0)
        signal += size * np.convolve(strikes, ringing)[: len(TIME)]
    return signal


def measured(signal, train=BEARING, rpm=RPM, **facts):
    facts = {"unit": "g"} | facts
    return indicators_of(Recording(signal.reshape(len(signal), -1), RATE_HZ, rpm, **facts), train)


def learned(train=BEARING, count=4, point=None, **facts):
    watch = Watch(train, point)
    for day in range(count):
        watch, _ = watch.step(str(day), measured(sound(day), train, **facts), day * 30 * DAY_S)
    return watch


def judged(watch, signal, **facts):
    return watch.step("new", measured(signal, watch.train, **facts), 400 * DAY_S)[1]


def test_a_sine_has_its_textbook_indicators():
    (values,) = measured(np.sin(2 * np.pi * 100 * TIME), rpm=3000).channels
    velocity = 9806.65 / (2 * np.pi * 100) / 2**0.5
    expected = {
        "acceleration_rms_g": 2**-0.5,
        "peak_g": 1,
        "crest_factor": 2**0.5,
        "kurtosis": 1.5,
        "velocity_rms_mm_s": velocity,
        "2x_mm_s": velocity,
        "band_125_hz_g": 0.68,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)


def test_the_envelope_gives_the_amplitude_of_a_modulation():
    carrier = np.random.default_rng(0).normal(0, 0.02, len(TIME)) + np.sin(2 * np.pi * 3400 * TIME)
    (values,) = measured((1 + 0.3 * np.sin(2 * np.pi * 3.585 * RPM / 60 * TIME)) * carrier).channels
    assert values["outer_envelope_g"] == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize(("unit", "factor"), [("m/s2", 9.80665), ("mg", 1000), ("mm/s2", 9806.65)])
def test_a_change_of_unit_changes_no_indicator(unit, factor):
    (in_g,), (other,) = measured(sound()).channels, measured(factor * sound(), unit=unit).channels
    assert other | {"rms": 0} == pytest.approx(in_g | {"rms": 0}, rel=2e-3, abs=2e-3)


def test_a_velocity_sensor_and_an_accelerometer_agree_channel_by_channel():
    radians = 2 * np.pi * 49.3
    both = np.column_stack(
        [np.cos(radians * TIME) * radians * 3 / 9806.65, 3 * np.sin(radians * TIME)]
    )
    one, other = measured(both, unit="g+mm/s").channels
    for name in ("velocity_rms_mm_s", "acceleration_rms_g", "peak_g"):
        assert other[name] == pytest.approx(one[name], rel=0.1 if "peak" in name else 0.01)


def test_without_a_unit_no_name_claims_one():
    (shown,) = measured(sound(), unit="V").shown()
    assert "acceleration_rms" in shown
    assert not [name for name in shown if name.endswith(("_g", "_mm_s"))]


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({}, []),
        ({"tones": {1: 4}}, ["unbalance"]),
        ({"tones": {2: 3}}, ["misalignment"]),
        ({"tones": {n: 4 / n for n in range(3, 11)}}, ["looseness"]),
        ({"impacts": {3.585: 0.6}}, ["outer"]),
        ({"impacts": {5.415: 0.6}}, ["inner"]),
        ({"impacts": {4.37: 1.5}}, ["bearing"]),
        ({"impacts": {3.585: 1, 5.415: 1}, "tones": {1: 4}}, ["inner", "outer", "unbalance"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("ramp", [0, 0.12])
def test_faults_are_named_from_physics(change, faults, ramp):
    found = judged(learned(), sound(9, rpm=1.02 * RPM, ramp=ramp, **change))
    assert (sorted(found.faults), found.grade >= SYMPTOM) == (faults, bool(faults))


def test_a_shaft_harmonic_is_no_race_fault():
    watch = learned(Train(defects=[Defect("outer", 3.05), Defect("inner", 4.95)]))
    knocking = judged(watch, sound(9, impacts={1: 3}))
    assert (knocking.faults, knocking.guess, knocking.grade >= SYMPTOM) == ([], "looseness", True)
    assert judged(watch, sound(9, impacts={3.05: 1})).faults == ["outer"]


def test_causes_that_the_evidence_does_not_part_are_both_named():
    twins = [Defect("outer", 3.585, part) for part in ("motor", "pump")]
    train = Train(defects=twins, points={"DE": Point(bearing="pump")})
    damaged = sound(9, impacts={3.585: 1})
    assert judged(learned(train), damaged).faults == ["motor.outer or pump.outer"]
    assert judged(learned(train, point="de"), damaged).faults == ["pump.outer"]
    watch = Watch(Train()).told("vouched", {"a": measured(sound(rpm=3000), rpm=3000)})
    humming = judged(watch, sound(9, {2: 3}, rpm=3000), rpm=3000)
    assert humming.faults == ["misalignment or electrical"]


def test_an_axial_1x_is_misalignment():
    watch = learned(Train(points={"A": Point(["axial"])}), point="A")
    assert judged(watch, sound(9, {1: 4})).faults == ["misalignment"]


def test_a_damaged_tooth_is_laid_to_its_gear():
    gears = {"pinion": 1.0, "gear": 19 / 47}
    defects = [Defect(name, order, shaft_order=order) for name, order in gears.items()]
    train = Train([1, 19 / 47], defects, [Mesh(19, gears)])
    watch = Watch(train).told("vouched", {"a": measured(sound(0, {19: 1, 38: 0.3}), train)})
    for name, order in gears.items():
        damaged = sound(9, {19: 1, 38: 0.3}, {order: 4})
        (values,) = measured(damaged, train).channels
        assert judged(watch, damaged).faults == [name]
        assert max(gears, key=lambda gear: values[f"{gear}_residual_g"]) == name
        assert values[f"{name}_fm4"] > 6


@pytest.mark.parametrize(
    ("change", "fault", "grade"),
    [
        ({"impacts": {3.585: 1.5}}, "outer", SYMPTOM),
        ({"tones": {1: 13}}, "unbalance", SYMPTOM),
        ({"tones": {1: 25}}, "unbalance", SEVERE),
    ],
)
def test_a_fault_on_day_one_is_found_and_never_becomes_normal(change, fault, grade):
    watch = Watch(BEARING)
    for day in range(25):
        watch, found = watch.step(str(day), measured(sound(day, **change)), day * DAY_S)
        assert (found.faults, found.grade) == ([fault], grade)
    assert watch.repaired().baseline.modes == []


@pytest.mark.parametrize("days_apart", [0.04, 1, 30])
def test_a_slow_degradation_is_never_taken_in(days_apart):
    watch, grades = Watch(Train()), []
    for number in range(60):
        seen = measured(sound(number) * 10 ** (0.3 * number / 20), Train())
        watch, found = watch.step(str(number), seen, number * days_apart * DAY_S)
        grades.append(found.grade)
    assert (max(grades[:15]) < SYMPTOM, min(grades[33:]), grades[-1]) == (True, SYMPTOM, SEVERE)


def test_each_speed_and_load_gets_a_baseline_of_its_own():
    watch = Watch(BEARING)
    duties = [(1480, "80%", 1), (740, "80%", 0.3), (1480, "20%", 2.2), (1500, "85 %", 1)]
    for day, (rpm, load, gain) in enumerate(duties * 4):
        seen = measured(gain * sound(day, rpm=rpm), rpm=rpm, load=load)
        watch, found = watch.step(str(day), seen, day * DAY_S)
        assert found.grade < SYMPTOM
    assert len(watch.baseline.modes) == 3
    assert judged(watch, sound(99, rpm=740), rpm=740, load="80%").grade == SYMPTOM
    assert judged(watch, 2.2 * sound(99), load="80%").grade == SYMPTOM


def test_at_a_new_pair_of_speed_and_load_an_unbalance_is_held_to_that_speeds_baseline():
    healthy = {
        "light": measured(sound(1), load="light"),
        "fast": measured(sound(2, rpm=2000), rpm=2000, load="heavy"),
    }
    watch = Watch(BEARING).told("vouched", healthy)
    assert judged(watch, sound(9, {1: 2.2}), load="heavy").faults == ["unbalance"]
    assert judged(watch, 1.5 * sound(9), load="heavy").grade < SYMPTOM


@pytest.mark.parametrize("unit", ["g", None])
def test_a_machine_at_rest_is_recognised_and_changes_nothing(unit):
    still = measured(np.random.default_rng(0).normal(0, 0.004, len(TIME)), unit=unit)
    watch = learned(unit=unit)
    for seen in (still, measured(sound(), rpm=0, unit=unit)):
        after, found = watch.step("x", seen, 500 * DAY_S)
        assert (after, found.running) == (watch, False)
    # Nor is a start an alarm, where the first recording was at rest.
    watch, _ = Watch(BEARING).step("x", still, 0)
    assert judged(watch, sound(), unit=unit).grade == CLEAR


def test_a_fault_at_one_speed_alone_is_neither_outvoted_nor_cleared_by_the_others():
    watch, now, found = Watch(BEARING), state.PointState(), []
    for day in range(32):
        rpm = 740 if day % 4 else RPM
        gain = 0.3 if day % 4 else 3 if day > 12 else 1
        time = pd.Timestamp("2026", tz="UTC") + pd.Timedelta(days=day)
        seen = measured(gain * sound(day, rpm=rpm), rpm=rpm)
        watch, said = watch.step(str(day), seen, time.timestamp())
        now = state.step(now, state.Sighting(time, said.grade, proven=said.proven))
        found.append(now.state)
    assert (set(found[:16]), set(found[24:])) == ({"ok"}, {"alert"})


@pytest.mark.parametrize(("first", "repair"), [(25, False), (9, True)])
def test_a_fault_from_day_one_leaves_the_baseline_once_it_is_mended(first, repair):
    watch = Watch(BEARING)
    for day, mm_s in enumerate([first] * 5 + [1] * 5):
        watch = watch.repaired() if repair and day == 5 else watch
        watch, _ = watch.step(str(day), measured(sound(day, {1: mm_s}, noise=1)), day * DAY_S)
    assert judged(watch, sound(99, {1: 6}, noise=1)).faults == ["unbalance"]


def test_a_long_first_rest_is_no_baseline_and_a_slower_machine_is_not_at_rest():
    watch = Watch(BEARING)
    for day in range(6):
        still = np.random.default_rng(day).normal(0, 0.002, len(TIME))
        watch, _ = watch.step(str(day), measured(still, unit=None), day * DAY_S)
    assert judged(watch, sound(), unit=None).grade == CLEAR
    slower = judged(learned(rpm=None), sound(9, {1: 1}, rpm=600, noise=0.01), rpm=None)
    assert slower.running


@pytest.mark.parametrize(("unit", "noise"), [(None, 0.001), ("g", 0.006)])
def test_a_start_that_no_speed_proves_is_a_question_and_no_danger(unit, noise):
    watch, facts = Watch(BEARING), {"rpm": None, "unit": unit}
    for day in range(6):
        still = np.random.default_rng(day).normal(0, noise, len(TIME))
        watch, _ = watch.step(str(day), measured(still, **facts), day * 3600)
    found = watch.step("x", measured(sound(noise=0.2), **facts), 6 * 3600)[1]
    assert (found.grade, found.guess) == (SYMPTOM, None)
    assert "taken at rest" in found.evidence
    assert judged(watch, sound(noise=0.2, impacts={3.585: 9}), **facts).grade == SEVERE


@pytest.mark.parametrize("factor", [9.81, 1000])
def test_a_rise_like_a_wrong_unit_says_so_but_is_still_severe(factor):
    found = judged(learned(), factor * sound(9))
    assert found.grade == SEVERE
    assert "a change of unit or gain" in found.evidence


def test_impacts_are_not_taken_in_at_a_new_speed_nor_a_rise_under_ever_new_loads():
    knocks = np.random.default_rng(0).normal(0, 0.7, len(TIME)) * (np.sin(TIME**2 * 900) > 0.99)
    assert judged(learned(), sound(9, rpm=2200) + knocks, rpm=2200).grade >= SYMPTOM
    watch = Watch(BEARING)
    for day in range(12):
        seen = measured(sound(day) * 1.25**day, load=f"batch {day}")
        watch, found = watch.step(str(day), seen, day * DAY_S)
    assert found.grade >= SYMPTOM


def test_a_line_at_another_faults_harmonic_is_no_second_fault():
    train = Train([1, 0.32], [Defect("outer", 1.15, "lay", 0.32), Defect("ball", 4.71, "motor")])
    assert judged(learned(train), sound(9, impacts={1.15: 2})).faults == ["lay.outer"]


def test_a_knock_within_a_recording_is_no_symptom():
    signal = sound(9)
    signal[9000:9200] += np.random.default_rng(0).normal(0, 3, 200)
    assert judged(learned(), signal).grade < SYMPTOM


def test_zones_and_limits_count_with_no_baseline_and_a_points_own_wins():
    train = Train(
        zones_mm_s=[1.4, 2.8, 4.5], points={"A": Point(limits=[Limit("velocity_rms_mm_s", 6)])}
    )
    grades = [judged(Watch(train), sound(0, {1: mm_s})).grade for mm_s in (2, 3, 5)]
    assert grades == [CLEAR, SYMPTOM, SEVERE]
    assert "zone C of ISO 20816-3" in judged(Watch(train), sound(0, {1: 3})).evidence
    assert judged(Watch(train, "A"), sound(0, {1: 5})).grade == CLEAR
    peaky = replace(train, limits=[Limit("peak_g", danger=0.2)])
    assert judged(Watch(peaky), sound()).grade == SEVERE


def test_a_dismissed_state_excuses_its_like_and_nothing_worse():
    def humming(seed, mm_s=1.0, **more):
        return sound(seed, {21.3: mm_s}, **more)

    watch = learned()
    assert judged(watch, humming(9)).grade >= SYMPTOM
    watch = watch.told("dismissed", {"a": measured(humming(8))})
    assert judged(watch, humming(9)).grade == CLEAR
    assert judged(watch, humming(9, 2.0)).grade >= SYMPTOM
    assert judged(watch, humming(9, impacts={3.585: 0.6})).faults == ["outer"]


@pytest.mark.parametrize("change", [-0.2, -0.04, 0, 0.1])
def test_the_change_of_speed_is_found_without_a_tacho(change):
    signal = sound(0, impacts={3.585: 1}, ramp=change) + 0.05 * np.sin(2 * np.pi * 50 * TIME)
    assert speed_change(signal, RPM / 30) == pytest.approx(change, abs=0.004)


def test_a_tacho_follows_a_speed_that_swings():
    shares = 1 + 0.1 * np.sin(2 * np.pi * 1.5 * TIME)
    places = np.cumsum(shares) - 1
    swinging = np.interp(places, np.arange(len(TIME)), sound(9, impacts={3.585: 0.8}))
    speeds = list(zip(TIME[::200], shares[::200], strict=True))
    steady, tracked, smeared = (
        measured(signal, **facts).highest("outer_envelope_db")
        for signal, facts in (
            (sound(9, impacts={3.585: 0.8}), {}),
            (swinging, {"speeds": speeds}),
            (swinging, {}),
        )
    )
    assert smeared + 6 < tracked == pytest.approx(steady, abs=3)


def test_a_saved_watch_goes_on_as_the_same():
    watch, seen = learned(count=2), measured(3 * sound(9))
    restored = Watch(BEARING).restored(watch.saved())
    assert Indicators.from_json(seen.to_json()) == seen
    (one, said), (other, again) = (w.step("x", seen, 31 * DAY_S) for w in (watch, restored))
    assert (one.saved(), said) == (other.saved(), again)


def states(grades, hours=12, **facts):
    now, found = state.PointState(), []
    for number, grade in enumerate(grades):
        time = pd.Timestamp("2026", tz="UTC") + pd.Timedelta(hours=hours * number)
        own = facts | {"proven": min(int(grade), facts.get("proven", CLEAR))}
        now = state.step(now, state.Sighting(time, int(grade), **own))
        found.append(now.state[0])
    return "".join(found)


@pytest.mark.parametrize(
    ("grades", "facts", "expected"),
    [
        ("00300002000", {}, "ooooooooooo"),
        ("0202202000000", {}, "ooooaaaaooooo"),
        ("0222111111000", {}, "oooaaaaaaaaao"),
        ("0200020002000200020", {}, "oooooooooooooaaaaaa"),
        ("0033222", {}, "ooodddd"),
        ("0020", {"proven": SYMPTOM}, "ooaa"),
        ("0021030", {"lone": True, "hours": 720}, "ooaaodo"),
    ],
)
def test_persistence_and_hysteresis(grades, facts, expected):
    assert states(grades, **facts) == expected


@given(st.text("0123", max_size=30), st.sampled_from([0.1, 12, 720]))
def test_no_symptom_is_ever_followed_by_a_fall_of_state(grades, hours):
    ranks = ["oad".index(each) for each in states(grades, hours)]
    for grade, before, after in zip(grades[1:], ranks, ranks[1:], strict=False):
        assert after >= before if int(grade) > CLEAR else after <= before
