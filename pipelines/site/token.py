"""The secret that the app asks for."""

import os
import secrets

from data_contracts.storage import atomically
from pipelines.errors import SiteError
from pipelines.site.monitor import SiteConfig

VARIABLE = "PLANTWATCH_TOKEN"
SHORTEST = 16


def token_of(site: SiteConfig) -> str:
    """It outlasts a restart. It is kept outside the site, which people copy and share."""
    if stated := os.environ.get(VARIABLE):
        if len(stated) < SHORTEST:
            raise SiteError(f"{VARIABLE} must have at least {SHORTEST} characters.")
        return stated
    path = site.machines_own / "token"
    if not path.exists() or len(path.read_text()) < SHORTEST:
        with atomically(path) as partial:
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(32))
    return path.read_text().strip()
