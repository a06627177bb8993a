"""A vibration monitor over time: files vanish, people act, and models change."""

import json
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import wavfile

import plantwatch as api
from tests.sites import DEFAULTS, judge, make_site, plantwatch, registered, run, stored
from tests.toy import RATE_HZ, hum

SETTINGS = f'{DEFAULTS}quiet_after = "never"\nwebhook = "$HOOK"\n'


def record(site, machine, day, condition, label="", gain=1, name=None):
    file = site / machine / (name or f"{day}.wav")
    file.parent.mkdir(exist_ok=True)
    wavfile.write(file, RATE_HZ, gain * hum(condition, seed=day + 100 * len(machine)))
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"{machine}/{file.name},{label},{machine},2026-03-{day:02}\n")


def edit_manifest(site, change):
    change(pd.read_csv(site / "manifest.csv", dtype=str)).to_csv(site / "manifest.csv", index=False)


def standing(site, *columns):
    return api.Site(site).findings()[list(columns or ("category", "subject"))].to_numpy().tolist()


def events(hook):
    return [(body["event"], body["subject"]) for body in hook.taken]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("service"), settings=SETTINGS)
    edit_manifest(site, lambda rows: rows.assign(machine=None, recorded_at=None))
    for day, condition in ((1, "normal"), (3, "outer"), (5, "outer")):
        record(site, "feed", day, condition)
        record(site, "spare", day, "normal")
    run(site)
    return site


@pytest.fixture
def site(trained, tmp_path, hook):
    site = shutil.copytree(trained, tmp_path / "site")
    judge(site)
    assert events(hook) == [("opened", "feed")]
    hook.taken.clear()
    return site


FAULT = ["machine_fault", "feed"]


def unmount(site):
    shutil.move(site / "feed", site / "away")


def cut_short(site):
    edit_manifest(site, lambda rows: rows[rows.machine != "feed"])


@pytest.mark.parametrize(
    "outage", [unmount, cut_short, lambda site: (site / "manifest.csv").unlink()]
)
def test_an_absent_source_is_one_finding_and_ends_no_other(site, hook, outage, tmp_path):
    before, whole = standing(site, "id", "since"), shutil.copytree(site, tmp_path / "whole")
    outage(site)
    assert "2 to attend to" in run(site)
    assert standing(site) == [FAULT, ["source_absent", "pump"]]
    assert len(api.Site(site).trend("pump")) == 6
    assert len(registered(site)[0]) == 1

    shutil.copytree(whole, site, ignore=lambda *_: ["state", "reports"], dirs_exist_ok=True)
    judge(site)
    assert standing(site, "id", "since") == before
    assert len(stored(site, "pump", "catalogue")) == 9
    assert events(hook) == [("opened", "pump"), ("closed", "pump")]


def test_dismissing_one_outage_hides_no_other(site):
    unmount(site)
    judge(site)
    api.Site(site).dismiss(standing(site, "id")[1][0])
    judge(site)
    assert standing(site) == [FAULT]
    shutil.rmtree(site / "spare")
    judge(site)
    assert standing(site) == [FAULT, ["source_absent", "pump"]]


def test_a_machines_undated_recordings_are_one_finding(site, hook):
    def undated(name, condition):
        wavfile.write(site / name, RATE_HZ, hum(condition, seed=len(name)))
        if name not in (site / "manifest.csv").read_text():
            with (site / "manifest.csv").open("a") as manifest:
                manifest.write(f"{name},,fan,\n")
        judge(site)

    for name, condition in (("ccc.wav", "normal"), ("a.wav", "inner"), ("bb.wav", "inner")):
        undated(name, condition)
    assert events(hook) == [("opened", "fan")]
    undated("a.wav", "normal")
    assert events(hook) == [("opened", "fan")]
    undated("bb.wav", "normal")
    assert events(hook) == [("opened", "fan"), ("closed", "fan")]


def test_a_file_that_was_set_aside_needs_no_attention_once_it_is_removed(site):
    record(site, "spare", 2, "normal", label="normal", gain=0)  # which no later one makes good
    judge(site)
    assert standing(site) == [FAULT, ["set_aside", "spare/2.wav"]]
    (site / "spare/2.wav").unlink()
    judge(site)
    assert standing(site) == [FAULT]


def test_purging_old_files_is_no_finding_and_undoes_no_baseline(site):
    api.Site(site).accept("pump", "spare", note="New bearing", since="2026-03-03")
    run(site)
    learned = stored(site, "pump", "windows")
    assert {"spare/3.wav", "spare/5.wav"} < set(learned.file)
    record(site, "spare", 7, "normal")
    for name in ("normal.wav", "feed/1.wav", "spare/1.wav", "spare/3.wav", "spare/5.wav"):
        (site / name).unlink()
    edit_manifest(site, lambda rows: rows[rows.file != "spare/3.wav"])
    assert "nothing trained" in run(site)
    assert standing(site) == [FAULT]
    pd.testing.assert_frame_equal(stored(site, "pump", "windows"), learned)


def test_a_label_and_a_new_champion_leave_the_past_as_it_was_said(site, hook):
    before, trend = standing(site, "id", "since"), api.Site(site).trend("pump")
    (site / "feed/3.wav").unlink()  # a recording can be labelled after its file has gone
    edit_manifest(
        site,
        lambda t: t.assign(label=t.label.mask(t.file.isin(["feed/3.wav", "feed/5.wav"]), "outer")),
    )
    assert "version 2 became the champion" in run(site)
    assert "feed/3.wav" in set(stored(site, "pump", "windows").file)
    pd.testing.assert_frame_equal(api.Site(site).trend("pump"), trend)
    assert "feed" in (site / "reports/monitors/pump/index.html").read_text()
    assert (standing(site, "id", "since"), hook.taken) == (before, [])


def test_one_refused_challenger_after_another_is_one_finding(site, hook):
    for day in (7, 9, 11):
        record(site, "spare", day, "normal", label="normal")
        run(site)
        if day == 7:  # holds version 1, and so refuses the later ones
            plantwatch("rollback", "pump", "--site", site)
    waiting = api.Site(site).findings(all=True).query("sentence.str.contains('challenger')")
    assert (len(waiting), waiting.sentence.iloc[0][:9]) == (1, "Version 4")


def test_a_model_that_calls_the_past_healthy_ends_no_finding(site):
    before = standing(site, "id", "since")
    edit_manifest(
        site, lambda t: t.assign(label=t.label.replace({"normal": "outer", "outer": "normal"}))
    )
    run(site)
    api.Site(site).promote("pump", note="trial")
    assert list(api.Site(site).trend("pump", "feed").verdict) == ["outer", "unknown", "unknown"]
    assert before[0] in standing(site, "id", "since")
    assert len(api.Site(site).findings(all=True).query("subject == 'feed'")) == 1
    assert api.Site(site).journal().iloc[-1][["deed", "subject"]].tolist() == [
        "promote",
        "version 2",
    ]


def test_one_notice_each_when_it_worsens_and_when_the_evidence_closes_it(site, hook):
    ((identity, since),) = standing(site, "id", "since")
    assert "acknowledged" in plantwatch("ack", identity[:5], "--site", site).out
    for day, condition, gain in (
        (6, "inner", 1),
        (7, "outer", 8),
        (8, "outer", 8),
        *((day, "normal", 1) for day in (9, 10, 11)),
    ):
        record(site, "feed", day, condition, gain=gain)
        judge(site)
        judge(site)
    assert [(b["id"], b["event"], b["severity"]) for b in hook.taken] == [
        (identity, "worsened", "danger"),
        (identity, "closed", "danger"),
    ]
    (closed,) = plantwatch("findings", "--all", "--json", "--site", site).records
    assert (closed["state"], pd.Timestamp(closed["since"])) == ("closed", since)
    assert plantwatch("findings", "--site", site).out == "Nothing needs attention.\n"
    states = [
        row["state"]
        for row in plantwatch("trend", "pump", "feed", "--json", "--site", site).records
    ]
    assert states == ["learning", *["alert"] * 4, *["danger"] * 3, "ok"]


def test_a_repair_closes_it_and_a_fault_after_it_is_new(site, hook, monkeypatch):
    monkeypatch.setenv("PLANTWATCH_USER", "shift 2")
    assert 'Did you mean "feed"?' in plantwatch("repaired", "pump", "fed", "--site", site).err
    assert plantwatch("repaired", "pump", "feed", "--note", "<4711>", "--site", site).code == 0
    assert "Nothing needs attention" in (site / "reports/index.html").read_text()
    assert "&lt;4711&gt;" in (site / "reports/monitors/pump/index.html").read_text()
    judge(site)
    assert standing(site) == []
    record(site, "feed", 6, "outer")
    judge(site)
    assert standing(site, "since") == [[pd.Timestamp("2026-03-06", tz="UTC")]]
    assert events(hook) == [("closed", "feed"), ("opened", "feed")]
    (entry,) = plantwatch("journal", "--json", "--site", site).records
    assert (entry["who"], entry["deed"], entry["note"]) == ("shift 2", "repaired", "<4711>")
    assert entry["finding"] == hook.taken[0]["id"] != hook.taken[1]["id"]


def test_a_dismissed_finding_stays_closed_and_a_confirmed_one_teaches(site):
    plant, ((identity,),) = api.Site(site), standing(site, "id")
    assert plant.dismiss(identity, note="Loose cable").state.item() == "closed"
    record(site, "feed", 6, "outer")
    judge(site)
    assert standing(site) == []
    with pytest.raises(api.SiteError, match="cannot be a label"):
        plant.confirm(identity, label="Unknown")
    assert plant.confirm(identity, label="Outer").state.item() == "acknowledged"
    run(site)
    assert stored(site, "pump", "windows").query("file == 'feed/5.wav'").label.unique() == ["outer"]
    assert list(plant.journal().deed) == ["dismiss", "confirm"]


def test_a_logger_that_overwrites_its_file_loses_nothing_and_a_correction_replaces(site):
    for day, condition in ((10, "normal"), (12, "inner"), (14, "inner")):
        record(site, "fan", day, condition, name="latest.wav")
        judge(site)
    assert list(api.Site(site).trend("pump", "fan").verdict) == ["normal", "inner", "inner"]
    wavfile.write(site / "fan/latest.wav", RATE_HZ, hum("outer", seed=77))
    judge(site)
    assert list(api.Site(site).trend("pump", "fan").verdict) == ["normal", "inner", "outer"]


def test_a_file_that_is_moved_or_was_still_growing_is_one_recording(site):
    samples, file = hum("normal", 9000, seed=55), site / "spare/9.wav"
    record(site, "spare", 9, "normal")
    for length in (5000, 9000):
        wavfile.write(file, RATE_HZ, samples[:length])
        judge(site)
    file.rename(site / "archived.wav")
    edit_manifest(site, lambda rows: rows.replace("spare/9.wav", "archived.wav"))
    judge(site)
    assert stored(site, "pump", "catalogue")[["file", "length"]][9:].to_numpy().tolist() == [
        ["archived.wav", 9000]
    ]


def test_forget_asks_first_and_what_it_removes_does_not_return(site):
    words = ("forget", "pump", "--machine", "spare", "--until", "2026-03-03", "--site", site)
    refused = plantwatch(*words, answer="n\n")
    assert (refused.code, refused.out.count("spare/")) == (1, 2)
    assert len(stored(site, "pump", "catalogue")) == 9
    assert plantwatch(*words, answer="y\n").code == 0
    (site / "spare/1.wav").touch()
    judge(site)
    assert list(api.Site(site).trend("pump", "spare").file) == ["spare/5.wav"]
    assert len(list(site.glob("state/lake/pump/recordings/*"))) == 7
    assert "Say what to forget" in plantwatch("forget", "pump", "--site", site).err


def test_keep_removes_old_waveforms_but_labels_baselines_evidence_and_verdicts(site):
    api.Site(site).accept("pump", "spare", note="New", since="2026-03-05")
    record(site, "spare", 7, "normal")
    (site / "plantwatch.toml").write_text(f'{SETTINGS}keep = "30 days"\n')
    judge(site)
    judge(site)
    catalogue = stored(site, "pump", "catalogue")
    assert sorted(catalogue.file[~catalogue.kept]) == [
        "feed/3.wav",
        "spare/1.wav",
        "spare/3.wav",
    ]
    assert len(list(site.glob("state/lake/pump/recordings/*"))) == catalogue.kept.sum() == 7
    api.Site(site).promote("pump", 1)
    assert api.Site(site).trend("pump").indicators.str["rms"].count() == 7


@settings(max_examples=6)
@given(
    conditions=st.lists(
        st.sampled_from(["normal", "normal", "outer", "inner"]), min_size=7, max_size=7
    ),
    order=st.permutations(range(7)),
    cuts=st.sets(st.integers(1, 6), max_size=3),
    corrected=st.integers(0, 6),
)
def test_any_arrivals_give_the_same_trend(
    trained, tmp_path_factory, conditions, order, cuts, corrected
):
    cut, whole = (shutil.copytree(trained, tmp_path_factory.mktemp(n) / "site") for n in "ab")
    for count, number in enumerate(order):
        if count in cuts:
            judge(cut)
        record(
            cut,
            "feed",
            6 + number,
            "inner" if number == corrected else conditions[number],
            gain=1 + number,
        )
    judge(cut)
    for number, condition in enumerate(conditions):
        record(whole, "feed", 6 + number, condition, gain=1 + number)
    shutil.copy(whole / f"feed/{6 + corrected}.wav", cut / "feed")
    for site in (cut, whole):
        judge(site)
    one, other = (api.Site(site).trend("pump") for site in (cut, whole))
    assert json.loads(one.to_json(date_format="iso")) == json.loads(
        other.to_json(date_format="iso")
    )
