"""The commands that run a site: `demo`, `run`, `ui`, `listen` and `worker`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipelines.cli import printing
from pipelines.cli.options import MonitorsArgument, SiteOption, opened
from pipelines.demo import DEFAULT_FOLDER

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = DEFAULT_FOLDER) -> None:
    """Make a simulated site, run it and print the findings."""
    from pipelines.demo.site import make_demo

    typer.echo(f"Making a simulated site in {folder}", err=True)
    run(site=str(make_demo(folder)))
    typer.echo(f'\nTo list the findings: plantwatch findings --site "{folder}"')
    typer.echo(f'To work on them in a browser: plantwatch ui --site "{folder}"')


@app.command()
def run(
    monitors: MonitorsArgument = None,
    train: Annotated[
        bool, typer.Option(help="Or only have the champion judge what is new.")
    ] = True,
    site: SiteOption = None,
) -> None:
    """Ingest, train, assess and report. What is up to date is skipped."""
    from pipelines.orchestration import site_watch
    from pipelines.site.file import root_of

    site_watch.check(root_of(site))  # under cron, nobody reads the terminal
    plant = opened(site)
    try:
        plant.run(*monitors or (), train=train, on_done=printing.steps_of(plant))
    finally:
        if plant.report.exists():
            typer.echo(f"The report: {plant.report}")


@app.command()
def ui(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The app's. Default: 8000, or a free one.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Open the app to the network. It still takes the token.")
    ] = False,
    app_only: Annotated[
        bool, typer.Option("--app-only", help="Start neither Dagster nor MLflow, and run nothing.")
    ] = False,
    dagster_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 3000, or a free one.")
    ] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 5000, or a free one.")
    ] = None,
    site: SiteOption = None,
) -> None:
    """Score new files, retrain on schedule, and serve the app, Dagster and MLflow until Ctrl-C."""
    from pipelines.orchestration.servers import serve

    ports = {"app": port, "dagster": dagster_port, "mlflow": mlflow_port}
    serve(opened(site).root, ports, share, app_only)


@app.command()
def listen(site: SiteOption = None) -> None:
    """Keep the values of OPC UA nodes that have no history, until Ctrl-C. `ui` does so too."""
    from pipelines.orchestration.listening import listening

    with suppress(KeyboardInterrupt), listening(opened(site).root):
        typer.echo("Listening. Press Ctrl-C to stop.", err=True)
        while True:
            time.sleep(60)


@app.command()
def worker(
    only: Annotated[
        Literal["training", "judging"] | None,
        typer.Option(help="Take only such runs: training on a machine with a GPU, say."),
    ] = None,
    site: SiteOption = None,
) -> None:
    """Carry out a fleet's runs on this machine, one at a time, until Ctrl-C."""
    from pipelines.orchestration.worker import work

    work(opened(site).root, only)
