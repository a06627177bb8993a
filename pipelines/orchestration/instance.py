"""The site's own Dagster instance."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from textwrap import indent

import dagster as dg

from data_contracts.storage import atomically
from pipelines.orchestration import liveness
from pipelines.runtime import database, fleet, locks
from pipelines.site.monitor import SiteConfig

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


def home_of(site: SiteConfig) -> Path:
    """On a fleet it holds only settings, and each machine has its own.

    Dagster puts this path into a URL as it is. One that a URL would misread is reached by a link.
    """
    home = site.scratch / "dagster"
    if not re.search(r"\?|%[0-9A-Fa-f]{2}", str(home)):
        return home
    link = site.machines_own / "dagster"
    for folder in (home, link.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(home, target_is_directory=True)
    return link


def open_instance(site: SiteConfig) -> dg.DagsterInstance:
    home, wanted = home_of(site), SETTINGS
    settings, unfinished = home / "dagster.yaml", home / "creating"
    databases = [home / "history", home / "schedules"]
    with locks.held(site.root, "dagster"):
        if fleet.is_on():
            fleet.require_tracking_server()
            database.prepare_queues()
            wanted = SETTINGS | database.DAGSTER_SETTINGS
        text = settings.read_text(encoding="utf-8") if settings.exists() else ""
        if missing := [key for key in wanted if not re.search(f"^{key}:", text, re.MULTILINE)]:
            added = "".join(f"\n{key}:\n{indent(wanted[key], '  ')}" for key in missing)
            with atomically(settings) as partial:
                partial.write_text(f"{text}{added}\n".lstrip(), encoding="utf-8")
        # Databases whose creation was cut short have only some of their tables.
        if unfinished.exists() or not any(folder.exists() for folder in databases):
            unfinished.touch()
            for folder in databases:
                shutil.rmtree(folder, ignore_errors=True)
        instance = dg.DagsterInstance.from_config(str(home))
        unfinished.unlink(missing_ok=True)
    liveness.close_dead_runs(instance, site.root)
    return instance
