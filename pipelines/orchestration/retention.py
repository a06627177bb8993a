"""Removes Dagster's old runs. Each leaves a database of its events, and a year is many runs."""

import datetime as dt
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import dagster as dg

KEPT_DAYS = 90
KEPT_RUNS = 200  # of each job
MOST_AT_ONCE = 100


def prune(instance: dg.DagsterInstance, jobs: Iterable[str]) -> None:
    """A job's latest run stays however old it is, as it says what its assets are."""
    oldest = dt.datetime.now(dt.UTC) - dt.timedelta(days=KEPT_DAYS)
    for job in jobs:
        runs = dg.RunsFilter(job_name=job)
        surplus = max(0, (count := instance.get_runs_count(runs)) - KEPT_RUNS)
        expired = instance.get_runs_count(dg.RunsFilter(job_name=job, updated_before=oldest))
        if due := min(max(surplus, expired), count - 1, MOST_AT_ONCE) if count else 0:
            for record in instance.get_run_records(runs, due, ascending=True):
                if record.dagster_run.is_finished:
                    instance.delete_run(record.dagster_run.run_id)
    _remove_files(instance)


def _remove_files(instance: dg.DagsterInstance) -> None:
    """`delete_run` empties a run's SQLite file, and leaves it. A run is stored before its file."""
    files = list(Path(instance.root_directory, "history", "runs").glob("*-*-*-*-*.db*"))
    known = set(instance.get_run_ids()) if files else set()
    for file in files:
        if file.name.partition(".")[0] not in known:
            with suppress(OSError):  # on Windows, the UI may have it open
                file.unlink()
