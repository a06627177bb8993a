"""The whole pipeline, on real Dagster and MLflow."""

import json
import os
import shutil
import subprocess
import sys

import dagster as dg
import numpy as np
import pandas as pd
import pytest

from pipelines.orchestration.instance import open_instance
from pipelines.registry.store import open_store
from pipelines.roles import Dataset
from pipelines.site.file import load_site
from tests.sites import SETTINGS, add, make_site, plantwatch, registered
from tests.toy import hum

PREDICT = """
import sys, mlflow, pandas
from scipy.io import wavfile
rates, samples = zip(*map(wavfile.read, sys.argv[1:]))
frame = pandas.DataFrame({"samples": samples, "rate_hz": rates, "file": sys.argv[1:], "rpm": 900})
print(mlflow.pyfunc.load_model("models:/pump@champion").predict(frame).to_json(orient="records"))
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("sites") / "plant #1? 50%20 på")
    add(site, "monday.wav", hum("outer", seed=1))
    add(site, "tuesday.wav", np.zeros(5000, "f4"))
    result = plantwatch("run", "--site", site)
    assert result.code == 0, result.err
    return site, result


@pytest.fixture
def site(first_run):
    return first_run[0]


@pytest.fixture
def copy(site, tmp_path):
    return shutil.copytree(site, tmp_path / "copy")


def test_the_summary_gives_scores_with_their_split_and_the_findings(first_run):
    out = first_run[1].out
    assert "balanced accuracy 1," in out
    assert "split by time within each recording" in out
    assert "set aside tuesday.wav: dead channel" in out
    assert "monday.wav: outer (confidence" in out


def test_assessments_name_their_file_and_version(site):
    table = pd.read_parquet(site / "state/lake/pump/assessments.parquet")
    expected = [["monday.wav", "outer", 1], ["tuesday.wav", "unusable", 1]]
    assert table[["file", "verdict", "model_version"]].to_numpy().tolist() == expected


def test_dagster_holds_the_run_its_checks_and_its_metadata(site):
    with open_instance(load_site(site)) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(["pump", "evaluation"]))
        checks = instance.get_records_for_run(
            event.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION
        )
    shown = event.asset_materialization.metadata
    assert [row.data["recall"] for row in shown["per_class"].records] == [1, 1, 1]
    assert "image/png" in shown["confusion_matrix_plot"].value
    results = [
        record.event_log_entry.dagster_event.event_specific_data for record in checks.records
    ]
    assert [result.check_name for result in results if not result.passed] == ["not_dead"]
    assert not list(site.glob("state/dagster/storage/**/pump/*"))  # where Dagster would pickle


def test_mlflow_holds_settings_curves_scores_and_the_champion(site):
    (version,), aliases = registered(site)
    assert aliases == {"champion": 1}
    with open_store(site / "state") as store:
        run = store.client.get_run(version.run_id)
        assert len(store.client.get_metric_history(version.run_id, "training/loss")) == 6
    assert run.data.params["window"] == "256"
    assert run.data.metrics["held_out/recall/inner"] == 1
    assert (
        version.tags["data_fingerprint"]
        == Dataset.of(load_site(site).monitor("pump")).training().data_fingerprint
    )
    assert not list(site.glob("state/**/*.pkl"))


def test_a_path_that_a_url_would_misread_holds_all_that_is_written(site):
    assert list(site.parent.iterdir()) == [site]
    assert (site / "state/dagster/history/runs.db").exists()


def test_a_second_run_trains_and_registers_nothing(copy):
    result = plantwatch("run", "--site", copy)
    assert "nothing trained" in result.out
    assert "(0 newly judged)" in result.out
    assert len(registered(copy)[0]) == 1


def test_score_changes_no_state(site, tmp_path):
    def state():
        return {
            p: p.read_bytes()
            for p in site.glob("state/**/*")
            if p.is_file() and p.suffix != ".lock"
        }

    before = state()
    result = plantwatch(
        "score",
        "pump",
        "--manifest",
        site / "manifest.csv",
        "--json",
        "--out",
        tmp_path,
        "--site",
        site,
    )
    verdicts = ["normal", "inner", "outer", "outer", "unusable"]
    assert (result.code, [record["verdict"] for record in result.records]) == (0, verdicts)
    assert list(pd.read_parquet(tmp_path / "verdicts.parquet").verdict) == verdicts
    assert state() == before


def test_score_names_what_it_cannot_read_and_goes_on(site, tmp_path):
    np.savetxt(path := tmp_path / "a.csv", hum("inner"))
    result = plantwatch("score", "pump", path, site / "monday.wav", "--site", site)
    assert result.code == 1
    assert "a.csv: no sampling rate" in result.err
    assert "monday.wav: outer" in result.out
    assert (
        "a.csv: inner" in plantwatch("score", "pump", path, "--rate-hz", 8000, "--site", site).out
    )


def test_a_moved_site_serves_through_mlflow_what_score_says(copy, tmp_path):
    plantwatch("models", "--site", copy)  # now the store points at the copy
    moved = copy.rename(tmp_path / "moved")
    files = [moved / "monday.wav", moved / "tuesday.wav"]
    scored = plantwatch("score", "pump", *files, "--json", "--site", moved).records
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{moved}/state/mlflow.db"}
    done = subprocess.run(
        [sys.executable, "-c", PREDICT, *files], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == scored
    assert registered(moved)[0][0].source.startswith(moved.as_uri())


def test_the_variable_names_another_store(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    assert "no champion" in plantwatch("score", "pump", copy / "monday.wav", "--site", copy).err
    assert "1 registered" in plantwatch("run", "--site", copy).out
    assert registered(copy)[1] == {"champion": 1}


def test_one_monitors_failure_is_explained_and_spares_the_others(copy):
    broken = '[monitors.a-fan]\nkind = "vibration"\nfiles = "fan/*.wav"\n'
    (copy / "plantwatch.toml").write_text(broken + SETTINGS)
    result = plantwatch("run", "--site", copy)
    assert result.code == 1
    assert result.err.strip().endswith(
        "a-fan: Nothing to learn from: the manifest or `files` names no recording."
    )
    assert "Traceback" not in result.err
    assert "monday.wav: outer" in result.out


def test_scoring_before_training_says_what_to_do(tmp_path):
    result = plantwatch("score", "pump", "a.wav", "--site", make_site(tmp_path))
    assert "plantwatch run pump" in result.err
    assert not (tmp_path / "state").exists()
