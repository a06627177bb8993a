"""Carries out jobs for the command line: in this process, or on a fleet by its workers."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from sqlalchemy.exc import DatabaseError

from data_contracts.sources.secrets import without_secrets
from pipelines.errors import SiteError
from pipelines.orchestration import launching, metadata, retention, study
from pipelines.orchestration.automation import Job, has_champion, job_name
from pipelines.orchestration.factory import build_definitions
from pipelines.orchestration.instance import open_instance
from pipelines.roles import Inbox
from pipelines.runtime import fleet
from pipelines.site.monitor import Monitor, SiteConfig
from pipelines.study.base import Size

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class RunSummary:
    """The metadata of each asset, and of the `last` step; and what stopped the run, if anything."""

    assets: dict[str, dict[str, Any]]
    last: dict[str, Any]
    error: str | None


@contextmanager
def _recording(site: SiteConfig) -> Iterator[dg.DagsterInstance]:
    try:
        with open_instance(site) as instance:
            yield instance
    except (DatabaseError, sqlite3.Error) as error:
        cause = without_secrets(str(getattr(error, "orig", error)))
        raise SiteError(f"Dagster cannot keep its records: {cause}.") from None


def run_study(site: SiteConfig, monitor: Monitor, size: Size, estimate: bool) -> str:
    if estimate:
        return str(study.step("plan")(monitor, size).summary)
    config = {"resources": {"size": {"config": {"quick": size.quick, **size.overrides}}}}
    with _recording(site) as instance:
        result = next(_execute(site, instance, study.study_jobs(monitor)[:1], QUIET | config))
    if result.error:
        raise SiteError(f"{monitor.name}: {result.error}")
    title = f"{monitor.name}{' (simulated data)' * monitor.settings.simulated}, size: {size}"
    return f"{title}\n\n{result.last['tables']}\n{result.last['summary']}"


def run_monitors(site: SiteConfig, monitors: Sequence[Monitor], job: Job) -> Iterator[RunSummary]:
    """One run each, so that a failure stops only its own monitor.

    Where retraining fails, the champion still judges what is new.
    """
    definitions = build_definitions(replace(site, monitors={m.name: m for m in monitors}))

    def execute(chosen: Sequence[Monitor], job: Job) -> Iterator[RunSummary]:
        jobs = [definitions.resolve_job_def(job_name(monitor, job)) for monitor in chosen]
        return _execute(site, instance, jobs, QUIET)

    with _recording(site) as instance:
        for monitor, summary in zip(monitors, execute(monitors, job), strict=True):
            done = summary.assets
            stopped_learning = Inbox.of(monitor).asset in done and "champion" not in done
            if job == "run" and stopped_learning and has_champion(instance, monitor):
                summary = replace(summary, assets=next(execute([monitor], "assess")).assets | done)
            retention.prune(instance, [job_name(monitor, each) for each in ("run", "assess")])
            yield summary


def _execute(
    site: SiteConfig,
    instance: dg.DagsterInstance,
    jobs: Sequence[dg.JobDefinition],
    config: Mapping[str, Any],
) -> Iterator[RunSummary]:
    if fleet.is_on():
        for run_id in launching.run_all(instance, site.root, jobs, config):
            yield _summary([e.dagster_event for e in instance.all_logs(run_id) if e.dagster_event])
        return
    for job in jobs:
        run = launching.create(instance, job, config)
        events = execute_run(InMemoryJob(job), run, instance).all_events
        causes = [e.step_failure_data.error for e in events if e.is_step_failure]
        causes += [e.event_specific_data.error for e in events if e.is_resource_init_failure]  # type: ignore[union-attr]
        interrupted = all(error and "Interrupt" in str(error.cls_name) for error in causes)
        if interrupted and not any(event.is_job_success for event in events):
            raise KeyboardInterrupt  # nothing else ends a run between its steps
        yield _summary(events)


def _summary(events: Sequence[dg.DagsterEvent]) -> RunSummary:
    assets, last, error = {}, {}, None
    for event in events:
        if event.is_step_materialization:
            made = event.materialization
            assets[made.asset_key.path[-1]] = metadata.values(made.metadata)
        elif event.is_successful_output:
            last = metadata.values(event.step_output_data.metadata)
        elif event.is_step_failure and not error:
            failure = event.step_failure_data
            if failure.user_failure_data:
                error = failure.user_failure_data.description
            elif failure.error:  # a fault of ours, so the traceback is wanted
                error = (failure.error.cause or failure.error).to_string()
    if not error and not any(event.is_job_success for event in events):
        error = next((e.message for e in reversed(events) if e.message), "The run did not finish.")
    return RunSummary(assets, last, error)
