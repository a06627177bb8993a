"""The fleet's PostgreSQL. It holds Dagster's records, Celery's queues, and the locks."""

import hashlib
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError

from data_contracts.sources.secrets import without_secrets
from pipelines.errors import SiteError
from pipelines.runtime.fleet import DATABASE_VARIABLE, JUDGING, TRAINING

# Dagster stores its settings with each run, so they name variables and hold no address.
STORAGE_VARIABLE, BROKER_VARIABLE = "PLANTWATCH_STORAGE_URL", "PLANTWATCH_BROKER_URL"
DAGSTER_SETTINGS = {
    "storage": f"postgres: {{postgres_url: {{env: {STORAGE_VARIABLE}}}}}",
    "run_launcher": f"""\
module: dagster_celery.launcher
class: CeleryRunLauncher
config: {{broker: {{env: {BROKER_VARIABLE}}}, backend: disabled, default_queue: {TRAINING}}}""",
    "concurrency": """\
# Each worker takes one run at a time, so the queues are the limit.
pools: {granularity: run}
runs: {max_concurrent_runs: -1}""",
}
# The server then drops, within a minute, the locks of a machine that has lost its power.
KEEPALIVE = "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"


def address() -> str:
    """Also sets the variables that Dagster's settings name."""
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres"))):
        raise SiteError(f'{DATABASE_VARIABLE} is set. That needs: pip install ".[fleet]"')
    try:
        url = sql.make_url(os.environ[DATABASE_VARIABLE]).set(drivername="postgresql+psycopg2")
    except ArgumentError, ValueError:
        problem = "must look like postgresql://USER:PASSWORD@HOST/DATABASE"
        raise SiteError(f"{DATABASE_VARIABLE} {problem}.") from None
    text = url.render_as_string(hide_password=False)
    os.environ.update({STORAGE_VARIABLE: text, BROKER_VARIABLE: f"sqla+{text}"})
    return text


@contextmanager
def _connection() -> Iterator[sql.Connection]:
    engine = sql.create_engine(
        address(),
        poolclass=sql.NullPool,
        isolation_level="AUTOCOMMIT",
        connect_args={"connect_timeout": 15, "options": KEEPALIVE},
    )
    try:
        connection = engine.connect()
    except DBAPIError as error:
        cause = without_secrets(str(error.orig)).strip().splitlines()[0]
        raise SiteError(f"The database of {DATABASE_VARIABLE} cannot be reached: {cause}") from None
    with connection:
        yield connection


@contextmanager
def advisory_lock(name: str, wait: bool) -> Iterator[bool]:
    """It lasts as long as its connection, so it cannot outlive its holder."""
    key = {"key": int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)}
    with _connection() as connection:
        if wait:
            connection.execute(sql.text("SELECT pg_advisory_lock(:key)"), key)
        taken = wait or connection.scalar(sql.text("SELECT pg_try_advisory_lock(:key)"), key)
        try:
            yield bool(taken)
        finally:
            with suppress(DBAPIError):  # closing releases it too, but only a moment later
                connection.execute(sql.text("SELECT pg_advisory_unlock_all()"))


def queued() -> str:
    """The messages that no worker has taken yet, as one text. Those taken are cleared away."""
    with _connection() as connection:
        if not sql.inspect(connection).has_table("kombu_message"):
            return ""
        connection.execute(sql.text("DELETE FROM kombu_message WHERE NOT visible"))
        return "".join(connection.scalars(sql.text("SELECT payload FROM kombu_message")))


def prepare_queues() -> None:
    """Celery makes its tables and queues at first use, and two that do so at once collide."""
    from kombu import Connection

    # Celery's remarks on Dagster and on SQLAlchemy are nothing that an operator can act on.
    warnings.filterwarnings("ignore", module="dagster_celery|kombu")
    with Connection(f"sqla+{address()}") as broker:
        for queue in (JUDGING, TRAINING):
            broker.default_channel.queue_declare(queue)
        broker.default_channel.session.close()
