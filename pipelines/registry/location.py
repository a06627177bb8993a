"""Where a site's MLflow store is. Free of MLflow."""

import os
from pathlib import Path

from pipelines.runtime import fleet

ARTIFACTS = "artifacts"


def database_of(state: Path) -> Path | None:
    """The site's own store, unless the environment names another."""
    own, named = state / "mlflow.db", os.environ.get(fleet.TRACKING_VARIABLE)
    if not named or (named.startswith("sqlite:///") and _file_of(named) == own):
        return own
    return None


def _file_of(uri: str) -> Path:
    from sqlalchemy import make_url  # slow to import

    return Path(make_url(uri).database or "").resolve()
