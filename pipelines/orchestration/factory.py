"""Builds a site's Dagster definitions: for each monitor its assets, jobs and automation."""

from typing import Any

import dagster as dg

from pipelines.errors import USER_ERRORS
from pipelines.findings import feeds, webhook
from pipelines.orchestration import automation, metadata
from pipelines.orchestration.resources import SiteResource
from pipelines.orchestration.study import study_jobs
from pipelines.reports import failures
from pipelines.runtime import fleet
from pipelines.site.monitor import SiteConfig
from pipelines.site.monitor import Monitor
from pipelines.steps import steps

DESCRIPTIONS = {
    "files": "A row per source file that the monitor's settings name. They are never changed.",
    "model": "An MLflow run with two fits: one without the held-out data, and one on all of it. "
    "Trained again only when the data or the settings change.",
    "evaluation": "The held-out fit's scores on unseen data, and how that was split off.",
    "version": "The fit on all the data, registered in MLflow as a pyfunc model.",
    "champion": "The version that gives the answers. A later one takes its place only if it is "
    "no worse on data that neither has trained on; otherwise it keeps the alias `challenger`.",
    "report": "The monitor's pages in `reports/`, and the site's ranked list of what needs "
    "attention. A webhook, if one is set, gets each new finding.",
}
LEARNING = ("windows", "model", "evaluation", "version", "champion")


def build_definitions(site: SiteConfig) -> dg.Definitions:
    monitors = site.monitors.values()
    jobs = {monitor.name: _jobs(monitor) for monitor in monitors}
    return dg.Definitions(
        assets=[asset for monitor in monitors for asset in _assets(monitor)],
        jobs=[job for m in monitors for job in (*jobs[m.name], *study_jobs(m))],
        sensors=[automation.new_files_sensor(m, jobs[m.name]) for m in monitors],
        schedules=[
            automation.retraining_schedule(m) for m in monitors if m.settings.retrain != "never"
        ],
        resources={"site": SiteResource(folder=str(site.root))},
        # A step costs seconds in a process of its own, and the steps form a chain anyway.
        executor=dg.in_process_executor,
    )


def _jobs(monitor: Monitor) -> list[Any]:
    group = dg.AssetSelection.groups(monitor.slug)
    learning = dg.AssetSelection.assets(*([monitor.slug, name] for name in LEARNING))
    return [
        dg.define_asset_job(
            automation.job_name(monitor, "run"),
            group,
            run_tags={fleet.QUEUE_TAG: fleet.TRAINING},
            description=f"Brings `{monitor.name}` up to date, and retrains it if need be.",
        ),
        dg.define_asset_job(
            automation.job_name(monitor, "assess"),
            group - learning,
            run_tags={fleet.QUEUE_TAG: fleet.JUDGING},
            description=f"Has the champion of `{monitor.name}` judge what is new. Trains nothing.",
        ),
    ]


def _assets(monitor: Monitor) -> list[dg.AssetsDefinition]:
    data = monitor.data_asset
    chain: list[tuple[str, steps.Step, str, list[str]]] = [
        ("files", steps.files, "file", []),
        (data, steps.data, "parquet", ["files"]),
        ("windows", steps.windows, "parquet", [data]),
        ("model", steps.model, "mlflow", ["windows"]),
        ("evaluation", steps.evaluation, "mlflow", ["model"]),
        ("version", steps.version, "mlflow", ["evaluation"]),
        ("champion", steps.champion, "mlflow", ["version"]),
        ("assessments", steps.assessments, "parquet", ["champion", data]),
        ("report", steps.report, "plotly", ["assessments"]),
    ]
    return [_asset(monitor, *link) for link in chain]


def _asset(
    monitor: Monitor, name: str, step: steps.Step, tool: str, upstream: list[str]
) -> dg.AssetsDefinition:
    key = dg.AssetKey([monitor.slug, name])
    by_asset = {monitor.data_asset: {**monitor.checks, **feeds.CHECKS}, "report": webhook.CHECKS}
    checks, simulated = by_asset.get(name, {}), monitor.settings.simulated

    @dg.asset(
        key=key,
        group_name=monitor.slug,
        description="Simulated data. " * simulated + {**DESCRIPTIONS, **monitor.descriptions}[name],
        kinds={tool},
        deps=[dg.AssetKey([monitor.slug, parent]) for parent in upstream],
        check_specs=[dg.AssetCheckSpec(k, asset=key, description=v) for k, v in checks.items()],
        pool=fleet.TRAINING if name == "model" else None,
    )
    def materialise(site: SiteResource) -> dg.MaterializeResult:
        try:
            present = site.monitor(monitor.name)
            with present.lock("learning" if name in LEARNING else "judging"):
                outcome = step(present)
                failures.clear(present, name)
        except (*USER_ERRORS, OSError) as error:
            failures.record(monitor, name, str(error))
            raise dg.Failure(str(error), allow_retries=False) from None
        except Exception as error:
            failures.record(monitor, name, f"a fault in plantwatch ({type(error).__name__}).")
            raise
        results = [metadata.of_check(check, outcome) for check in checks]
        return dg.MaterializeResult(
            metadata=metadata.of_outcome(outcome, simulated), check_results=results
        )

    return materialise
