"""The command that runs the papers' experiments: `study`."""

from typing import Annotated

import typer

from pipelines.cli.options import MonitorArgument, SiteOption, opened

app = typer.Typer()


@app.command()
def study(
    monitor: MonitorArgument,
    quick: Annotated[
        bool, typer.Option("--quick", help="Small networks, briefly trained: minutes on a CPU.")
    ] = False,
    width: Annotated[
        int | None, typer.Option(min=2, max=1024, help="Of the papers' networks.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Of the papers' networks.")
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say how long it would take.")
    ] = False,
    site: SiteOption = None,
) -> None:
    """Run the papers' experiments on a monitor's data. It resumes where it stopped."""
    plant = opened(site)
    typer.echo(f"{monitor}: reading the data and timing a few steps of each model", err=True)
    typer.echo(plant.study(monitor, quick=quick, width=width, epochs=epochs, estimate=estimate))
