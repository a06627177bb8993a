"""Builds a site's Dagster definitions: a chain of assets and a job for each monitor."""

from pathlib import Path

import dagster as dg
from filelock import FileLock

from pipelines.assets import metadata, steps
from pipelines.errors import USER_ERRORS
from pipelines.monitors.base import Monitor
from pipelines.site import Site, load_site

DESCRIPTIONS = {
    "files": "A row per source file that the monitor's settings name. They are never changed.",
    "model": "An MLflow run with two fits: one without the held-out data, and one on all of it. "
    "Trained again only when the data or the settings change.",
    "evaluation": "The held-out fit's scores on unseen data, and how that was split off.",
    "version": "The fit on all the data, registered in MLflow as a pyfunc model.",
    "champion": "The version that gives the answers. The first that loads and answers gets the "
    "alias; later ones wait as `challenger` for `plantwatch promote`.",
}


class SiteResource(dg.ConfigurableResource):
    """The site's folder. Each step reads the site file anew, so edits need no reload."""

    folder: str

    def monitor(self, name: str) -> Monitor:
        return load_site(Path(self.folder)).monitor(name)


def job_name(monitor: Monitor) -> str:
    return f"run_{monitor.slug}"


def build_definitions(site: Site) -> dg.Definitions:
    monitors = site.monitors.values()
    return dg.Definitions(
        assets=[asset for monitor in monitors for asset in _assets(monitor)],
        jobs=[
            dg.define_asset_job(
                job_name(monitor),
                dg.AssetSelection.groups(monitor.slug),
                description=f"Brings `{monitor.name}` up to date, from files to assessments.",
            )
            for monitor in monitors
        ],
        resources={"site": SiteResource(folder=str(site.root))},
        # A step costs seconds in a process of its own, and the steps form a chain anyway.
        executor=dg.in_process_executor,
    )


def _assets(monitor: Monitor) -> list[dg.AssetsDefinition]:
    kind = type(monitor)
    chain: list[tuple[str, steps.Step, str, list[str]]] = [
        ("files", steps.files, "file", []),
        (kind.data_asset, kind.ingest, "parquet", ["files"]),
        ("windows", kind.split, "parquet", [kind.data_asset]),
        ("model", steps.model, "mlflow", ["windows"]),
        ("evaluation", steps.evaluation, "mlflow", ["model"]),
        ("version", steps.version, "mlflow", ["evaluation"]),
        ("champion", steps.champion, "mlflow", ["version"]),
        ("assessments", steps.assessments, "parquet", ["champion", kind.data_asset]),
    ]
    return [_asset(monitor, *link) for link in chain]


def _asset(
    monitor: Monitor, name: str, step: steps.Step, tool: str, upstream: list[str]
) -> dg.AssetsDefinition:
    key = dg.AssetKey([monitor.slug, name])
    checks = monitor.checks if name == monitor.data_asset else {}
    simulated = monitor.settings.simulated

    @dg.asset(
        key=key,
        group_name=monitor.slug,
        description="Simulated data. " * simulated + {**DESCRIPTIONS, **monitor.descriptions}[name],
        kinds={tool},
        deps=[dg.AssetKey([monitor.slug, parent]) for parent in upstream],
        check_specs=[dg.AssetCheckSpec(k, asset=key, description=v) for k, v in checks.items()],
    )
    def materialise(site: SiteResource) -> dg.MaterializeResult:
        try:
            with FileLock(Path(site.folder, "state", "locks", f"monitor-{monitor.slug}.lock")):
                outcome = step(site.monitor(monitor.name))
        except (*USER_ERRORS, OSError) as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        results = [metadata.of_check(check, outcome) for check in checks]
        return dg.MaterializeResult(
            metadata=metadata.of_outcome(outcome, simulated), check_results=results
        )

    return materialise
