"""What a release stored opens whole, and answers as it did."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from scipy.io import wavfile

import ml_core
import plantwatch as api
from data_contracts import storage
from pipelines import upgrade
from pipelines.site.file import load_site
from tests.sites import COMMAND, ingest, plantwatch, registered, run, stored
from tests.toy import RATE_HZ, hum, plant
from tests.upgrade.released import unpacked

TABLES = {
    "pumps": ["catalogue", "assessments", "findings", "baselines", "windows"],
    "plant": ["exports", "history", "assessments", "alarms", "findings"],
}


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("frozen"))


@pytest.fixture(scope="module")
def answers(frozen):
    return json.loads((frozen / "answers.json").read_text())


@pytest.fixture
def site(frozen, tmp_path, hook):
    return shutil.copytree(frozen, tmp_path / "site")


def assert_whole(site, frozen, answers):
    for monitor, names in TABLES.items():
        for name in names:
            old, new = (stored(each, monitor, name) for each in (frozen, site))
            assert (len(new), set(old) - set(new)) == (len(old), set()), name
    for monitor, name in (("plant", "history"), ("plant", "alarms"), ("pumps", "assessments")):
        old = stored(frozen, monitor, name).drop(columns="key", errors="ignore")
        pd.testing.assert_frame_equal(stored(site, monitor, name)[list(old)], old)
    findings = api.Site(site).findings(all=True).set_index("id")
    assert set(findings.index) == {body["id"] for body in answers["posted"]}
    for body in (body for body in answers["posted"] if body["start"]):
        assert findings.since[body["id"]] == pd.Timestamp(body["start"])


def test_it_migrates_by_itself_with_its_sources_gone_and_repeats_no_notice(
    site, frozen, answers, hook
):
    for path in (*site.glob("exports/a.csv"), site / "feed_1.wav", site / "outer.wav"):
        path.unlink()
    assert len(plantwatch("findings", "--json", "--site", site).records) == 4
    assert_whole(site, frozen, answers)
    api.Site(site).run(train=False)
    assert_whole(site, frozen, answers)
    old, new = (
        stored(each, "plant", "assessments").astype({"file": str}) for each in (frozen, site)
    )
    pd.testing.assert_frame_equal(new[list(old)], old)
    assert hook.taken == []
    assert plantwatch("models", "--site", site).out == answers["models"]


def test_no_recording_is_read_again(site):
    upgrade.ensure(monitor := load_site(site).monitor("pumps"))
    assert ingest(monitor).facts["newly_read"] == 0


def test_old_champions_judge_until_successors_are_trained_from_the_lake(site, answers, hook):
    later = plant(2000).filter(regex="flow|heat")[-300:].shift(freq="3000min").round(2)
    later.assign(heat_2=later.heat_2 + 3).to_csv(site / "exports/c.csv")
    wavfile.write(site / "feed_4.wav", RATE_HZ, hum("outer", seed=4) / 4)
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write("feed_4.wav,,feed,2026-03-08\n")
    (site / "spare.wav").unlink()
    api.Site(site).run(train=False)
    assert api.Site(site).trend("pumps", "feed").iloc[-1][
        ["verdict", "model_version"]
    ].tolist() == ["outer", 2]
    assert stored(site, "plant", "assessments").time.max() == later.index[-1]

    out = run(site)
    assert "version 3 became the champion" in out
    assert len(registered(site, "plant")[0]) == 2
    assert "spare.wav" in set(stored(site, "pumps", "windows").file)  # the accepted baseline
    faults = api.Site(site).findings().query("subject in ['feed', 'heat_2']")
    assert set(faults.id) == {
        b["id"] for b in answers["posted"] if b["subject"] in ("feed", "heat_2")
    }
    assert not [body for body in hook.taken if body["subject"] in ("feed", "heat_2", "loose.wav")]


def test_a_kill_at_any_write_of_the_migration_loses_nothing(frozen, answers, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(function):
        def wrapped(*arguments):
            if not (left.pop() if left else 1):
                raise Killed
            return function(*arguments)

        return wrapped

    for name in ("move", "remove_folder"):
        monkeypatch.setattr(storage, name, dying(getattr(storage, name)))
    monkeypatch.setattr(os, "fsync", dying(os.fsync))
    for survived in range(100):
        site = shutil.copytree(frozen, tmp_path / str(survived), ignore=lambda *_: ["artifacts"])
        left = [0, *[1] * survived]
        try:
            for monitor in load_site(site).monitors.values():
                upgrade.ensure(monitor)
        except Killed:
            api.Site(site).findings()
            assert_whole(site, frozen, answers)
            assert not list(site.glob("state/lake/*/format-1"))
        else:
            break
    assert 20 < survived < 99


def test_old_versions_load_through_mlflow_beside_todays_code(site, answers, monkeypatch):
    plantwatch("models", "--site", site)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{site}/state/mlflow.db")
    monkeypatch.syspath_prepend("")  # undoes what loading adds to the path
    samples = wavfile.read(site / "feed_3.wav")[1] / 2**15
    request = pd.DataFrame({"samples": [samples], "rate_hz": RATE_HZ, "machine": "feed"})
    answer = mlflow.pyfunc.load_model("models:/pumps/2").predict(request).iloc[0]
    expected = answers["pumps"][0]
    assert (answer.evidence, answer.health_index) == (
        expected["evidence"],
        expected["health_index"],
    )
    served = mlflow.pyfunc.load_model("models:/plant/1").predict(
        pd.read_csv(site / "exports/b.csv")
    )
    assert set(served.tag[served.status == "faulty"]) == {"heat_2"}


@pytest.mark.long
def test_a_changed_constant_changes_no_stored_answer_and_calls_for_a_training(
    site, answers, tmp_path
):
    def changed(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "code")}
        done = subprocess.run(
            [*COMMAND, *words, "--site", site],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def scores(command):
        files = {"pumps": "feed_3.wav", "plant": "exports/b.csv"}
        return [
            json.loads(command("score", m, site / f, "--json")) | {"file": 0}
            for m, f in files.items()
        ]

    code = shutil.copytree(Path(ml_core.__file__).parent, tmp_path / "code/ml_core")
    for file, old, new in (
        ("vibration/spectral/signature.py", '"floor": 0.12', '"floor": 0.2'),
        ("vibration/dsp/spectra.py", "np.log(second)", "np.log(2 * second)"),
        ("sensors/estimators/peer.py", "np.arcsinh(8 * movement)", "np.arcsinh(80 * movement)"),
    ):
        text = (code / file).read_text()
        assert old in text
        (code / file).write_text(text.replace(old, new))
    found = scores(changed)
    for alarm in found[1]["alarms"]:  # the keys that were added since the release
        del alarm["cause"], alarm["evidence"], alarm["parts"], alarm["unit"]
    assert found == [answers[name][0] | {"file": 0} for name in ("pumps", "plant")]
    changed("run", "--no-train")

    run(site)
    plantwatch("promote", "plant", 2, "--site", site)
    todays = scores(lambda *words: plantwatch(*words, "--site", site).out)
    assert scores(changed) == todays
    assert "nothing trained" not in changed("run")
