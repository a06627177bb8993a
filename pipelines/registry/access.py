"""Which hosts and origins the site's own MLflow server answers."""

import os
from urllib.parse import urlsplit

from mlflow.environment_variables import (
    MLFLOW_SERVER_ALLOWED_HOSTS,
    MLFLOW_SERVER_CORS_ALLOWED_ORIGINS,
)
from mlflow.server.security_utils import get_default_allowed_hosts

USUAL_PORTS = {"http": ":80", "https": ":443"}  # which a browser leaves out


def allowing(address: str) -> dict[str, str]:
    """The server's variables, so that it takes a browser at `address` beside those it took."""
    parts = urlsplit(address.lower())
    host = parts.netloc.removesuffix(USUAL_PORTS[parts.scheme])
    hosts, origins = MLFLOW_SERVER_ALLOWED_HOSTS.name, MLFLOW_SERVER_CORS_ALLOWED_ORIGINS.name
    known_hosts = os.environ.get(hosts) or ",".join(get_default_allowed_hosts())
    return {
        hosts: f"{known_hosts},{host}",
        origins: f"{os.environ.get(origins, '')},{parts.scheme}://{host}".lstrip(","),
    }
