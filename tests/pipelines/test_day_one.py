"""A machine is watched from its first day, with no labels, and is never wrongly called normal."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import plantwatch as api
from pipelines.demo.pump import RATE_HZ, RPM, Pump
from tests.sites import DEFAULTS, judge, plantwatch, registered, run, stored

SETTINGS = f"""{DEFAULTS}unit = "g"
quiet_after = "never"
[machines.feed]
bearing.designation = "6205-2RS JEM"
[machines.spare]
like = "feed"
"""
COLUMNS = "file,label,machine,point,rpm,unit,recorded_at\n"
WELL, SPALLED, STILL = Pump(), Pump(outer=1.0), Pump(rpm=0)


def record(site, day, pump=WELL, machine="feed", point="DE", gain=1, label="", rpm=RPM, unit=""):
    name, when = f"{machine}_{point}_{day}.wav", pd.Timestamp("2026") + pd.Timedelta(days=day)
    wavfile.write(site / name, RATE_HZ, gain * pump.record(sum(name.encode()) + 999 * day, 1))
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"{name},{label},{machine},{point},{rpm},{unit},{when}\n")
    return site / name


def empty(site, settings=SETTINGS):
    (site / "plantwatch.toml").write_text(settings)
    (site / "manifest.csv").write_text(COLUMNS)
    return site


def states(site, machine="feed", point="DE"):
    trend = api.Site(site).trend("pump", machine)
    return "".join(trend.state[trend.point == point].str[0])


def alarmed(site, days=(6, 7)):
    for day in days:
        record(site, day, SPALLED)
    judge(site)
    (finding,) = api.Site(site).findings().itertuples()
    return finding


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    site = empty(tmp_path_factory.mktemp("day_one"))
    for day in range(6):
        record(site, day)
        record(site, day, point="NDE")
    assert "no labels; 2 point(s) have a baseline" in run(site)
    return site


@pytest.fixture
def site(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "site")


def test_no_labels_give_a_trend_with_velocity_and_a_page_with_spectra(learned, tmp_path):
    rows = plantwatch("trend", "pump", "--json", "--site", learned).records
    assert states(learned) == "lllooo"
    assert (rows[-1]["point"], rows[-1]["running"], rows[-1]["fault"]) == ("NDE", True, None)
    assert rows[-1]["indicators"]["1x_mm_s"] == pytest.approx(0.8, rel=0.15)
    assert {"cage_envelope_g", "crest_factor", "band_1000_hz_g"} < set(rows[-1]["indicators"])
    (page,) = learned.glob("reports/monitors/pump/machine*")
    assert "The envelope spectrum" in page.read_text(encoding="utf-8")
    assert plantwatch("export", "pump", "--out", tmp_path / "a.csv", "--site", learned).code == 0
    assert pd.read_csv(tmp_path / "a.csv").velocity_rms_mm_s.between(0.7, 1.2).sum() == 12


def test_score_judges_by_the_baselines_that_the_version_carries(learned):
    def verdict(pump, gain=1, **facts):
        facts = {"rate_hz": RATE_HZ, "rpm": RPM, "machine": "FEED", "point": "de"} | facts
        return api.Site(learned).score("pump", gain * pump.record(77), **facts).verdict.item()

    assert verdict(WELL) == "normal"
    assert verdict(WELL, 9.81, unit="m/s2") == "normal"
    assert verdict(WELL, 3) != "normal"
    assert verdict(Pump(unbalance=4)) == verdict(Pump(unbalance=4), point=None) == "unbalance"
    assert verdict(WELL, machine="spare") == "unknown"  # another's baseline does not vouch for it
    assert verdict(Pump(outer=2), machine="spare") == "outer"
    assert verdict(STILL) == verdict(WELL, rpm=0) == "unusable"


@pytest.mark.parametrize(("gain", "rpm"), [(1, RPM), (1, 0), (0, 0)])
def test_a_stop_neither_clears_an_alarm_nor_fails_the_monitor(site, gain, rpm):
    before = alarmed(site)
    for day in range(8, 13):
        record(site, day, STILL, gain=gain, rpm=rpm)
    run(site)
    assert list(api.Site(site).findings().id) == [before.id]
    last = api.Site(site).trend("pump").iloc[-1]
    assert (last.running, last.state, last.fault) == (False, "alert", "outer")


def test_a_long_rest_that_nobody_stated_asks_for_a_look_at_the_sensor(site):
    for day in (6, 21):
        record(site, day, STILL)
    judge(site)
    (finding,) = api.Site(site).findings().itertuples()
    assert (finding.severity, "at rest at DE since 2026-01-07" in finding.sentence) == (
        "info",
        True,
    )
    record(site, 22)
    judge(site)
    assert api.Site(site).findings().empty


def test_a_fault_is_one_finding_where_it_is_strongest_and_no_healthy_point_clears_it(site):
    for day in (6, 7):
        record(site, day, replace(SPALLED, outer=0.5), point="NDE")
    finding = alarmed(site)
    assert finding.sentence.startswith("Outer race damage at DE: BPFO")
    assert "It carries to NDE" in finding.sentence
    trend = api.Site(site).trend("pump").dropna(subset="fault")
    assert set(zip(trend.point, trend.fault, strict=True)) == {("DE", "outer")}
    for day in range(8, 16):
        record(site, day, point="NDE")
    judge(site)
    assert states(site, point="NDE").endswith("oo")
    assert list(api.Site(site).findings().id) == [finding.id]
    for day in range(16, 20):
        record(site, day)
    judge(site)
    assert api.Site(site).findings().empty


def test_two_faults_at_two_points_are_both_named(site):
    for day in range(6, 9):
        record(site, day, Pump(unbalance=3), point="NDE")
    sentence = alarmed(site).sentence
    assert "Outer race damage at DE" in sentence
    assert "Unbalance at NDE" in sentence


def test_a_mild_named_fault_hides_no_worse_rise_at_another_point(site):
    for day in (6, 7, 8):
        record(site, day, Pump(unbalance=2.6))
        record(site, day, Pump(unbalance=0.02, misalignment=0), point="NDE", gain=12)
    judge(site)
    (finding,) = api.Site(site).findings().itertuples()
    assert finding.sentence.startswith("Raised vibration")
    assert "Unbalance at DE" in finding.sentence


def test_forgetting_the_healthy_period_leaves_the_baseline_and_the_finding(site):
    for day in range(6, 12):
        record(site, day, Pump(unbalance=4))
    judge(site)
    before = list(api.Site(site).findings().id)
    api.Site(site).forget("pump", end="2026-01-06")
    for day in range(12, 17):
        record(site, day, Pump(unbalance=4))
    judge(site)
    assert (list(api.Site(site).findings().id), states(site)) == (before, "a" * 11)


def test_a_sensor_that_spoils_each_recording_is_one_finding_and_no_longer_ok(site):
    for day in (6, 7, 8):
        wavfile.write(record(site, day), RATE_HZ, WELL.record(day).clip(-0.05, 0.05))
    record(site, 8, STILL, machine="spare", rpm=0)
    judge(site)
    (finding,) = api.Site(site).findings().itertuples()
    assert "at DE is not known since 2026-01-07, as 3 recording(s)" in finding.sentence
    record(site, 9)
    judge(site)
    assert (states(site), api.Site(site).findings().empty) == ("lllooolllo", True)


def test_a_lone_knock_is_no_alert_and_a_monthly_route_needs_no_second_opinion(site):
    for day, gain in ((6, 5), (7, 1), (8, 1)):
        record(site, day, gain=gain)
    for month, gain in enumerate((1, 1, 1, 1, 2.6)):
        record(site, 30 * month, machine="spare", gain=gain)
    judge(site)
    assert (states(site), states(site, "spare")) == ("llloooooo", "llloa")
    assert len(registered(site)[0]) == 1  # the new machine needed no training


def test_a_change_of_unit_raises_no_alarm(site):
    for day in range(6, 11):
        record(site, day, gain=9.80665, unit="m/s²")
    judge(site)
    assert states(site) == "lll" + "o" * 8


@pytest.mark.parametrize("deed", ["accept", "repaired"])
def test_a_word_typed_before_new_data_makes_no_damaged_recording_a_baseline(site, deed):
    first = alarmed(site)
    assert plantwatch(deed, "pump", "Feed", "--note", "New bearing", "--site", site).code == 0
    run(site)
    assert api.Site(site).findings().empty
    facts = {"rate_hz": RATE_HZ, "rpm": RPM, "machine": "feed", "point": "DE"}
    assert api.Site(site).score("pump", SPALLED.record(5), **facts).verdict.item() == "outer"
    assert alarmed(site, (8, 9, 10)).id != first.id


def test_an_accepted_baseline_counts_at_once_and_leaves_out_the_fault_before_the_repair(site):
    alarmed(site)
    for day in (8, 9):
        record(site, day, gain=2.5)
    judge(site)
    said = api.Site(site).accept("pump", "feed", since="2026-01-07", note="New bearing")
    assert said == "The baseline of feed is now feed_DE_8.wav, feed_DE_9.wav."
    for day in (10, 11, 12):
        record(site, day, gain=2.5)
    judge(site)
    assert (states(site), api.Site(site).findings().empty) == ("llloooaaaaooo", True)


def test_a_dismissal_is_learned_and_hides_no_real_fault(site):
    for day in (6, 7, 8):
        record(site, day, gain=2.6)
    judge(site)
    api.Site(site).dismiss(api.Site(site).findings().id.item(), note="Higher duty")
    for day in range(9, 14):
        record(site, day, gain=2.6)
    judge(site)
    assert states(site).endswith("oo")
    assert "Outer race damage" in alarmed(site, (14, 15)).sentence


def test_a_confirmed_label_teaches_a_monitor_that_had_none(site):
    api.Site(site).confirm(alarmed(site).id, label="spall")
    assert "version 2 became the champion" in run(site)
    assert set(stored(site, "pump", "windows").label) == {"normal", "spall"}
    record(site, 8, SPALLED)
    record(site, 8, point="NDE")
    judge(site)
    assert list(api.Site(site).trend("pump").verdict[-2:]) == ["spall", "normal"]


def test_a_limit_that_the_user_sets_counts_on_the_next_run(site):
    (site / "plantwatch.toml").write_text(
        SETTINGS.replace(
            "[machines.spare]", "limits.velocity_rms_mm_s.danger = 0.5\n[machines.spare]"
        )
    )
    judge(site)
    (finding,) = api.Site(site).findings().itertuples()
    assert (finding.severity, "over 0.5 (the site's limit)" in finding.sentence) == ("danger", True)


@pytest.mark.parametrize("model", ["", 'model = "srmanet"\nwindow = 256\nwidth = 8\nepochs = 2\n'])
def test_fault_labels_silence_no_level_and_blind_no_other_machine(tmp_path, model):
    site = empty(tmp_path, SETTINGS.replace("unit =", f"{model}unit ="))
    for day, (label, pump) in enumerate([("normal", WELL), ("inner", Pump(inner=2))] * 2):
        record(site, day, pump, label=label)
    run(site)
    loud = record(site, 9, gain=20)
    assert api.Site(site).score("pump", loud).verdict.item() != "normal"
    rough = api.Site(site).score(
        "pump", Pump(unbalance=7).record(0), rate_hz=RATE_HZ, rpm=RPM, machine="x"
    )
    assert rough.verdict.item() != "normal"
    for day in range(9):  # another build of machine, sampled with two channels
        samples = np.column_stack([Pump(misalignment=1).record(day + n, 1) for n in (0, 50)])
        file = record(site, day, machine="fan").with_suffix(".npy")
        np.save(file, samples[::2] * (3 if day > 5 else 1))
    rows = pd.read_csv(site / "manifest.csv")
    fan = rows.machine == "fan"
    rows.loc[fan, "file"] = rows.file.str.replace(".wav", ".npy")
    rows.loc[fan, ["rate_hz", "channel"]] = RATE_HZ / 2, "1+2"
    rows.to_csv(site / "manifest.csv", index=False)
    out = run(site)
    assert (states(site), states(site, "fan")) == ("d", "lllooooo" + "a")
    assert "epochs" not in out  # a new baseline trains no network again


def test_the_ims_bearings_as_points_blame_the_first_alone(real_data, tmp_path):
    site, rows = empty(tmp_path, SETTINGS.replace("6205-2RS JEM", "ZA-2115")), []
    for number in range(1, 5):
        life = np.load(real_data / f"ims/ims2_bearing{number}.npz")
        for n, (samples, time) in enumerate(zip(life["samples"], life["recorded_at"], strict=True)):
            wavfile.write(site / f"{number}_{n}.wav", 20_480, samples.astype("f4"))
            rows.append(f"{number}_{n}.wav,,feed,bearing{number},2000,,{pd.Timestamp(time)}\n")
    (site / "manifest.csv").write_text(COLUMNS + "".join(rows))
    run(site)
    (finding,) = api.Site(site).findings(all=True).itertuples()
    assert (finding.severity, finding.state) == ("danger", "open")
    assert finding.sentence.startswith("Outer race damage at bearing1:")
    assert pd.Timestamp("2004-02-19 06:02", tz="UTC") - finding.since > pd.Timedelta(hours=72)
    named = api.Site(site).trend("pump").dropna(subset="fault")
    assert set(zip(named.point, named.fault, strict=True)) == {("bearing1", "outer")}


def test_real_unbalance_is_not_normal(real_data, tmp_path):
    rows = pd.read_csv(real_data / "adi_shaft/manifest.csv").query(
        "fault in ['normal', 'unbalance']"
    )
    rows = rows.assign(file=f"{real_data}/adi_shaft/" + rows.file)
    rows.assign(label=rows.label.where(rows.fault == "normal")).to_csv(
        empty(tmp_path) / "manifest.csv"
    )
    run(tmp_path)
    verdicts = stored(tmp_path, "pump", "assessments").verdict
    assert (len(verdicts), (verdicts == "unbalance").sum() >= 38) == (40, True)
