"""Tells a run that is under way from one whose process was killed.

Dagster would show such a run as started for ever, and it would keep its place in the training pool.
A run holds a file lock, which the system releases however the process ends.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

INTERRUPTED = "plantwatch/interrupted"
START_S = 600  # within which a run that lives has taken its lock
UNDER_WAY = [dg.DagsterRunStatus[s] for s in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


def _mark(root: Path, run_id: str) -> Path:
    return root / "state" / "locks" / "runs" / f"{run_id}.started"


@contextmanager
def alive(root: Path, run_id: str) -> Iterator[None]:
    mark = _mark(root, run_id)
    with FileLock(mark.with_suffix(".lock")):
        mark.touch()
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)
    _forget(mark)


def close_dead_runs(instance: dg.DagsterInstance, root: Path) -> None:
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNDER_WAY)):
        run, mark = record.dagster_run, _mark(root, record.dagster_run.run_id)
        overdue = time.time() - record.update_timestamp.timestamp() > START_S
        if not (overdue or mark.exists()):
            continue
        with suppress(Timeout):
            with FileLock(mark.with_suffix(".lock"), timeout=0):
                if overdue or mark.exists():  # or it has just ended well
                    instance.add_run_tags(run.run_id, {INTERRUPTED: "true"})
                    instance.report_run_failed(run, "Its process ended before it did.")
            _forget(mark)


def _forget(mark: Path) -> None:
    with suppress(OSError):  # on Windows, another process may have it open
        mark.unlink(missing_ok=True)
        mark.with_suffix(".lock").unlink(missing_ok=True)
