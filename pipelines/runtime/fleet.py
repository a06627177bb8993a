"""A site on several machines. `PLANTWATCH_DATABASE_URL` turns it on, and nothing else changes."""

import os
import socket

from pipelines.errors import SiteError

DATABASE_VARIABLE = "PLANTWATCH_DATABASE_URL"
TRACKING_VARIABLE = "MLFLOW_TRACKING_URI"
TRAINING, JUDGING = "training", "judging"  # the queues
QUEUE_TAG = "dagster-celery/queue"


def is_on() -> bool:
    return bool(os.environ.get(DATABASE_VARIABLE))


def worker_tag() -> dict[str, str]:
    """Names the worker that this process is a fork of."""
    return {"worker": f"{os.getppid()}@{socket.gethostname()}"} if is_on() else {}


def require_tracking_server() -> None:
    if not os.environ.get(TRACKING_VARIABLE, "").startswith(("http", "databricks")):
        raise SiteError(f"A fleet needs an MLflow tracking server. Name it in {TRACKING_VARIABLE}.")
