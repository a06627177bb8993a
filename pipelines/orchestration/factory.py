"""Builds a site's Dagster definitions: for each monitor its assets, jobs and automation."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import dagster as dg

from pipelines import upgrade
from pipelines.errors import USER_ERRORS
from pipelines.findings import book, feeds
from pipelines.findings.conditions import SOURCE_CHECKS
from pipelines.notices import delivery
from pipelines.orchestration import automation, metadata, site_watch
from pipelines.orchestration.resources import SiteResource
from pipelines.orchestration.study import study_jobs
from pipelines.roles import Assessor, Dataset, Inbox
from pipelines.runtime import fleet
from pipelines.site import addresses
from pipelines.site.kinds import part_of
from pipelines.site.monitor import Monitor, SiteConfig
from pipelines.steps import announcing

DESCRIPTIONS = {
    "files": "A row per source file that the monitor's settings name. They are never changed.",
    "model": "An MLflow run with two fits: one without the held-out data, and one on all of it. "
    "Trained again only when the data or the settings change.",
    "evaluation": "The held-out fit's scores on unseen data, and how that was split off.",
    "version": "The fit on all the data, registered in MLflow as a pyfunc model.",
    "champion": "The version that gives the answers. A later one takes its place unless it loses a "
    "class or is worse beyond chance on unseen data; then it keeps the alias `challenger`.",
    "report": "The monitor's pages in `reports/`, and the site's ranked list of what needs "
    "attention. Notices, if any are set, go out when a finding opens, worsens or closes.",
    "results": "The findings and the cleaned readings, in the tables that `results` names.",
}
LEARNING = ("windows", "model", "evaluation", "version", "champion")


def build_definitions(site: SiteConfig) -> dg.Definitions:
    monitors = site.monitors.values()
    jobs = {monitor.name: _jobs(monitor) for monitor in monitors}
    return dg.Definitions(
        assets=[asset for monitor in monitors for asset in _assets(monitor)],
        jobs=[job for m in monitors for job in (*jobs[m.name], *study_jobs(m))],
        sensors=[
            *(automation.new_files_sensor(m, jobs[m.name]) for m in monitors),
            automation.notices_sensor(site.root),
        ],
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


@dataclass(frozen=True)
class Link:
    """An asset. Its `step` is named, not imported, as most steps need MLflow."""

    name: str
    step: str
    tool: str
    upstream: list[str]
    description: str = ""
    checks: Mapping[str, str] = field(default_factory=dict)


def _assets(monitor: Monitor) -> list[dg.AssetsDefinition]:
    inbox, dataset, assessor = (
        part_of(monitor.settings.kind, role.__name__) for role in (Inbox, Dataset, Assessor)
    )
    data, checks = inbox.asset, {**inbox.checks, **SOURCE_CHECKS, **feeds.CHECKS}
    notices = delivery.checks_of(monitor)
    chain = [
        Link("files", "ingesting:files", "file", []),
        Link(data, "ingesting:data", "parquet", ["files"], inbox.description, checks),
        Link("windows", "learning:windows", "parquet", [data], dataset.description, dataset.checks),
        Link("model", "learning:model", "mlflow", ["windows"]),
        Link("evaluation", "learning:evaluation", "mlflow", ["model"]),
        Link("version", "learning:version", "mlflow", ["evaluation"]),
        Link("champion", "learning:champion", "mlflow", ["version"]),
        Link(
            "assessments",
            "judging:assessments",
            "parquet",
            ["champion", data],
            assessor.description,
        ),
        Link("report", "judging:report", "plotly", ["assessments"], checks=notices),
    ]
    if monitor.settings.results:
        chain.append(Link("results", "results:write", "sql", ["report"]))
    return [_asset(monitor, link) for link in chain]


def _page(monitor: Monitor, asset: str) -> str:
    ui = addresses.of(monitor)
    if asset == "report":
        return f"{ui.app}/index.html"
    return ui.app_page(monitor, "model.html" if asset in LEARNING else "index.html")


def _asset(monitor: Monitor, link: Link) -> dg.AssetsDefinition:
    name, simulated = link.name, monitor.settings.simulated
    key = dg.AssetKey([monitor.slug, name])

    @dg.asset(
        key=key,
        group_name=monitor.slug,
        description="Simulated data. " * simulated + (link.description or DESCRIPTIONS[name]),
        kinds={link.tool},
        deps=[dg.AssetKey([monitor.slug, parent]) for parent in link.upstream],
        check_specs=[
            dg.AssetCheckSpec(k, asset=key, description=v) for k, v in link.checks.items()
        ],
        pool=fleet.TRAINING if name == "model" else None,
    )
    def materialise(site: SiteResource) -> dg.MaterializeResult:
        try:
            upgrade.ensure(present := site.monitor(monitor.name))
            with present.lock("learning" if name in LEARNING else "judging"):
                if not link.upstream:
                    site_watch.note_read(present)
                outcome = pkgutil.resolve_name(f"pipelines.steps.{link.step}")(present)
                book.Findings(present).clear(book.failure_of(name))
        except (*USER_ERRORS, OSError) as error:
            announcing.failure(monitor, name, str(error))
            raise dg.Failure(str(error), allow_retries=False) from None
        except Exception as error:
            announcing.failure(monitor, name, f"a fault in plantwatch ({type(error).__name__}).")
            raise
        outcome = replace(outcome, facts=outcome.facts | {"report": _page(monitor, name)})
        results = [metadata.of_check(check, outcome) for check in link.checks]
        return dg.MaterializeResult(
            metadata=metadata.of_outcome(outcome, simulated), check_results=results
        )

    return materialise
