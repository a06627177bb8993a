"""Every write of a run that ingests, retrains, promotes and reports is cut short in turn."""

import errno
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from tests.sites import plantwatch, run
from tests.stages import deliver, make, state_of

pytestmark = pytest.mark.long
MLFLOW_WRITES = ("create_", "log_", "set_", "delete_")


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    site = make(tmp_path_factory.mktemp("writes"))
    deliver(site, 0)
    run(site)
    deliver(site, 1)
    return site


@pytest.fixture
def intercept(monkeypatch):
    """Calls a function with the name of each write to a site's files or to MLflow, before it."""

    def intercept(site, called):
        def wrap(owner, name, describe):
            function = getattr(owner, name)

            def wrapped(*arguments, **options):
                if what := describe(*arguments):
                    called(f"{name} {what}")
                return function(*arguments, **options)

            monkeypatch.setattr(owner, name, wrapped)

        def ours(path):
            inside = any(map(path.is_relative_to, (site / "state/lake", site / "reports")))
            return inside and str(path.relative_to(site))

        wrap(Path, "replace", lambda _, target: ours(target))
        wrap(Path, "unlink", lambda path: path.exists() and path.name[0] != "." and ours(path))
        wrap(LocalArtifactRepository, "log_artifacts", lambda *_: "in MLflow")
        for name in dir(MlflowClient):
            if name.startswith(MLFLOW_WRITES):
                wrap(MlflowClient, name, lambda *_: "in MLflow")

    return intercept


@pytest.mark.parametrize("monitor", ["pump", "plant"])
def test_a_kill_before_any_write_is_made_good(before, tmp_path, intercept, monkeypatch, monitor):
    """What a kill would leave is copied at each write, and then run to its end."""
    site, killed = shutil.copytree(before, tmp_path / "site"), []

    def copy(write):
        killed.append((write, shutil.copytree(site, tmp_path / str(len(killed)))))

    intercept(site, copy)
    run(site, monitor)
    monkeypatch.undo()
    expected = state_of(site)
    assert len(killed) > 25
    for write, left in killed:
        for partial in left.glob("**/.*.partial"):  # its writer is this process, which lives
            partial.rename(partial.with_name(partial.name.replace(str(os.getpid()), "999999999")))
        run(left, monitor)
        assert state_of(left) == expected, write
        shutil.rmtree(left)


@pytest.mark.parametrize("monitor", ["pump", "plant"])
def test_a_full_disk_at_any_write_is_explained_and_made_good(before, tmp_path, intercept, monitor):
    """Each run fails at the first write that has not failed before, and can write no more."""
    site, calm = (shutil.copytree(before, tmp_path / name) for name in ("site", "calm"))
    run(calm, monitor)
    failed, seen, full = set(), Counter(), []

    def fail(write):
        seen[write] += 1
        if not write.endswith("MLflow") and (full or (write, seen[write]) not in failed):
            failed.update([] if full else [(write, seen[write])])
            full.append(write)
            raise OSError(errno.ENOSPC, "No space left on device")

    intercept(site, fail)
    while (result := plantwatch("run", monitor, "--site", site)).code:
        assert (result.err.count("No space left"), "Traceback" in result.err) == (1, False), (
            result.err
        )
        assert len(failed) < 99
        seen.clear()
        full.clear()
    assert len(failed) > 8
    assert state_of(site) == state_of(calm)
