"""The arguments that several commands take, and the site that they name."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pipelines.api import Site

SiteOption = Annotated[
    str | None,
    typer.Option(
        "--site", metavar="DIR", help="The site. Default: PLANTWATCH_SITE, else the current folder."
    ),
]
MonitorArgument = Annotated[str, typer.Argument(help="A monitor's name in plantwatch.toml.")]
MonitorsArgument = Annotated[list[str] | None, typer.Argument(help="Default: all of them.")]
NoteOption = Annotated[str | None, typer.Option(help="Why. It is kept in the journal.")]
JsonOption = Annotated[bool, typer.Option("--json", help="One JSON object per line.")]
TIME_FORM = "Write it as 2026-03-01T14:00, in UTC unless it has an offset."
FromOption = Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_FORM)]
UntilOption = Annotated[
    str | None, typer.Option("--until", metavar="TIME", help="A date counts to its end.")
]


def opened(folder: str | None) -> Site:
    from pipelines.api import Site  # not for `--help`

    return Site(folder)
