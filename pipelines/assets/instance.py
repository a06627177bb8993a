"""The site's own Dagster instance, and runs in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
from filelock import FileLock

from data_contracts.lake import atomically
from pipelines.assets.factory import build_definitions, job_name
from pipelines.monitors.base import Monitor
from pipelines.site import Site

SETTINGS = """\
# Written once by plantwatch. Your changes are kept.
telemetry:
  enabled: false
nux:
  enabled: false
# Capturing the terminal would break the progress bar; steps report through their metadata.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""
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
    settings = home_of(site) / "dagster.yaml"
    with FileLock(site.state / "locks" / "dagster.lock"):
        if not settings.exists():
            with atomically(settings) as partial:
                partial.write_text(SETTINGS, encoding="utf-8")
        return dg.DagsterInstance.from_config(str(home_of(site)))


def run_monitors(site: Site, monitors: Sequence[Monitor]) -> Iterator[RunSummary]:
    """One run each, so that a failure stops only its own monitor."""
    definitions = build_definitions(site)
    with open_instance(site) as instance:
        for monitor in monitors:
            job = definitions.resolve_job_def(job_name(monitor))
            result = job.execute_in_process(QUIET, instance, raise_on_error=False)
            made = (event.materialization for event in result.get_asset_materialization_events())
            summaries = {
                m.asset_key.path[-1]: str(m.metadata["summary"].value)
                for m in made
                if "summary" in m.metadata
            }
            yield RunSummary(monitor, summaries, None if result.success else _cause(result))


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
