"""The commands that run a site: `demo`, `run` and `ui`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipelines.cli.options import MonitorsArgument, SiteOption
from pipelines.demo import DEFAULT_FOLDER
from pipelines.errors import SiteError

if TYPE_CHECKING:
    from pipelines.orchestration.automation import Job
    from pipelines.site.monitor import SiteConfig
    from pipelines.site.monitor import Monitor

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = DEFAULT_FOLDER) -> None:
    """Make a simulated site, run it and print the findings."""
    from pipelines.demo.site import make_demo

    typer.echo(f"Making a simulated site in {folder}", err=True)
    run(site=str(make_demo(folder)))
    typer.echo(f'\nTo see it in Dagster and MLflow: plantwatch ui --site "{folder}"')


@app.command()
def run(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """Ingest, train, assess and report. What is up to date is skipped."""
    from pipelines.site.file import load_site

    loaded = load_site(site)
    execute(loaded, [loaded.monitor(name) for name in monitors or loaded.monitors], "run")


def execute(site: "SiteConfig", monitors: list["Monitor"], job: "Job") -> None:
    """Run a job for each monitor, and print what came of it."""
    from pipelines.orchestration.running import run_monitors
    from pipelines.reports.front import front_path

    errors = []
    for monitor, result in zip(monitors, run_monitors(site, monitors, job), strict=True):
        typer.echo(monitor.name + " (simulated data)" * monitor.settings.simulated)
        for asset, shown in result.assets.items():
            if "summary" in shown:
                typer.echo(f"  {asset:<13}" + shown["summary"].replace("\n", "\n" + " " * 17))
        if result.error:
            errors.append(f"{monitor.name}: {result.error}")
    if front_path(site.root).exists():
        typer.echo(f"The report: {front_path(site.root)}")
    if errors:
        raise SiteError("\n".join(errors))


@app.command()
def ui(
    dagster_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 3000, or a free one.")
    ] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 5000, or a free one.")
    ] = None,
    site: SiteOption = None,
) -> None:
    """Score new files, retrain on schedule, and serve Dagster and MLflow, until Ctrl-C."""
    from pipelines.orchestration.servers import serve
    from pipelines.site.file import load_site

    serve(load_site(site), dagster_port, mlflow_port)


@app.command()
def worker(
    only: Annotated[
        Literal["training", "judging"] | None,
        typer.Option(help="Take only such runs: training on a machine with a GPU, say."),
    ] = None,
    site: SiteOption = None,
) -> None:
    """Carry out a fleet's runs on this machine, one at a time, until Ctrl-C."""
    from pipelines.runtime import fleet
    from pipelines.site.file import load_site

    if not fleet.is_on():
        raise SiteError(f"A worker belongs to a fleet. Set {fleet.DATABASE_VARIABLE}.")
    from pipelines.orchestration.worker import work

    work(load_site(site), [only] if only else [fleet.JUDGING, fleet.TRAINING])
