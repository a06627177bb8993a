"""A sensor monitor that retrains week after week never learns a fault as normal."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.sites import plantwatch, registered, run, stored
from tests.toy import plant

SETTINGS = '[monitors.plant]\nkind = "sensors"\nfiles = "*.csv"\nepochs = 6\nwidth = 16\n'
WEEK, FIRST = 168, 6  # rows; and the weeks before the first training


def hourly():
    """With sensors so noisy that one week's drift is far from an alarm."""
    readings = plant((FIRST + 12) * WEEK).filter(regex="flow|heat")
    readings += np.random.default_rng(1).normal(0, 0.1, readings.shape) * readings.std().to_numpy()
    return readings.set_axis(
        pd.date_range("2026-01-05", periods=len(readings), freq="h", name="time")
    )


def deliver(site, readings, week):
    readings[(FIRST + week - 1) * WEEK : (FIRST + week) * WEEK].to_csv(site / f"week_{week}.csv")


def alarms_on(site):
    alarms = pd.read_parquet(site / "state/lake/plant/alarms.parquet")
    return list(alarms.tag[alarms.ongoing].fillna("process"))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = tmp_path_factory.mktemp("retraining")
    (site / "plantwatch.toml").write_text(SETTINGS)
    hourly()[: FIRST * WEEK].to_csv(site / "first.csv")
    run(site)
    return site


@pytest.fixture
def site(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "site")


@pytest.mark.long
def test_a_slow_drift_outlasts_twelve_weekly_retrainings(site):
    readings = hourly()
    weeks = (np.arange(len(readings)) / WEEK - FIRST).clip(min=0)
    readings["heat_2"] += 0.05 * weeks * readings.heat_2.std()
    alarmed = []
    for week in range(1, 13):
        deliver(site, readings, week)
        run(site)
        alarmed.append(alarms_on(site))
    versions, aliases = registered(site, "plant")
    assert (alarmed[:2], alarmed[6:]) == ([[]] * 2, [["heat_2"]] * 6)
    assert len(versions) == 13
    assert aliases["champion"] > 1
    assert "nothing trained" in run(site)
    # Not only because a gate held an old version: the newest has not learned the drift either.
    plantwatch("promote", "plant", 13, "--site", site)
    assert alarms_on(site) == ["heat_2"]


@pytest.mark.long
def test_with_no_twin_a_drift_is_alarmed_once_it_is_more_than_ageing(tmp_path):
    readings = hourly() * [1, 2, 4, 1, 2, 4]  # in other units, so that none reads as another
    weeks = (np.arange(len(readings)) / WEEK - FIRST).clip(min=0)
    readings["heat_2"] += 0.08 * weeks * readings.heat_2.std()
    (tmp_path / "plantwatch.toml").write_text(SETTINGS)
    readings[: FIRST * WEEK].to_csv(tmp_path / "first.csv")
    run(tmp_path)
    alarmed = []
    for week in range(1, 10):
        deliver(tmp_path, readings, week)
        run(tmp_path)
        alarmed.append(alarms_on(tmp_path))
    assert alarmed[6:] == [["heat_2"]] * 3


def test_a_recalibrated_tag_stays_alarmed_until_it_is_accepted(site):
    readings = hourly()
    readings.iloc[FIRST * WEEK + 50 :, readings.columns.get_loc("flow_1")] += 4
    deliver(site, readings, 1)
    assert "1 alarmed stretches are left out" in run(site)
    assert alarms_on(site) == ["flow_1"]

    before = stored(site, "plant", "alarms")
    mistyped = plantwatch("accept", "plant", "flow1", "--note", "x", "--site", site)
    assert 'Did you mean "flow_1"?' in mistyped.err
    accepted = plantwatch("accept", "plant", "flow_1", "--note", "new meter", "--site", site)
    assert "flow_1 is right since 2026-02-18 02:00 UTC" in accepted.out, accepted.err
    deliver(site, readings, 2)
    out = run(site)
    assert alarms_on(site) == [], out
    table = pd.read_parquet(site / "state/lake/plant/assessments.parquet").query("tag == 'flow_1'")
    for part in (table[:WEEK], table[-WEEK:]):  # each in the calibration of its time
        assert abs((part.measured - part.estimate).mean()) < 0.3
    (alarm,) = stored(site, "plant", "alarms").itertuples()
    assert (alarm.start, alarm.end) == (before.start[0], before.end[0])
    assert table[-2 * WEEK : -WEEK].status.iloc[-1] == "faulty"  # what was said stays said


def test_a_changed_process_is_learned_only_once_it_is_accepted(site):
    readings = hourly()
    readings.iloc[FIRST * WEEK + 20 :] += [6, -6, 0, 7, 0, -7]
    for week in (1, 2, 3):
        deliver(site, readings, week)
    run(site)
    assert "process" in alarms_on(site)
    assert len(pd.read_parquet(next(site.glob("state/lake/plant/training/*")))) < 6.5 * WEEK
    assert plantwatch("accept", "plant", "--note", "rebuilt", "--site", site).code == 0
    out = run(site)
    assert alarms_on(site) == [], out
