"""The site's own Dagster instance, and runs in it."""

import re
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

import dagster as dg
from filelock import FileLock
from sqlalchemy.exc import DatabaseError

from data_contracts.lake import atomically
from pipelines.assets import liveness
from pipelines.assets.automation import Job, has_champion, job_name
from pipelines.assets.factory import build_definitions
from pipelines.errors import SiteError
from pipelines.monitors.base import Monitor
from pipelines.site import Site

# By top-level key. One that the site's dagster.yaml lacks is added; the user's own are kept.
SETTINGS = {
    "telemetry": "enabled: false",
    "nux": "enabled: false",
    "compute_logs": """\
# Capturing the terminal would break the progress bar; steps report through their metadata.
module: dagster._core.storage.noop_compute_log_manager
class: NoOpComputeLogManager""",
    "concurrency": """\
# The daemon starts a run that may train only when no other such run is under way.
pools: {granularity: run, default_limit: 1}
runs: {max_concurrent_runs: 3}""",
    "retention": "sensor: {purge_after_days: {skipped: 1, failure: 30, success: 90}}",
}
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class RunSummary:
    """Each asset's summary by its name, and what stopped the run, if anything did."""

    monitor: Monitor
    summaries: dict[str, str]
    error: str | None


def home_of(site: Site) -> Path:
    return site.state / "dagster"


def open_instance(site: Site) -> dg.DagsterInstance:
    home = home_of(site)
    settings, unfinished = home / "dagster.yaml", home / "creating"
    with FileLock(site.state / "locks" / "dagster.lock"):
        text = settings.read_text(encoding="utf-8") if settings.exists() else ""
        if missing := [key for key in SETTINGS if not re.search(f"^{key}:", text, re.MULTILINE)]:
            added = "".join(f"\n{key}:\n{indent(SETTINGS[key], '  ')}" for key in missing)
            with atomically(settings) as partial:
                partial.write_text(f"{text}{added}\n".lstrip(), encoding="utf-8")
        # Databases whose creation was cut short have only some of their tables.
        if unfinished.exists() or not (home / "history").exists():
            unfinished.touch()
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        instance = dg.DagsterInstance.from_config(str(home))
        unfinished.unlink(missing_ok=True)
    liveness.close_dead_runs(instance, site.root)
    return instance


def run_monitors(site: Site, monitors: Sequence[Monitor], job: Job = "run") -> Iterator[RunSummary]:
    """One run each, so that a failure stops only its own monitor.

    Where retraining fails, the champion still judges what is new.
    """
    definitions = build_definitions(site)

    def execute(monitor: Monitor, job: Job) -> RunSummary:
        resolved = definitions.resolve_job_def(job_name(monitor, job))
        result = resolved.execute_in_process(QUIET, instance, raise_on_error=False)
        made = (event.materialization for event in result.get_asset_materialization_events())
        summaries = {
            m.asset_key.path[-1]: str(m.metadata["summary"].value)
            for m in made
            if "summary" in m.metadata
        }
        return RunSummary(monitor, summaries, None if result.success else _cause(result))

    try:
        with open_instance(site) as instance:
            for monitor in monitors:
                summary = execute(monitor, job)
                done = summary.summaries
                stopped_learning = monitor.data_asset in done and "champion" not in done
                if job == "run" and stopped_learning and has_champion(instance, monitor):
                    summary = replace(
                        summary, summaries=execute(monitor, "assess").summaries | done
                    )
                yield summary
    except (DatabaseError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise SiteError(f"Dagster cannot keep its records in {home_of(site)}: {cause}.") from error


def _cause(result: dg.ExecuteInProcessResult) -> str:
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            return str(failure.user_failure_data.description)
        if failure.error and "Interrupt" in str(failure.error.cls_name):
            raise KeyboardInterrupt
        if failure.error:  # a fault of ours, so the traceback is wanted
            return (failure.error.cause or failure.error).to_string()
    raise KeyboardInterrupt  # only an interrupt ends a run between its steps
