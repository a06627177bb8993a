"""The `plantwatch` command. Each command imports what it needs, so that `--help` is quick."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pipelines.demo import DEFAULT_FOLDER
from pipelines.errors import USER_ERRORS, SiteError

app = typer.Typer(
    help="Tells a plant which gearbox or bearing is damaged, and which sensor is wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SiteOption = Annotated[
    Path | None,
    typer.Option(
        "--site", metavar="DIR", help="The site. Default: PLANTWATCH_SITE, else the current folder."
    ),
]
MonitorArgument = Annotated[str, typer.Argument(help="A monitor's name in plantwatch.toml.")]
MonitorsArgument = Annotated[list[str] | None, typer.Argument(help="Default: all of them.")]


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
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per file.")] = False,
    rate_hz: Annotated[float | None, typer.Option(help="The recordings' sampling rate.")] = None,
    rpm: Annotated[float | None, typer.Option(help="Their nominal shaft speed.")] = None,
    channel: Annotated[
        str | None, typer.Option(help="The channel to read; join several by +.")
    ] = None,
    machine: Annotated[str | None, typer.Option(help="The machine that they are from.")] = None,
    site: SiteOption = None,
) -> None:
    """Judge each file alone with the champion. Changes no state."""
    from pipelines.monitors.base import Scored, ScoreRequest
    from pipelines.site import load_site

    loaded = load_site(site)
    chosen = loaded.monitor(monitor)
    if not files and not manifest:
        raise SiteError("Name the files to score, or a --manifest that lists them.")
    facts = {"rate_hz": rate_hz, "rpm": rpm, "channel": channel, "machine": machine}
    request = ScoreRequest(
        files or [], manifest, out, {k: v for k, v in facts.items() if v is not None}
    )

    from pipelines.registry import versions
    from pipelines.registry.store import database_of, open_store

    if (database := database_of(loaded.state)) and not database.exists():
        raise versions.no_champion(monitor)
    if chosen.settings.simulated:
        typer.echo("This model was trained on simulated data.", err=True)
    failed = False
    with open_store(loaded.state) as store:
        for result in chosen.score(versions.champion_of(store, monitor), request):
            if isinstance(result, Scored):
                typer.echo(json.dumps(result.record) if as_json else result.text)
            else:
                typer.echo(f"Error: {result}", err=True)
                failed = True
    raise typer.Exit(int(failed))


@app.command()
def models(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """List the registered versions, with their aliases and scores."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site import load_site

    loaded = load_site(site)
    with open_store(loaded.state) as store:
        for name in monitors or loaded.monitors:
            aliases = versions.aliases(store, loaded.monitor(name).name)
            registered = versions.all_versions(store, name)
            for version in registered:
                held = "".join(f" @{k}" for k, v in aliases.items() if v == int(version.version))
                typer.echo(f"{name} {version.version}{held}: {version.description}")
            if not registered:
                typer.echo(f"{name}: no versions yet")


@app.command()
def promote(
    monitor: MonitorArgument,
    version: Annotated[int | None, typer.Argument(min=1, help="Default: the challenger.")] = None,
    site: SiteOption = None,
) -> None:
    """Make a version the champion."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site import load_site

    loaded = load_site(site)
    with open_store(loaded.state) as store:
        number = versions.promote(store, loaded.monitor(monitor).name, version)
    typer.echo(f"Version {number} is the champion of {monitor}. The next run assesses with it.")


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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may lie outside the console's code page
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (*USER_ERRORS, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
