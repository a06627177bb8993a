"""The arguments that several commands take."""

from typing import Annotated

import typer

SiteOption = Annotated[
    str | None,
    typer.Option(
        "--site", metavar="DIR", help="The site. Default: PLANTWATCH_SITE, else the current folder."
    ),
]
MonitorArgument = Annotated[str, typer.Argument(help="A monitor's name in plantwatch.toml.")]
MonitorsArgument = Annotated[list[str] | None, typer.Argument(help="Default: all of them.")]
