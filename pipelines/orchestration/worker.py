"""A Celery worker that carries out a site's runs, one at a time."""

import importlib
import os
import socket
from pathlib import Path

from pipelines.errors import SiteError
from pipelines.orchestration.instance import home_of, open_instance
from pipelines.runtime import database, fleet
from pipelines.site.file import SITE_VARIABLE, load_site
from pipelines.site.kinds import KINDS

# Imported once, before the fork that each run gets, in which it reads the site file anew.
SLOW_IMPORTS = (
    "data_contracts.validation",
    "pipelines.steps.judging",
    "pipelines.steps.learning",
    *(f"{package}.trainer" for package in KINDS.values()),
    "torch._dynamo",
)


def _leave_connections() -> None:
    """A run that launches others must not speak on its worker's connection to the queues."""
    from kombu.transport.sqlalchemy import Channel

    for engine, _ in Channel._engines.values():
        engine.dispose(close=False)


def work(root: Path, only: str | None) -> None:
    if not fleet.is_on():
        raise SiteError(f"A worker belongs to a fleet. Set {fleet.DATABASE_VARIABLE}.")
    site, queues = load_site(root), [only] if only else [fleet.JUDGING, fleet.TRAINING]
    open_instance(site).dispose()
    os.environ.update({SITE_VARIABLE: str(site.root), "DAGSTER_HOME": str(home_of(site))})
    os.register_at_fork(after_in_child=_leave_connections)
    for module in SLOW_IMPORTS:
        importlib.import_module(module)

    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_execute_job_task

    app = make_app({"broker": os.environ[database.BROKER_VARIABLE]})
    # Together, these leave a run in the queue until a worker is free for it.
    app.conf.update(worker_prefetch_multiplier=1, task_acks_late=True, task_ignore_result=True)
    create_execute_job_task(app)
    name = f"{os.getpid()}@{socket.gethostname()}"
    options = (
        f"--concurrency 1 --max-tasks-per-child 1 --hostname {name} --queues {','.join(queues)}"
    )
    app.worker_main(["--quiet", "worker", "--loglevel", "warning", *options.split()])
