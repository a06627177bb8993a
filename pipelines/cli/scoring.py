"""The command that judges single files: `score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from data_contracts.errors import DataError
from pipelines.cli.options import JsonOption, MonitorArgument, SiteOption, opened

app = typer.Typer()


@app.command()
def score(
    monitor: MonitorArgument,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Default: those in --manifest.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Lists recordings, with their rates and speeds.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write Parquet here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the evidence, as one HTML file.")
    ] = None,
    as_json: JsonOption = False,
    rate_hz: Annotated[float | None, typer.Option(help="The recordings' sampling rate.")] = None,
    rpm: Annotated[float | None, typer.Option(help="Their nominal shaft speed; 0 at rest.")] = None,
    channel: Annotated[
        str | None, typer.Option(help="The channel to read; join several by +.")
    ] = None,
    machine: Annotated[str | None, typer.Option(help="The machine that they are from.")] = None,
    point: Annotated[str | None, typer.Option(help="Where on it the sensor sits.")] = None,
    load: Annotated[str | None, typer.Option(help="Its load, as the manifest names it.")] = None,
    unit: Annotated[str | None, typer.Option(help="Of the samples, such as g or mm/s.")] = None,
    site: SiteOption = None,
) -> None:
    """Judge each file alone with the champion. Changes no state."""
    plant, failed = opened(site), False
    facts = {"rate_hz": rate_hz, "rpm": rpm, "channel": channel, "machine": machine}
    facts |= {"point": point, "load": load, "unit": unit}
    results = plant.score_each(
        monitor, files or (), manifest=manifest, out=out, report=report, **facts
    )
    if plant.monitors().set_index("monitor").simulated[monitor]:
        typer.echo("This model was trained on simulated data.", err=True)
    for result in results:
        if isinstance(result, DataError):
            typer.echo(f"Error: {result}", err=True)
            failed = True
        else:
            typer.echo(json.dumps(result.record) if as_json else result.text)
    raise typer.Exit(int(failed))
