"""Which version answers: the gate, promotion, rollback, and a machine's new baseline."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.sites import DEFAULTS, add, make_site, plantwatch, registered, run
from tests.toy import PITCHES_HZ, RATE_HZ, hum


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("gate"), settings=DEFAULTS)
    for label in PITCHES_HZ:
        add(site, f"{label}_2.wav", hum(label, seed=2), label)
    add(site, "new.wav", hum("outer", seed=9))
    run(site)
    return site


@pytest.fixture
def site(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "site")


def relabel(site, **names):
    manifest = pd.read_csv(site / "manifest.csv")
    manifest.assign(label=manifest.label.replace(names)).to_csv(site / "manifest.csv", index=False)


def assessed(site):
    return pd.read_parquet(site / "state/lake/pump/assessments.parquet").iloc[-1]


def test_shuffled_labels_are_refused_with_the_reason_in_mlflow_and_the_report(site):
    relabel(site, normal="inner", inner="outer", outer="normal")
    assert "plantwatch promote pump" in run(site)
    (_, challenger), aliases = registered(site)
    assert aliases == {"champion": 1, "challenger": 2}
    reason = "6 of 6 recordings have swapped labels"
    assert reason in challenger.tags["decision"]
    assert reason in (site / "reports/index.html").read_text(encoding="utf-8")
    assert (assessed(site).verdict, assessed(site).model_version) == ("outer", 1)

    assert plantwatch("promote", "pump", "--site", site).code == 0
    assert (assessed(site).verdict, assessed(site).model_version) == ("normal", 2)


def test_a_challenger_that_is_worse_in_one_class_is_refused(site):
    for seed in range(4):  # more of what is truly outer than there was, under a new label
        add(site, f"wrong_{seed}.wav", hum("outer", seed=20 + seed), "cage")
    run(site)
    (_, challenger), aliases = registered(site)
    assert aliases == {"champion": 1, "challenger": 2}
    assert "worse on" in challenger.tags["decision"]
    assert "verdicts right for outer" in challenger.tags["decision"]


def test_two_swapped_labels_that_are_put_right_pass(site):
    manifest = (right := pd.read_csv(site / "manifest.csv")).set_index("file")
    manifest.loc[["inner.wav", "outer.wav"], "label"] = ["outer", "inner"]
    manifest.to_csv(site / "manifest.csv")
    run(site)
    plantwatch("promote", "pump", 2, "--site", site)
    right.to_csv(site / "manifest.csv", index=False)
    assert "version 1 became the champion" in run(site)


def test_a_renamed_label_passes_and_a_rollback_holds_until_a_person_lifts_it(site):
    relabel(site, outer="outer race")
    assert "version 2 became the champion" in run(site)
    assert (assessed(site).verdict, assessed(site).model_version) == ("outer", 1)
    add(site, "newer.wav", hum("outer", seed=10))
    run(site)
    assert assessed(site).verdict == "outer race"

    assert plantwatch("rollback", "pump", "--site", site).code == 0
    assert assessed(site).verdict == "outer"
    add(site, "more.wav", hum("inner", seed=4), "inner")
    assert "promotion is by hand since a rollback" in run(site)
    assert registered(site)[1] == {"champion": 1, "challenger": 3}
    assert "none came before it" in plantwatch("rollback", "pump", "--site", site).err

    listed = plantwatch("models", "--site", site).out
    assert all(
        part in listed for part in ("pump 1 @champion", "rolled back by hand", "7 recordings")
    )
    plantwatch("promote", "pump", "--site", site)
    add(site, "yet_more.wav", hum("inner", seed=5), "inner")
    run(site)
    assert registered(site)[1] == {"champion": 4}


def test_a_lost_class_is_refused_and_a_failed_training_leaves_the_champion_judging(site):
    assert plantwatch("forget", "pump", "inner*.wav", "--yes", "--site", site).code == 0
    assert "it does not know inner" in run(site)

    relabel(site, normal="unknown")
    add(site, "newer.wav", hum("inner", seed=7))
    result = plantwatch("run", "--site", site)
    assert (result.code, assessed(site).verdict) == (1, "inner")
    assert "cannot be a label" in (site / "reports/index.html").read_text(encoding="utf-8")
    relabel(site, unknown="normal")
    add(site, "again.wav", hum("normal", seed=7), "normal")
    run(site)
    assert "cannot be a label" not in (site / "reports/index.html").read_text(encoding="utf-8")


def test_a_repaired_machines_new_sound_can_be_accepted(site):
    def repaired(seed):
        noise = np.random.default_rng(seed).normal(size=12_000)
        return (
            np.convolve(noise, [1, 0, -1], "same") + np.sin(np.arange(12_000) * 5000 / RATE_HZ)
        ).astype("f4")

    add(site, "repaired.wav", repaired(0))
    assert "repaired.wav: unknown" in run(site)
    since = pd.Timestamp((site / "repaired.wav").stat().st_mtime - 0.1, unit="s").isoformat()
    words = ("accept", "pump", "--since", since, "--note", "new <bearing>")
    accepted = plantwatch(*words, "--site", site)
    assert "is now repaired.wav." in accepted.out, accepted.err
    add(site, "next_week.wav", repaired(1))
    run(site)
    assert (assessed(site).verdict, assessed(site).model_version) == ("normal", 2)
    page = site / "reports/monitors/pump/index.html"
    assert "new &lt;bearing&gt;" in page.read_text(encoding="utf-8")
