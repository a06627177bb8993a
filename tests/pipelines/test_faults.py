"""Kills, a full disk, two runs at once and a lost server: the next run finishes the job.

PLANTWATCH_KILLS sets how many kills there are.
"""

import multiprocessing
import os
import random
import shutil
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from pipelines.orchestration.instance import open_instance
from pipelines.site.file import load_site
from tests.sites import plantwatch, registered, run
from tests.stages import deliver, make, state_of

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform == "win32", reason="they fork, and limit file sizes"),
]
KILLS = int(os.environ.get("PLANTWATCH_KILLS", "3"))
KILLS_IN_A_ROW = 3

# Runs fork from a process that has the slow imports done, so that kills land in the work.
processes = multiprocessing.get_context("forkserver" if sys.platform != "win32" else "spawn")
processes.set_forkserver_preload(["tests.warm"])


def start(site, most_bytes=None):
    from tests.warm import run_site

    process = processes.Process(target=run_site, args=(site, most_bytes))
    process.start()
    return process


def finish(*started):
    for process in started:
        process.join()
    return [process.exitcode for process in started]


@dataclass
class Stage:
    """A site before a run, and after an undisturbed one."""

    before: Path
    state: dict
    seconds: float


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """The first run, and a retraining."""
    folder, found = tmp_path_factory.mktemp("faults"), []
    site = make(folder / "site")
    finish(start(folder))  # no site: this only starts the fork server
    for number in range(2):
        deliver(site, number)
        before, started = shutil.copytree(site, folder / str(number)), time.monotonic()
        assert finish(start(site)) == [0]
        seconds = time.monotonic() - started
        found.append(Stage(before, state_of(site), seconds))
    return found


@pytest.mark.parametrize("seed", range(-(-KILLS // KILLS_IN_A_ROW)))
def test_runs_killed_at_random_end_as_an_undisturbed_one(stages, tmp_path, seed):
    rng, retraining = random.Random(seed), seed % 2 == 0
    stage = stages[retraining]
    site = shutil.copytree(stage.before, tmp_path / "site")
    for kill in range(KILLS_IN_A_ROW):
        process = start(site)
        process.join(rng.uniform(0.02, 0.9 / (kill + 1)) * stage.seconds)  # less is left each time
        process.kill()
        print(f"exit code {finish(process)}")
        for path in site.glob("state/lake/**/[!.]*.parquet"):
            pd.read_parquet(path)
        if retraining:
            assert plantwatch("score", "pump", site / "new_0.wav", "--site", site).code == 0
    assert finish(start(site)) == [0]
    assert state_of(site) == stage.state
    with open_instance(load_site(site)) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))


def test_two_runs_at_once_register_one_version(stages, tmp_path):
    site = shutil.copytree(stages[1].before, tmp_path / "site")
    assert finish(start(site), start(site)) == [0, 0]
    assert state_of(site) == stages[1].state


def test_a_full_disk_is_explained_and_loses_nothing(stages, tmp_path):
    site = shutil.copytree(stages[1].before, tmp_path / "site")
    for most_bytes in (20_000, 1_000_000):  # Dagster's own records fail; then a model does
        assert finish(start(site, most_bytes)) == [1]
        assert "Traceback" not in (site.parent / "stderr.txt").read_text()
    assert finish(start(site)) == [0]
    assert state_of(site) == stages[1].state


def test_an_unreachable_mlflow_server_is_explained(stages, tmp_path, monkeypatch):
    site = shutil.copytree(stages[1].before, tmp_path / "site")
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://user:s3cret@127.0.0.1:{deaf.getsockname()[1]}"
        for name, value in (("TRACKING_URI", address), ("HTTP_REQUEST_MAX_RETRIES", "0")):
            patch.setenv(f"MLFLOW_{name}", value)
        result = plantwatch("run", "--site", site)
    assert result.code == 1
    page = (site / "reports/index.html").read_text(encoding="utf-8")
    assert all("MLflow failed" in text and "s3cret" not in text for text in (result.err, page))
    run(site)
    assert "MLflow failed" not in (site / "reports/index.html").read_text(encoding="utf-8")
    assert registered(site)[1] == stages[1].state["pump"][0]
