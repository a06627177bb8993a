"""A look at a site's own store without MLflow, which takes seconds to import."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ml_core import bundle
from pipelines.errors import SiteError
from pipelines.registry.location import ARTIFACTS, database_of
from pipelines.registry.version import (
    BUNDLE,
    CHAMPION,
    EVALUATION,
    HELD_OUT_FIT,
    MODEL,
    SPLIT,
    Version,
    evaluation_in,
    split_in,
)

ALIASES = "SELECT alias, version FROM registered_model_aliases WHERE name = ?"
CHAMPIONS = f"""
SELECT version, run_id, creation_time, artifact_uri
FROM registered_model_aliases JOIN model_versions USING (name, version)
JOIN runs ON run_uuid = run_id WHERE model_versions.name = ? AND alias = '{CHAMPION}'
"""


def aliases(state: Path, name: str) -> dict[str, int] | None:
    """None if the store cannot be read. The site's own is read without importing MLflow."""
    try:
        if database := database_of(state):
            return dict(_rows(database, ALIASES, name)) if database.exists() else {}
        from pipelines.registry import store, versions

        with store.open_store(state) as opened:
            return versions.aliases(opened, name)
    except SiteError, sqlite3.Error:
        return None


def champion(state: Path, name: str) -> Version | None:
    """None unless all is as plantwatch left it: trained for this monitor, and lying in the site."""
    if not (database := database_of(state)):
        return None
    try:
        ((number, run_id, created, uri),) = _rows(database, CHAMPIONS, name)
    except ValueError, sqlite3.Error:
        return None
    files = state / ARTIFACTS / name / run_id / ARTIFACTS
    if uri != files.as_uri() or not (files / BUNDLE).is_dir():
        return None
    return Version(
        number,
        run_id,
        pd.Timestamp(created, unit="ms", tz="UTC"),
        cache(lambda: bundle.load(files / BUNDLE)),
        cache(lambda: bundle.load(files / HELD_OUT_FIT, lambda: files / MODEL / "code")),
        cache(lambda: evaluation_in(files / EVALUATION)),
        cache(lambda: split_in(files / SPLIT)),
    )


def _rows(database: Path, query: str, name: str) -> list[Any]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(query, [name]).fetchall()
