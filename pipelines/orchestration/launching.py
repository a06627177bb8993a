"""Creates runs, hands them to the workers, and waits for them."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)

from pipelines.orchestration import liveness
from pipelines.site.addresses import CODE_LOCATION

ATTEMPTS = 3  # of a run whose worker dies: it may be the run that kills them
PATIENCE_S = 30
REPOSITORY = "__repository__"  # Dagster's name for a module's definitions


def create(
    instance: dg.DagsterInstance, job: dg.JobDefinition, config: Mapping[str, Any]
) -> dg.DagsterRun:
    """Dagster's timeline leaves out a run that names no code location."""
    code = ReconstructableRepository.for_module(CODE_LOCATION, "defs")
    place = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(CODE_LOCATION), REPOSITORY)
    return instance.create_run_for_job(
        job,
        run_config=config,
        tags=job.run_tags,
        remote_job_origin=RemoteJobOrigin(place, job.name),
        job_code_origin=code.get_reconstructable_job(job.name).get_python_origin(),
    )


def launch(instance: dg.DagsterInstance, job: dg.JobDefinition, config: Mapping[str, Any]) -> str:
    run = create(instance, job, config)
    instance.launch_run(run.run_id, None)  # type: ignore[arg-type]
    return run.run_id


def run_all(
    instance: dg.DagsterInstance,
    root: Path,
    jobs: Sequence[dg.JobDefinition],
    config: Mapping[str, Any],
) -> Iterator[str]:
    """All at once. Yields the id of each one's last run, in order, once that has ended."""
    attempts = [[launch(instance, job, config)] for job in jobs]
    done, quiet_since = 0, time.monotonic()
    while done < len(jobs):
        time.sleep(1)
        liveness.close_dead_runs(instance, root)
        latest = dg.RunsFilter(run_ids=[ids[-1] for ids in attempts[done:]])
        runs = {run.run_id: run for run in instance.get_runs(latest)}
        for job, ids in zip(jobs[done:], attempts[done:], strict=True):
            if liveness.was_killed(runs[ids[-1]]) and len(ids) < ATTEMPTS:
                print(f"{job.name}: its worker was lost, so it starts again", file=sys.stderr)
                ids.append(launch(instance, job, config))
        while done < len(jobs) and (run := runs.get(attempts[done][-1])) and run.is_finished:
            yield run.run_id
            done += 1
        if any(run.status != dg.DagsterRunStatus.STARTING for run in runs.values()):
            quiet_since = time.monotonic()
        elif time.monotonic() - quiet_since > PATIENCE_S:
            print("Waiting for a free worker. To start one: plantwatch worker", file=sys.stderr)
            quiet_since = float("inf")
