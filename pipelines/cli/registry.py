"""The commands that list models, choose among them, and tell them what is normal."""

from typing import Annotated

import typer

from pipelines.cli import printing
from pipelines.cli.options import (
    TIME_FORM,
    MonitorArgument,
    MonitorsArgument,
    NoteOption,
    SiteOption,
    opened,
)

app = typer.Typer()


@app.command()
def models(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """List the versions, with their aliases, scores and data."""
    table = (plant := opened(site)).models(*monitors or ())
    for name in monitors or plant.monitors().monitor:
        for row in table[table.monitor == name].itertuples():
            alias = f" @{row.alias}" * bool(row.alias)
            typer.echo(f"{name} {row.version}{alias}, trained {row.trained:%Y-%m-%d %H:%M} UTC")
            for column in ("data", "scores", "decision"):
                typer.echo(f"  {column:<10}{getattr(row, column)}")
        if name not in set(table.monitor):
            typer.echo(f"{name}: no versions yet")


@app.command()
def promote(
    monitor: MonitorArgument,
    version: Annotated[int | None, typer.Argument(min=1, help="Default: the challenger.")] = None,
    note: NoteOption = None,
    site: SiteOption = None,
) -> None:
    """Make a version the champion, whatever the gate said, and judge the past with it."""
    plant = opened(site)
    number = plant.promote(monitor, version, note=note, on_done=printing.steps_of(plant))
    typer.echo(f"Version {number} is the champion of {monitor}.")


@app.command()
def rollback(monitor: MonitorArgument, note: NoteOption = None, site: SiteOption = None) -> None:
    """Go back to the champion before this one, and keep it."""
    plant = opened(site)
    number = plant.rollback(monitor, note=note, on_done=printing.steps_of(plant))
    typer.echo(
        f"Version {number} is the champion of {monitor}. No later version takes its place until "
        "you use `plantwatch promote`."
    )


@app.command()
def accept(
    monitor: MonitorArgument,
    note: Annotated[str, typer.Option(help="What was done. It is kept, and shown in the report.")],
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[TAG|MACHINE]", help="Default: the whole process, or the only machine."
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When it was done. Default: the alarm's onset, or for a machine its next "
            f"recording. {TIME_FORM}",
        ),
    ] = None,
    site: SiteOption = None,
) -> None:
    """Record a new baseline after a repair or a recalibration."""
    typer.echo(opened(site).accept(monitor, subject, note=note, since=since))
