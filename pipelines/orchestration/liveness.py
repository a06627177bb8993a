"""Tells a run that is under way from one whose process was killed.

Dagster would show such a run as started for ever, and it would keep its place in the training pool.
So a run holds a lock for as long as its tag says that it is alive.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from pipelines.runtime import database, fleet, locks

LIFE = "plantwatch/life"  # a run's tag: alive, ended or killed
START_S = 600  # within which a run that lives has taken its lock, or has ended after giving it up
UNDER_WAY = [dg.DagsterRunStatus[s] for s in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


@contextmanager
def alive(instance: dg.DagsterInstance, root: Path, run_id: str) -> Iterator[None]:
    with locks.held(root, f"run-{run_id}", once=True):
        instance.add_run_tags(run_id, {LIFE: "alive", **fleet.worker_tag()})
        try:
            yield
        finally:
            instance.add_run_tags(run_id, {LIFE: "ended"})


def was_killed(run: dg.DagsterRun) -> bool:
    return run.tags.get(LIFE) == "killed"


def close_dead_runs(instance: dg.DagsterInstance, root: Path) -> None:
    queued = database.queued() if fleet.is_on() else ""

    def suspects(runs: dg.RunsFilter) -> Iterator[dg.DagsterRun]:
        for record in instance.get_run_records(runs):
            run, age_s = record.dagster_run, time.time() - record.update_timestamp.timestamp()
            waiting = run.tags.get("dagster-celery/task_id", "no task") in queued
            if run.tags.get(LIFE) == "alive" or (age_s > START_S and not waiting):
                yield run

    for run in suspects(dg.RunsFilter(statuses=UNDER_WAY)):
        with locks.held(root, f"run-{run.run_id}", wait=False, once=True) as free:
            # Asked again, as it may have just ended well.
            if free and any(suspects(dg.RunsFilter([run.run_id], statuses=UNDER_WAY))):
                instance.add_run_tags(run.run_id, {LIFE: "killed"})
                instance.report_run_failed(run, "Its process ended before it did.")
