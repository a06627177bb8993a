"""A look at a monitor's aliases that is quick enough for each tick of a sensor."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pipelines.errors import SiteError
from pipelines.registry.location import database_of


def aliases(state: Path, name: str) -> dict[str, int] | None:
    """None if the store cannot be read. The site's own is read without importing MLflow."""
    try:
        if database := database_of(state):
            return _in_file(database, name) if database.exists() else {}
        from pipelines.registry import store, versions

        with store.open_store(state) as opened:
            return versions.aliases(opened, name)
    except SiteError, sqlite3.Error:
        return None


def _in_file(database: Path, name: str) -> dict[str, int]:
    query = "SELECT alias, version FROM registered_model_aliases WHERE name = ?"
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return dict(connection.execute(query, [name]))
