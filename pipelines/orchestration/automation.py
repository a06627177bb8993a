"""What starts runs under the daemon: new files, a moved alias, and the retraining schedule."""

import json
import math
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import dagster as dg
import pandas as pd

from data_contracts import fingerprints, storage
from data_contracts.sources import filesystem
from pipelines.errors import USER_ERRORS
from pipelines.findings import feeds
from pipelines.notices import delivery
from pipelines.orchestration import liveness, retention, site_watch
from pipelines.registry import glance
from pipelines.registry.version import CHAMPION
from pipelines.roles import Inbox
from pipelines.site import addresses
from pipelines.site.file import load_site
from pipelines.site.monitor import SITE_FILE, Monitor

Job = Literal["run", "assess"]
STATE = (
    "plantwatch/state"  # a run's tag: the state of the files and aliases that it was started for
)
MOST_SETTLES = 10  # times `settle`: files that never all rest at once are then taken as they are
RETRY_S = (60, 6 * 3600)  # after a failure; the wait doubles within these
NOTICES_S = 15
WRITING = "Files are still being written."


def job_name(monitor: Monitor, job: Job) -> str:
    return f"{job}_{monitor.slug}"


def has_champion(instance: dg.DagsterInstance, monitor: Monitor) -> bool:
    keys = (dg.AssetKey([monitor.slug, name]) for name in ("champion", "assessments"))
    return any(map(instance.get_latest_materialization_event, keys))


def retraining_schedule(monitor: Monitor) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        f"retrain_{monitor.slug}",
        cron_schedule=site_watch.schedule_of(monitor),
        job_name=job_name(monitor, "run"),
        description="Retrains if the data or the settings have changed.",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def new_files_sensor(monitor: Monitor, jobs: list[Any]) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"new_files_{monitor.slug}",
        jobs=jobs,
        minimum_interval_seconds=max(1, int(_settle_s(monitor) / 2)),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Has a server's new rows judged, and files once they have stopped changing, "
        "and follows an alias that is moved in MLflow.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if mistake := site_watch.check(monitor.root):
            raise dg.Failure(mistake)
        if not (present := load_site(monitor.root).monitors.get(monitor.name)):
            return dg.SkipReason(f"{SITE_FILE} no longer has this monitor. Reload the definitions.")
        liveness.close_dead_runs(context.instance, monitor.root)
        settled = _settled(context, present)
        return _request(context.instance, present, settled) if settled else dg.SkipReason(WRITING)

    return watch


def notices_sensor(root: Path) -> dg.SensorDefinition:
    @dg.sensor(
        name="notices",
        minimum_interval_seconds=NOTICES_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Sends the daily digests, and tries again the notices that failed.",
    )
    def send() -> dg.SkipReason:
        outcome = delivery.catch_up(site_watch.as_last_read(root))
        return dg.SkipReason(" ".join(each.line for each in outcome) or "Nothing is due.")

    return send


def _settled(context: dg.SensorEvaluationContext, monitor: Monitor) -> str | None:
    """The state of the files, once it has lasted for `settle`."""
    now, files, cursor = time.time(), files_state(monitor), json.loads(context.cursor or "{}")
    if cursor.get("files") != files:
        cursor = {"files": files, "changed": now, "waiting": cursor.get("waiting", now)}
    patience = 1 if storage.is_remote(monitor.root) else MOST_SETTLES  # an object appears whole
    rested_s = max(now - cursor["changed"], (now - cursor.get("waiting", now)) / patience)
    if settled := rested_s >= _settle_s(monitor):
        cursor.pop("waiting", None)
    context.update_cursor(json.dumps(cursor))
    return files if settled else None


def _request(
    instance: dg.DagsterInstance, monitor: Monitor, files: str
) -> dg.RunRequest | dg.SkipReason:
    """A training that was killed is taken up again. So is any, while there is no champion."""
    trainings = _latest(instance, job_name(monitor, "run"))
    killed = trainings and liveness.was_killed(trainings[0].dagster_run)
    if killed and not _wait_s(trainings):
        return dg.RunRequest(job_name=job_name(monitor, "run"))
    aliases = glance.aliases(monitor.state, monitor.name)
    ready = has_champion(instance, monitor) if aliases is None else CHAMPION in aliases
    job = job_name(monitor, "assess" if ready else "run")
    runs = _latest(instance, job)
    if any(not record.dagster_run.is_finished for record in runs):
        return dg.SkipReason("A run is under way.")
    state = fingerprints.fingerprint(
        files, Inbox.of(monitor).news(), _quiet_state(monitor), aliases, vars(addresses.of(monitor))
    )
    same = list(takewhile(lambda record: record.dagster_run.tags.get(STATE) == state, runs))
    if same and (wait_s := _wait_s(same)):
        return dg.SkipReason(
            f"{_failed(same[0])} It is tried again in {math.ceil(wait_s / 60)} min, or as soon as "
            "a file or an alias changes."
        )
    if same and ready and same[0].dagster_run.is_success:
        stuck = trainings and trainings[0].dagster_run.is_failure
        return dg.SkipReason(
            f"{_failed(trainings[0])} All files are judged." if stuck else "Nothing is new."
        )
    retention.prune(instance, [job_name(monitor, "run"), job_name(monitor, "assess")])
    return dg.RunRequest(job_name=job, tags={STATE: state})


def _failed(record: dg.RunRecord) -> str:
    run = record.dagster_run
    ended = "failed" if run.is_failure else "was cancelled"
    return f"The last run of {run.job_name}, {run.run_id[:8]}, {ended}."


def _settle_s(monitor: Monitor) -> float:
    return float(pd.Timedelta(monitor.settings.settle).total_seconds())


def files_state(monitor: Monitor) -> str:
    """Changes with any source file, the manifest and the site file."""
    paths, stamps = [monitor.root / SITE_FILE], []
    with suppress(*USER_ERRORS, OSError):  # a run will report it
        paths += Inbox.of(monitor).files()
    for path in paths:
        with suppress(*USER_ERRORS):
            stamps.append((str(path), filesystem.stamp_of(path)))
    return fingerprints.fingerprint(stamps)


def _quiet_state(monitor: Monitor) -> list[str]:
    """A feed that falls quiet changes no file, yet must be reported."""
    with suppress(*USER_ERRORS):
        quiet = feeds.quiet(monitor.settings.quiet_after, Inbox.of(monitor).deliveries)
        return [condition.subject for condition in quiet]
    return []


def _latest(instance: dg.DagsterInstance, job: str) -> list[dg.RunRecord]:
    return list(instance.get_run_records(dg.RunsFilter(job_name=job), limit=10))


def _wait_s(runs: list[dg.RunRecord]) -> float:
    """How long until it is time to try again after these, the latest first."""
    failed = len(list(takewhile(lambda record: not record.dagster_run.is_success, runs)))
    pause_s = min(RETRY_S[0] * 2 ** (failed - 1), RETRY_S[1])
    left_s: float = runs[0].update_timestamp.timestamp() + pause_s - time.time()
    return max(left_s, 0) if failed else 0
