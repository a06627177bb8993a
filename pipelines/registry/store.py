"""Opens a site's MLflow store: its own SQLite file, or `MLFLOW_TRACKING_URI`."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy import URL

from data_contracts import storage
from data_contracts.sources.secrets import without_secrets
from pipelines.errors import SiteError
from pipelines.registry.location import ARTIFACTS, database_of
from pipelines.runtime import fleet

MONITOR_TAG = "plantwatch.monitor"  # of an experiment
# Where MLflow's tables hold absolute paths.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Store:
    """`artifacts` is None where a tracking server decides where they go."""

    client: MlflowClient
    uri: str
    artifacts: str | None

    def files_of(self, run_id: str) -> ArtifactRepository:
        """The client would remember their place by the id alone, which a site's copies share."""
        return get_artifact_repository(self.client.get_run(run_id).info.artifact_uri, self.uri)


def if_there[T](fetch: Callable[[str], T], name: str) -> T | None:
    try:
        return fetch(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


@contextmanager
def _writable(database: Path) -> Iterator[Path]:
    """MLflow writes even to read. So a store that is read-only is read from a copy."""
    if not database.exists() or all(os.access(p, os.W_OK) for p in (database, database.parent)):
        yield database
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        yield Path(shutil.copyfile(database, Path(scratch, database.name)))


@contextmanager
def open_store(state: Path) -> Iterator[Store]:
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    if storage.is_remote(state):
        fleet.require_tracking_server()
    artifacts = (state / ARTIFACTS).as_uri()
    try:
        with ExitStack() as stack:
            if own := database_of(state):
                database = stack.enter_context(_writable(own))
                uri = URL.create("sqlite", database=database.as_posix()).render_as_string()
                client = _open_own(database, uri, artifacts)
            else:
                uri = os.environ[fleet.TRACKING_VARIABLE]
                # MLflow's own patience with a server that is down is over four minutes.
                os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
                client = MlflowClient(uri, uri)
            yield Store(client, uri, None if uri.startswith(("http", "databricks")) else artifacts)
    except (MlflowException, sqlite3.Error) as error:
        where = database_of(state) or f"the store that {fleet.TRACKING_VARIABLE} names"
        raise SiteError(f"MLflow failed on {where}: {without_secrets(str(error))}") from None


def _open_own(database: Path, uri: str, artifacts: str) -> MlflowClient:
    unfinished = database.with_name("mlflow.creating")
    # Two processes that create one store at once, or one killed meanwhile, leave it unopenable.
    with FileLock(database.parent / "locks" / "mlflow.lock"):
        if unfinished.exists() or not database.exists():
            unfinished.touch()
            database.unlink(missing_ok=True)
        client = MlflowClient(uri, uri)
        if unfinished.exists():
            client.search_registered_models(max_results=1)
            unfinished.unlink()
        _follow_move(database, artifacts)
    return client


def _follow_move(database: Path, artifacts: str) -> None:
    """If the site was moved or copied, point its store at the artifacts beside it."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        ours = connection.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ?",
            [MONITOR_TAG],
        )
        for old in {location.rpartition("/")[0] for (location,) in ours} - {artifacts}:
            for table, column in PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{artifacts}/"},
                )
