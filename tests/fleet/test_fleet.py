"""A site on a fleet of two workers gives what it gives on one machine."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest
from mlflow import MlflowClient

import plantwatch as api
from data_contracts import storage, tables
from data_contracts.lake.history import History
from data_contracts.lake.stored import Partitioned
from ml_core.sensors.evaluation.injection import inject
from pipelines.orchestration import liveness
from pipelines.orchestration.instance import open_instance
from pipelines.site.file import load_site
from tests.fleet.services import BUCKET, kill, services, started
from tests.sites import COMMAND, add, eventually, make_site, plantwatch, registered, run
from tests.toy import PITCHES_HZ, hum, plant
from tests.upgrade.released import unpacked

pytestmark = pytest.mark.fleet
SITE = f"s3://{BUCKET}/mill"
PUMPS, PLANTS = [f"pump_{n}" for n in range(3)], [f"plant_{n}" for n in range(3)]
OF_THE_RUN = ["recording", "arrived_at", "assessed_at", "chain", "since", "last_fault"]
SLOW = """
[monitors.slow]
kind = "vibration"
manifest = "pump_0/manifest.csv"
model = "srmanet"
window = 256
width = 8
epochs = 40
"""


def write_site(site):
    tables = []
    for number, (pump, name, label) in enumerate(zip(PUMPS, PLANTS, PITCHES_HZ, strict=True)):
        make_site(site / pump)
        add(site / pump, "new.wav", hum(label, seed=1))
        readings = plant(1800, number).filter(regex="flow|heat")
        inject(readings, f"heat_{number + 1}", "bias", 1600, 3, None).to_csv(site / f"{name}.csv")
        tables += [
            f'[monitors.{pump}]\nkind = "vibration"\nmanifest = "{pump}/manifest.csv"\n',
            f'[monitors.{name}]\nkind = "sensors"\nfiles = "{name}*.csv"\n',
            "train_until = 2026-01-10\nepochs = 4\n",
        ]
    settings = "".join(tables).replace("kind", 'settle = "1h"\nretrain = "never"\nkind')
    settings = settings.replace('pump_1]\nsettle = "1h"', 'pump_1]\nsettle = "2s"')
    (site / "plantwatch.toml").write_text(settings)


def results(root):
    """The verdicts and the alarms."""
    files = dict.fromkeys(PUMPS, tables.VERDICTS) | dict.fromkeys(PLANTS, tables.ALARMS)
    return {
        name: Partitioned(root / "state/lake" / name, table)
        .read()
        .drop(columns=OF_THE_RUN, errors="ignore")
        for name, table in files.items()
    }


@dataclass
class Fleet:
    folder: Path
    root: Path
    workers: list
    alone: dict
    printed: str

    def runs(self, **wanted):
        with open_instance(load_site(SITE)) as instance:
            return instance.get_runs(dg.RunsFilter(**wanted))


@pytest.fixture(scope="module")
def fleet():
    with ExitStack() as stack:
        # Not under pytest's folder, which PostgreSQL's user could not enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (site := folder / "site").mkdir()
        write_site(site)
        sources = [path for path in site.glob("**/*") if path.is_file()]
        run(site)

        patch = stack.enter_context(pytest.MonkeyPatch.context())
        variables = stack.enter_context(services(folder))
        for name, value in (variables | {"HOME": str(folder / "home")}).items():
            patch.setenv(name, value)
        root = storage.located(SITE)
        for path in sources:
            (root / path.relative_to(site).as_posix()).write_bytes(path.read_bytes())
        workers = [
            stack.enter_context(
                started(
                    folder / f"worker_{n}.log",
                    [*COMMAND, "worker", "--site", SITE],
                    env=os.environ | {"HOME": str(folder / f"home_{n}"), "OMP_NUM_THREADS": "1"},
                )
            )
            for n in range(2)
        ]
        yield Fleet(folder, root, workers, results(site), run(SITE))


def worker_of(run):
    return int(run.tags["worker"].partition("@")[0])


def test_verdicts_and_alarms_equal_one_machines_and_both_workers_worked(fleet):
    for name, table in results(fleet.root).items():
        assert len(table) == 1
        pd.testing.assert_frame_equal(table, fleet.alone[name], rtol=1e-3)
    assert set(map(worker_of, fleet.runs())) == {worker.pid for worker in fleet.workers}
    assert "heat_3" in (fleet.root / "reports/index.html").read_text()
    for name, kind in (("index.html", "text/html"), ("plotly.min.js", "text/javascript")):
        assert fleet.root.fs.info(f"{BUCKET}/mill/reports/{name}")["ContentType"] == kind
    assert list(fleet.root.parent.glob("artifacts/**/weights.safetensors"))


def test_a_new_file_is_judged_and_nothing_is_trained_again(fleet):
    local = fleet.folder / "site/pump_0"
    add(local, "later.wav", hum("outer", seed=2))
    for name in ("later.wav", "manifest.csv"):
        (fleet.root / "pump_0" / name).write_bytes((local / name).read_bytes())
    printed = run(SITE, "pump_0")
    assert all(part in printed for part in ("1 newly read", "nothing trained", "later.wav: outer"))
    scored = plantwatch("score", "pump_0", local / "later.wav", "--json", "--site", SITE)
    assert scored.records[0]["verdict"] == "outer"


def test_the_lake_in_the_bucket_remembers_and_takes_deeds(fleet):
    site, lost = api.Site(SITE), fleet.root / "plant_0.csv"
    (finding,) = site.findings("plant_0").query("subject == 'heat_1'").id
    site.ack(finding, note="seen")
    content = lost.read_bytes()
    lost.unlink()
    site.run("plant_0", train=False)
    standing = site.findings("plant_0").set_index("category")
    assert standing.loc["sensor_fault", ["id", "state"]].tolist() == [finding, "acknowledged"]
    assert "source_absent" in standing.index
    lost.write_bytes(content)
    site.forget("plant_0", start="2026-01-12")
    assert site.alarms("plant_0").empty
    assert site.journal("plant_0").deed.tolist() == ["ack", "forget"]


def test_a_released_lake_migrates_in_the_bucket_as_in_a_folder(fleet):
    local, remote = unpacked(fleet.folder), storage.located(f"s3://{BUCKET}/released")
    for path in (local / "plantwatch.toml", *local.glob("state/lake/**/*.parquet")):
        (remote / path.relative_to(local).as_posix()).write_bytes(path.read_bytes())
    here, there = api.Site(local), api.Site(str(remote))
    assert there.findings(all=True).id.tolist() == here.findings(all=True).id.tolist()
    pd.testing.assert_frame_equal(there.trend("pumps"), here.trend("pumps"))
    pd.testing.assert_frame_equal(there.alarms("plant"), here.alarms("plant"))
    histories = (History(root / "state/lake/plant").between() for root in (local, remote))
    pd.testing.assert_frame_equal(*histories)
    assert not list(remote.glob("state/lake/*/format-1/*"))


def test_the_daemon_has_a_worker_judge_what_is_dropped_into_the_bucket(fleet):
    local = fleet.folder / "site/pump_1"
    add(local, "dropped.wav", hum("outer", seed=2))
    with started(fleet.folder / "ui.log", [*COMMAND, "ui", "--site", SITE]) as ui:
        for name in ("dropped.wav", "manifest.csv"):
            (fleet.root / "pump_1" / name).write_bytes((local / name).read_bytes())
        eventually(lambda: "dropped.wav" in (fleet.root / "reports/index.html").read_text(), 400)
        ui.terminate()
        assert ui.wait(60) == 0
    assert fleet.runs(job_name="assess_pump_1")[-1].tags["dagster-celery/queue"] == "judging"


def test_a_studys_trials_spread_over_the_workers(fleet):
    options = ("--quick", "--epochs", 1, "--width", 4, "--site", SITE)
    result = plantwatch("study", "plant_0", *options)
    assert result.code == 0, result.err
    assert (fleet.root / "reports/studies/plant_0.html").exists()
    experiment = MlflowClient().get_experiment_by_name("plant_0.study")
    trials = MlflowClient().search_runs([experiment.experiment_id])
    assert len({trial.info.run_name for trial in trials}) == len(trials)
    assert len({trial.data.tags["worker"] for trial in trials}) == 2


def test_a_run_whose_worker_is_killed_in_training_is_finished_by_the_other(fleet):
    settings = fleet.root / "plantwatch.toml"
    settings.write_text(settings.read_text() + SLOW)

    def training():
        experiment = MlflowClient().get_experiment_by_name("slow")
        found = MlflowClient().search_runs([experiment.experiment_id]) if experiment else []
        return any("training/loss" in each.data.metrics for each in found)

    with subprocess.Popen([*COMMAND, "run", "slow", "--site", SITE]) as command:
        try:
            eventually(training)
            (first,) = fleet.runs(job_name="run_slow")
            kill(next(worker for worker in fleet.workers if worker.pid == worker_of(first)))
            assert command.wait(300) == 0
        finally:
            command.kill()
    second, first = fleet.runs(job_name="run_slow")
    assert (liveness.was_killed(first), second.is_success) == (True, True)
    versions, aliases = registered(fleet.root, "slow")
    assert (len(versions), aliases) == (1, {"champion": 1})


def test_the_password_is_in_no_log_record_or_report(fleet):
    password, database = os.environ["AWS_SECRET_ACCESS_KEY"], os.environ["PLANTWATCH_DATABASE_URL"]
    dumps = [
        subprocess.run(["pg_dump", address], check=True, capture_output=True).stdout
        for address in (database, database.removesuffix("dagster") + "mlflow")
    ]
    files = [*fleet.folder.glob("*.log"), *fleet.folder.glob("home*/**/*")]
    files += fleet.root.parent.glob("**/*")
    contents = [fleet.printed.encode(), *dumps, *(p.read_bytes() for p in files if p.is_file())]
    assert len(contents) > 100
    assert not [content[:80] for content in contents if password.encode() in content]
