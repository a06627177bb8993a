"""The commands that run a site: `demo`, `run` and `ui`."""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli.options import MonitorsArgument, SiteOption
from pipelines.demo import DEFAULT_FOLDER
from pipelines.errors import SiteError

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = DEFAULT_FOLDER) -> None:
    """Make a simulated site, run it and print the findings."""
    from pipelines.demo.site import make_demo

    typer.echo(f"Making a simulated site in {folder}", err=True)
    run(site=make_demo(folder))
    typer.echo(f'\nTo see it in Dagster and MLflow: plantwatch ui --site "{folder}"')


@app.command()
def run(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """Ingest, train, register and assess. What is up to date is skipped."""
    from pipelines.site import load_site

    loaded = load_site(site)
    chosen = [loaded.monitor(name) for name in monitors or loaded.monitors]

    from pipelines.assets.instance import run_monitors

    errors = []
    for result in run_monitors(loaded, chosen):
        typer.echo(result.monitor.name + " (simulated data)" * result.monitor.settings.simulated)
        for asset, summary in result.summaries.items():
            typer.echo(f"  {asset:<13}" + summary.replace("\n", "\n" + " " * 17))
        if result.error:
            errors.append(f"{result.monitor.name}: {result.error}")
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
    """Serve Dagster's UI and daemon and MLflow's UI, on this computer only, until Ctrl-C."""
    from pipelines.cli.servers import serve
    from pipelines.site import load_site

    serve(load_site(site), dagster_port, mlflow_port)
