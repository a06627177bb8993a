"""Where a browser finds a site's three UIs, and a monitor's pages in each.

A variable, such as `PLANTWATCH_MLFLOW_URL`, names a UI behind a proxy or on another machine.
Otherwise it is where `plantwatch ui` last served it, or at its usual port.
"""

import json
import os
from dataclasses import asdict, dataclass, fields
from urllib.parse import urlsplit

from data_contracts.sources.secrets import without_secrets
from data_contracts.storage import atomically
from pipelines.errors import SiteError
from pipelines.runtime import fleet
from pipelines.site.monitor import Monitor, SiteConfig

RECORD = "addresses.json"
CODE_LOCATION = "pipelines.definitions"  # the module that Dagster loads, and its name for it
# Without it MLflow opens its view for language models, which has no runs and no registry.
TRAINING_VIEW = "?workflowType=machine_learning"


@dataclass(frozen=True)
class Addresses:
    """Base URLs, with no closing slash."""

    app: str = "http://127.0.0.1:8000"
    dagster: str = "http://127.0.0.1:3000"
    mlflow: str = "http://127.0.0.1:5000"

    def app_page(self, monitor: Monitor, page: str = "index.html") -> str:
        return f"{self.app}/monitors/{monitor.name}/{page}"

    def dagster_assets(self, monitor: Monitor) -> str:
        return f"{self.dagster}/locations/{CODE_LOCATION}/asset-groups/{monitor.slug}"

    def dagster_asset(self, monitor: Monitor, asset: str) -> str:
        return f"{self.dagster}/assets/{monitor.slug}/{asset}"

    def mlflow_home(self) -> str:
        return self._in_mlflow("experiments")

    def mlflow_model(self, monitor: Monitor) -> str:
        return self._in_mlflow(f"models/{monitor.name}")

    def mlflow_version(self, monitor: Monitor, number: int) -> str:
        return self._in_mlflow(f"models/{monitor.name}/versions/{number}")

    def mlflow_run(self, experiment_id: str, run_id: str) -> str:
        return self._in_mlflow(f"experiments/{experiment_id}/runs/{run_id}")

    def _in_mlflow(self, route: str) -> str:
        return f"{self.mlflow}/#/{route}{TRAINING_VIEW}"


def of(owner: SiteConfig | Monitor) -> Addresses:
    try:
        recorded = json.loads((SiteConfig(owner.root, {}).scratch / RECORD).read_bytes())
        return Addresses(**recorded | _stated())
    except OSError, json.JSONDecodeError, UnicodeDecodeError, TypeError:
        return Addresses(**_stated())


def record(site: SiteConfig, **served: str) -> Addresses:
    """`served` has the base URL of each UI that is started here. Returns what `of` now gives."""
    addresses = Addresses(**served | _stated())
    with atomically(site.scratch / RECORD) as partial:
        partial.write_text(json.dumps(asdict(addresses)), encoding="utf-8")
    return addresses


def variable_of(ui: str) -> str:
    return f"PLANTWATCH_{ui.upper()}_URL"


def _stated() -> dict[str, str]:
    tracking = os.environ.get(fleet.TRACKING_VARIABLE, "")
    stated = {"mlflow": tracking} if tracking.startswith("http") else {}
    for ui in (each.name for each in fields(Addresses)):
        if address := os.environ.get(variable_of(ui)):
            if not _is_web_address(address):
                raise SiteError(f"{variable_of(ui)} must look like https://{ui}.example.")
            stated[ui] = address
    return {ui: without_secrets(address).rstrip("/") for ui, address in stated.items()}


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
