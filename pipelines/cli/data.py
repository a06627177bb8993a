"""The commands that look at data files, and remove them from the lake."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from data_contracts.errors import DataError
from pipelines.cli import printing
from pipelines.cli.options import (
    FromOption,
    MonitorArgument,
    NoteOption,
    SiteOption,
    UntilOption,
    opened,
)
from pipelines.cli.reading import with_reading_options
from pipelines.errors import SiteError

MOST_SHOWN = 20
app = typer.Typer()


@app.command()
@with_reading_options
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds your data files.")] = Path(),
    **reading: object,
) -> None:
    """Draft plantwatch.toml and a manifest from the data files in a folder."""
    from pipelines.drafting.reading import clock_of
    from pipelines.drafting.site_file import draft_site

    clock = clock_of(**reading)
    typer.echo("\n".join(draft_site(folder, clock)))


@app.command()
@with_reading_options
def inspect(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Recordings, exports, or monitors that have a server."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per file.")] = False,
    site: SiteOption = None,
    **reading: object,
) -> None:
    """Show how a file or a monitor's server is read, and what is assumed. A file needs no site."""
    from pipelines.drafting import inspection
    from pipelines.drafting.reading import clock_of

    clock = clock_of(**reading)
    failed = False
    for file in files:
        try:
            is_monitor = not file.exists() and not file.suffix and len(file.parts) == 1
            seen = (
                opened(site).inspect(file.name) if is_monitor else inspection.inspect(file, clock)
            )
        except DataError as error:
            typer.echo(f"Error: {file}: {error}.", err=True)
            failed = True
        else:
            typer.echo(json.dumps(seen.record()) if as_json else seen.text())
    raise typer.Exit(int(failed))


@app.command()
def forget(
    monitor: MonitorArgument,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="Names in the site, folders or quoted patterns."),
    ] = None,
    machine: Annotated[str | None, typer.Option(help="Only this machine's recordings.")] = None,
    start: FromOption = None,
    end: UntilOption = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    note: NoteOption = None,
    site: SiteOption = None,
) -> None:
    """Remove files or a period from the lake for good, after saying what would go."""
    chosen = partial(
        opened(site).forget, monitor, *files or (), machine=machine, start=start, end=end
    )
    if (going := chosen(dry_run=True)).empty:
        raise SiteError(f"Nothing in the lake of {monitor} matches.")
    printing.as_text(going.head(MOST_SHOWN))
    more = f"The first {MOST_SHOWN} are shown. " * (len(going) > MOST_SHOWN)
    typer.echo(f"{more}This removes {len(going)} in all from the lake, with their assessments.")
    if yes or typer.confirm("Forget them?", abort=True):
        typer.echo(f"{len(chosen(note=note))} forgotten. Findings and trained models stay.")
