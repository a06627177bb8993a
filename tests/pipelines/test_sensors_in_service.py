"""A sensor monitor over time: exports are overwritten, late and corrected, and models change."""

import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plantwatch as api
from data_contracts.lake import planning
from ml_core.sensors.evaluation.injection import inject
from pipelines.site.file import load_site
from pipelines.steps import ingesting, judging
from tests.sites import plantwatch, run, stored
from tests.toy import plant

SETTINGS = """\
[monitors.plant]
kind = "sensors"
files = "share/*.csv"
train_until = 2026-01-10
epochs = 6
width = 16
webhook = "$HOOK"
quiet_after = "never"
"""
DAY, TRAINED = 144, 1440
SOUND = plant(TRAINED + 10 * DAY).filter(regex="flow|heat").round(3)
BIASED = inject(SOUND, "heat_2", "bias", TRAINED + DAY + 20, 3, None)
ONSET = BIASED.index[TRAINED + DAY + 20]


@pytest.fixture(scope="module", autouse=True)
def short_periods():
    """So that a few days make many partitions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "PERIOD_ROWS", (288, 288))
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory, short_periods):
    site = tmp_path_factory.mktemp("service")
    (site / "share").mkdir()
    (site / "plantwatch.toml").write_text(SETTINGS)
    SOUND[:TRAINED].to_csv(site / "share/export.csv")
    run(site)
    return site


def judge(site, report=True):
    """What a run without training does, less Dagster. Returns how many rows were judged."""
    monitor = load_site(site).monitor("plant")
    ingesting.data(monitor)
    line = judging.assessments(monitor).lines[0]
    if report:
        judging.report(monitor)
    return int(line.partition("(")[2].partition(" ")[0] or 0)


def deliver(site, readings, first_day, last_day=None, name="export.csv"):
    rows = slice(TRAINED + first_day * DAY, TRAINED + ((last_day or first_day) + 1) * DAY)
    readings[rows].to_csv(site / "share" / name)
    return judge(site)


def standing(site, *columns):
    return api.Site(site).findings()[list(columns or ("category", "subject"))].to_numpy().tolist()


def events(hook):
    return [(body["event"], body["subject"]) for body in hook.taken]


@pytest.fixture
def site(trained, tmp_path, hook):
    """With a fault that stands, after three days in one overwritten file."""
    site = shutil.copytree(trained, tmp_path / "site")
    for day in range(3):
        deliver(site, BIASED, day)
    return site


def test_an_overwritten_export_adds_to_the_history_and_a_standing_fault_is_posted_once(site, hook):
    assert deliver(site, BIASED, 3) <= 2 * 288
    history = stored(site, "plant", "history").set_index("time")
    pd.testing.assert_frame_equal(history, BIASED[: TRAINED + 4 * DAY], check_freq=False)
    assert standing(site, "subject", "since") == [["heat_2", ONSET]]
    assert events(hook) == [("opened", "heat_2")]
    assert judge(site) == 0


def test_a_share_that_is_down_is_one_finding_and_deletes_nothing(site, hook):
    tables = {name: stored(site, "plant", name) for name in ("history", "assessments", "alarms")}
    pages = set(site.glob("reports/**/*"))
    shutil.move(site / "share", site / "away")
    assert "nothing trained" in run(site)
    assert standing(site) == [["sensor_fault", "heat_2"], ["source_absent", "plant"]]
    for name, table in tables.items():
        pd.testing.assert_frame_equal(stored(site, "plant", name), table)
    assert set(site.glob("reports/**/*")) == pages
    shutil.move(site / "away", site / "share")
    judge(site)
    assert events(hook) == [("opened", "heat_2"), ("opened", "plant"), ("closed", "plant")]


def test_one_of_two_sources_that_is_down_is_not_taken_for_dead_sensors(site, hook):
    (site / "plantwatch.toml").write_text(
        SETTINGS.replace('"share/*.csv"', '["share/*.csv", "other/*.csv"]')
    )
    deliver(site, BIASED.filter(like="heat"), 3)
    assert standing(site) == [["sensor_fault", "heat_2"], ["source_absent", "plant"]]
    (site / "other").mkdir()
    BIASED.filter(like="flow")[TRAINED + 3 * DAY :][:DAY].to_csv(site / "other/flows.csv")
    judge(site)
    assert list(stored(site, "plant", "alarms").tag) == ["heat_2"]
    assert events(hook)[1:] == [("opened", "plant"), ("closed", "plant")]


@pytest.mark.parametrize(
    "time", [pd.Timestamp.now("UTC") + pd.Timedelta(days=730), pd.Timestamp(0, tz="UTC")]
)
def test_a_row_with_an_impossible_time_is_left_out_and_spoils_nothing(site, time):
    (site / "plantwatch.toml").write_text(SETTINGS.replace('"never"', '"2 days"'))
    rows = BIASED[TRAINED + 3 * DAY :][:DAY]
    stray = (rows[:1] + 9).set_axis(pd.DatetimeIndex([time.floor("10min")], name="time"))
    pd.concat([rows[:9], stray, rows[9:]]).to_csv(site / "share/export.csv")
    assert "left out of share/export.csv: line 11: " in run(site)
    assert len(stored(site, "plant", "history")) == TRAINED + 4 * DAY
    assert [row[0] for row in standing(site)] == ["sensor_fault", "quiet_feed", "set_aside"]
    first = pd.read_csv(site / "reports/monitors/plant/calibration.csv").iloc[0]
    assert (first.tag, first.offset_now) == ("heat_2", pytest.approx(3, abs=0.2))


def test_an_export_that_lies_wholly_in_the_future_is_set_aside(site):
    SOUND[:DAY].shift(freq="3650D").to_csv(site / "share/clock.csv")
    assert "set aside share/clock.csv: its times lie in the future" in run(site)
    assert len(stored(site, "plant", "history")) == TRAINED + 3 * DAY


def test_a_new_champion_counts_from_now_on_and_carries_the_standing_alarm(site, hook):
    said = stored(site, "plant", "assessments")
    (site / "plantwatch.toml").write_text(SETTINGS + "seed = 1\n")
    run(site)
    monitor = load_site(site).monitor("plant")
    with judging.open_store(monitor.state) as store:  # as MLflow's UI would
        store.client.set_registered_model_alias("plant", "champion", "2")
    deliver(site, BIASED, 3, 5)
    now = stored(site, "plant", "assessments")
    pd.testing.assert_frame_equal(
        now[: len(said)], said, check_categorical=False, check_dtype=False
    )
    assert set(now.model_version[len(said) :]) == {2}
    assert stored(site, "plant", "alarms")[["tag", "start", "ongoing"]].to_numpy().tolist() == [
        ["heat_2", ONSET, True]
    ]

    # A correction within the first version's term is judged by that version.
    corrected = BIASED.copy()
    corrected.iloc[TRAINED + 30, 0] += 0.01
    deliver(site, corrected, 0)
    assert list(stored(site, "plant", "assessments").model_version) == list(now.model_version)
    assert [event for event in events(hook) if event[1] == "heat_2"] == [("opened", "heat_2")]


def test_promote_judges_the_past_again_and_rewrites_no_finding(site, hook):
    before = standing(site, "id", "since")
    (site / "plantwatch.toml").write_text(SETTINGS + "seed = 1\n")
    run(site)
    assert plantwatch("promote", "plant", 2, "--site", site).code == 0
    assert set(stored(site, "plant", "assessments").model_version) == {2}
    assert standing(site, "id", "since") == before


def test_a_fault_closes_by_the_evidence_or_when_its_data_is_corrected(site, hook, tmp_path):
    corrected = shutil.copytree(site, tmp_path / "corrected")
    deliver(site, SOUND, 3, 5)
    (alarm,) = stored(site, "plant", "alarms").itertuples()
    assert not alarm.ongoing
    assert abs(alarm.end - SOUND.index[TRAINED + 3 * DAY]) < pd.Timedelta(hours=1)
    deliver(corrected, SOUND, 1, 2)
    assert stored(corrected, "plant", "alarms").empty
    assert standing(site) == standing(corrected) == []
    assert events(hook) == [("opened", "heat_2"), *[("closed", "heat_2")] * 2]


def test_after_a_repair_a_tag_that_is_still_wrong_is_a_new_finding(site, hook):
    (closed,) = api.Site(site).repaired("plant", "heat_2", note="Recalibrated").itertuples()
    judge(site)
    assert (standing(site), list(stored(site, "plant", "alarms").ongoing)) == ([], [False])
    deliver(site, BIASED, 3)
    ((identity, since),) = standing(site, "id", "since")
    assert (identity != closed.id, since) == (True, BIASED.index[TRAINED + 3 * DAY])
    assert events(hook) == [("opened", "heat_2"), ("closed", "heat_2"), ("opened", "heat_2")]


def test_a_dismissed_alarm_is_learned_from(site):
    (site / "plantwatch.toml").write_text(SETTINGS.replace("train_until = 2026-01-10\n", ""))
    assert "alarmed stretches are left out" in run(site)
    fault = api.Site(site).findings().query("subject == 'heat_2'")
    api.Site(site).dismiss(fault.id.item())
    assert "alarmed stretches are left out" not in run(site)


def test_a_forgotten_period_leaves_the_history_and_the_assessments(site):
    api.Site(site).forget("plant", start="2026-01-11", end="2026-01-11", note="Wrong units")
    for name in ("history", "assessments"):
        assert 11 not in set(stored(site, "plant", name).time.dt.day)
    assert len(stored(site, "plant", "history")) == TRAINED + 2 * DAY
    assert api.Site(site).journal().note.item() == "Wrong units"


@settings(max_examples=8)
@given(seed=st.integers(0, 999), cuts=st.sets(st.integers(1, 6 * DAY - 1), min_size=2, max_size=5))
def test_any_arrivals_give_the_same_results(trained, tmp_path_factory, seed, cuts):
    """Files come in any order, and some come wrong at first. The results are equal bit for bit."""
    rng, readings = np.random.default_rng(seed), SOUND[TRAINED:][: 6 * DAY]
    for tag in rng.choice(readings.columns, 3, replace=False):
        kind = rng.choice(["bias", "drift", "stuck", "noise"])
        faulty = inject(readings, tag, kind, onset := rng.integers(len(readings) - 9), 4, rng)
        readings = pd.concat([faulty[: (end := onset + rng.integers(1, 400))], readings[end:]])
    readings.iloc[[min(cuts) - 1, 287], 0] += 30  # spikes at the ends of a file and of a partition
    readings.iloc[(gap := rng.integers(800)) : gap + 20, 1] = np.nan
    cut, whole = (shutil.copytree(trained, tmp_path_factory.mktemp(n) / "site") for n in "ab")
    parts = [readings[a:b] for a, b in pairwise([0, *sorted(cuts), len(readings)])]
    wrong = rng.integers(len(parts))
    for number in rng.permutation(len(parts)):
        (parts[number] + 5 * (number == wrong)).to_csv(cut / f"share/{number}.csv")
        judge(cut, report=False)
    parts[wrong].to_csv(cut / f"share/{wrong}.csv")
    readings.to_csv(whole / "share/all.csv")
    for site in (cut, whole):
        judge(site, report=False)
    for name in ("assessments", "alarms"):
        one, other = (stored(site, "plant", name).drop(columns="file") for site in (cut, whole))
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    assert len(one)
