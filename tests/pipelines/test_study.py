"""Studies through the command line, with few and tiny networks, on sites that have never run."""

import dagster as dg
import pytest
from scipy.io import wavfile

from pipelines.orchestration.instance import open_instance
from pipelines.registry.store import open_store
from pipelines.site.file import load_site
from pipelines.steps import trials
from pipelines.study.base import Size
from pipelines.vibration import study as vibration
from tests.sites import add, ingest, make_site, plantwatch, split
from tests.toy import PITCHES_HZ, RATE_HZ, hum, plant

TINY = "--quick", "--width", 4, "--epochs", 1


def runs_of(site, monitor):
    with open_store(site / "state") as store:
        assert not store.client.search_registered_models()
        assert store.client.get_experiment_by_name(monitor) is None
        experiment = store.client.get_experiment_by_name(f"{monitor}.study")
        return store.client.search_runs([experiment.experiment_id])


@pytest.fixture
def two_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(vibration, "MODELS", ("srmanet", "spectral"))
    monkeypatch.setattr(vibration, "QUICK_FOLDS", 1)
    monkeypatch.setitem(vibration.QUICK, "epoch_windows", 16)
    rows = ["file,label,load"]
    for load in (1, 2):
        for label in PITCHES_HZ:
            wavfile.write(tmp_path / f"{label}{load}.wav", RATE_HZ, hum(label, 3000, load))
            rows.append(f"{label}{load}.wav,<{label}>,{load}")
    (make_site(tmp_path, ()) / "manifest.csv").write_text("\n".join(rows))
    return tmp_path


def test_a_vibration_study_resumes_and_reports(two_loads, monkeypatch):
    whole = vibration.VibrationStudy.run

    def failing(study, trial, on_epoch):
        if trial.name == "folds_srmanet_2":
            assert list(two_loads.glob("state/locks/run-*.lock"))
            raise OSError("the disk is full")
        return whole(study, trial, on_epoch)

    with monkeypatch.context() as broken:
        broken.setattr(vibration.VibrationStudy, "run", failing)
        first = plantwatch("study", "pump", "--site", two_loads, *TINY)
    assert first.code == 1
    assert first.err.endswith("Error: pump: the disk is full\n")
    assert first.err.index("The other 20 should take about") < first.err.index("folds_srmanet_1")

    second = plantwatch("study", "pump", "--site", two_loads, *TINY)
    assert second.code == 0
    assert "19 of them done already" in second.err
    runs = runs_of(two_loads, "pump")
    finished = [run for run in runs if run.info.status == "FINISHED"]
    assert (len(runs), len({run.info.run_name for run in finished})) == (22, 21)
    scores = {run.info.run_name: run.data.metrics for run in finished}
    assert scores["condition_1_spectral_256"]["held_out/transfer_accuracy"] == 1
    assert "training/loss" in scores["leak_srmanet_1"]

    page = (two_loads / "reports" / "studies" / "pump.html").read_text(encoding="utf-8")
    for text in ("Five folds", "without se res", "leaking split", "load 1 → load 2"):
        assert text in page
        assert text in second.out
    assert "&lt;inner&gt;" in page
    assert "it needs two speeds" in page
    assert "windows of 4096 at load 1" in page

    with open_instance(load_site(two_loads)) as instance:
        latest, earlier = instance.get_runs(dg.RunsFilter(job_name="study_pump"))
        assert len(instance.get_run_step_stats(earlier.run_id)) >= 21
        assert len(instance.get_run_step_stats(latest.run_id)) == 3
    assert not [path for path in two_loads.glob("state/dagster/storage/**/*") if path.is_file()]


def test_other_data_or_another_size_is_another_trial(tmp_path):
    def fingerprints(size):
        monitor = load_site(tmp_path).monitor("pump")
        ingest(monitor)
        split(monitor)
        study = trials.study_of(monitor, size)
        return {study.fingerprint(trial) for trial in study.trials}

    make_site(tmp_path)
    quick = fingerprints(Size(quick=True))
    assert quick == fingerprints(Size(quick=True))
    assert len(quick) == 8 * 5 + 4 * 3 + 3
    assert not quick & fingerprints(Size())
    add(tmp_path, "more.wav", hum("inner", seed=1), "inner")
    assert not quick & fingerprints(Size(quick=True))


def sensor_site(folder, rows):
    plant(rows).to_csv(folder / "history.csv")
    (folder / "plantwatch.toml").write_text(
        '[monitors.plant]\nkind = "sensors"\nfiles = "*.csv"\nwindow = 4\nsimulated = true\n'
    )
    return folder


def test_a_sensor_study_compares_the_models(tmp_path, monkeypatch):
    monkeypatch.setattr("pipelines.sensors.study.FAULTS", {True: 2})
    monkeypatch.setattr("ml_core.sensors.estimators.peer.EPOCHS", (1, 1))
    monkeypatch.setattr("ml_core.research.sensors.experiments.REHEARSED_ROWS", (300, 300))
    result = plantwatch("study", "plant", "--site", sensor_site(tmp_path, 600), *TINY)
    assert result.code == 0, result.err
    assert result.out.startswith("plant (simulated data)")
    for text in ("test, within", "Injected faults", "with the copies", "aakr", "informer"):
        assert text in result.out
    runs = {run.info.run_name: run for run in runs_of(tmp_path, "plant")}
    assert len(runs) == 7
    assert {run.data.tags["data"] for run in runs.values()} == {"simulated"}
    assert 0 < runs["periods_last_value"].data.metrics["held_out/median_mse_after"] < 0.1
    with open_store(tmp_path / "state") as store:
        files = store.client.list_artifacts(runs["report"].info.run_id, "report")
    assert sum(file.path.endswith(".png") for file in files) == 6


def test_too_little_data_is_a_reason_not_an_error(tmp_path):
    result = plantwatch("study", "plant", "--site", sensor_site(tmp_path, 220))
    assert result.code == 0
    assert "it needs 200 rows to train on" in result.out
