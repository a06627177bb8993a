"""The commands that show findings, and record what people do about them."""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli import printing
from pipelines.cli.options import (
    TIME_FORM,
    FromOption,
    JsonOption,
    MonitorArgument,
    MonitorsArgument,
    NoteOption,
    SiteOption,
    UntilOption,
    opened,
)

app = typer.Typer()
TREND = [
    "machine",
    "point",
    "channel",
    "file",
    "recorded_at",
    "running",
    "state",
    "fault",
    "verdict",
]
TREND += ["strongest_at"]
LEADING = [
    "velocity_rms_mm_s",
    "acceleration_rms_g",
    "acceleration_rms",
    "kurtosis",
    "health_index",
]
Id = Annotated[str, typer.Argument(metavar="ID", help="As `findings` lists it, or its start.")]


@app.command()
def findings(
    monitors: MonitorsArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="The closed ones too.")] = False,
    as_json: JsonOption = False,
    site: SiteOption = None,
) -> None:
    """List what is open or acknowledged, most urgent first."""
    table = (plant := opened(site)).findings(*monitors or (), all=everything)
    (printing.as_json if as_json else printing.findings)(table)
    waiting = [m for m in plant.monitors().query("not has_run").monitor if m in (monitors or [m])]
    for name in waiting:
        typer.echo(f"{name} is not watched yet: plantwatch run {name}", err=True)
    if table.empty and not waiting and not as_json:
        typer.echo("Nothing needs attention.")


@app.command()
def trend(
    monitor: MonitorArgument,
    machine: Annotated[str | None, typer.Argument(help="Default: all of them.")] = None,
    as_json: JsonOption = False,
    site: SiteOption = None,
) -> None:
    """List a vibration monitor's recordings, each with its point's state after it."""
    table = opened(site).trend(monitor, machine)
    if as_json:
        printing.as_json(table)
    elif table.empty:
        typer.echo("No recording has been diagnosed yet.")
    else:
        import pandas as pd  # not for `--help`

        leading = pd.DataFrame(list(table.indicators)).filter(LEADING)
        table["verdict"] = table.verdict.where(table.running.fillna(True))
        table["channel"] = table.channel.where(table.duplicated(["file", "point"], keep=False))
        printing.as_text(table[TREND].join(leading))


@app.command()
def export(
    monitor: MonitorArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .parquet.")],
    machine: Annotated[str | None, typer.Argument(help="Default: all of them.")] = None,
    start: FromOption = None,
    end: UntilOption = None,
    site: SiteOption = None,
) -> None:
    """Write a sensor monitor's cleaned readings, or a vibration monitor's indicators."""
    count = opened(site).export(monitor, out, machine, start=start, end=end)
    typer.echo(f"{count} rows are in {out}.")


@app.command()
def journal(
    monitors: MonitorsArgument = None, as_json: JsonOption = False, site: SiteOption = None
) -> None:
    """List what people have done, oldest first."""
    table = opened(site).journal(*monitors or ())
    if as_json or len(table):
        (printing.as_json if as_json else printing.as_text)(table)
    else:
        typer.echo("The journal is empty.")


@app.command()
def ack(id: Id, note: NoteOption = None, site: SiteOption = None) -> None:
    """Mark a finding as seen. It stays listed, and opens again if it worsens."""
    printing.findings(opened(site).ack(id, note=note))


@app.command()
def dismiss(id: Id, note: NoteOption = None, site: SiteOption = None) -> None:
    """Close a finding as a false alarm."""
    printing.findings(opened(site).dismiss(id, note=note))


@app.command()
def confirm(
    id: Id,
    label: Annotated[str | None, typer.Option(help="What it is, for the next training.")] = None,
    note: NoteOption = None,
    site: SiteOption = None,
) -> None:
    """Mark a finding as true."""
    printing.findings(opened(site).confirm(id, label=label, note=note))


@app.command()
def repaired(
    monitor: MonitorArgument,
    subject: Annotated[str, typer.Argument(metavar="MACHINE_OR_TAG")],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help=f"Default: after its latest data. {TIME_FORM}"),
    ] = None,
    note: NoteOption = None,
    site: SiteOption = None,
) -> None:
    """Close a machine's or a tag's findings. What follows is compared with health again."""
    closed = opened(site).repaired(monitor, subject, at=at, note=note)
    typer.echo(f"The repair of {subject} is recorded, and closes {len(closed)} finding(s).")
    printing.findings(closed)


@app.command()
def try_notices(site: SiteOption = None) -> None:
    """Send a test to each webhook and each address in [[notices]]."""
    tried = opened(site).try_notices()
    for route, problem in tried.fillna("").itertuples(index=False):
        typer.echo(f"{route}: {f'not sent, as {problem}' if problem else 'sent'}")
    if tried.empty:
        typer.echo("The site has no webhook and no [[notices]].")
    raise typer.Exit(int(tried.problem.notna().any()))
