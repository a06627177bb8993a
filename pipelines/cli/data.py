"""The commands that look at data files: `init` and `inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from data_contracts.errors import DataError

if TYPE_CHECKING:
    from data_contracts.readers.text.times import Clock

app = typer.Typer()

Timezone = Annotated[str, typer.Option(help="Of times without an offset, such as Europe/Oslo.")]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="Whether 01/02/2026 is in February."),
]
Missing = Annotated[list[float] | None, typer.Option(help="A number that stands for no value.")]
GoodQuality = Annotated[list[str] | None, typer.Option(help="A quality code to trust.")]


def _clock(**given: object) -> "Clock":
    from pipelines.sensors.settings import SensorsSettings
    from pipelines.site.settings import parse

    settings = {key: value for key, value in given.items() if value is not None}
    return parse(SensorsSettings, {"kind": "sensors", "files": "*", **settings}).clock()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds your data files.")] = Path(),
    timezone: Timezone = "UTC",
    day_first: DayFirst = None,
    missing: Missing = None,
    good_quality: GoodQuality = None,
) -> None:
    """Draft plantwatch.toml and a manifest from the data files in a folder."""
    from pipelines.drafting.site_file import draft_site

    clock = _clock(
        timezone=timezone, day_first=day_first, missing=missing, good_quality=good_quality
    )
    typer.echo("\n".join(draft_site(folder, clock)))


@app.command()
def inspect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings or exports.")],
    timezone: Timezone = "UTC",
    day_first: DayFirst = None,
    missing: Missing = None,
    good_quality: GoodQuality = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per file.")] = False,
) -> None:
    """Show how a file is read, and what is assumed. Needs no site."""
    from pipelines.drafting import inspection

    clock = _clock(
        timezone=timezone, day_first=day_first, missing=missing, good_quality=good_quality
    )
    failed = False
    for file in files:
        try:
            seen = inspection.inspect(file, clock)
        except DataError as error:
            typer.echo(f"Error: {file}: {error}.", err=True)
            failed = True
        else:
            typer.echo(json.dumps(seen.record()) if as_json else seen.text())
    raise typer.Exit(int(failed))
