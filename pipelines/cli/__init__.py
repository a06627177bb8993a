"""The `plantwatch` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys

import typer

from pipelines.cli import data, findings, registry, running, scoring, study
from pipelines.errors import USER_ERRORS

app = typer.Typer(
    help="Tells a plant which gearbox or bearing is damaged, and which sensor is wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (running, findings, data, scoring, study, registry):
    app.add_typer(group.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may lie outside the console's code page
        sys.stdout.reconfigure(errors="replace")
    # Importing Dagster and MLflow makes a million lasting objects, and each sweep walks them all.
    gc.set_threshold(200_000, 20, 20)
    # Triton, which comes with torch on Linux, would report all that is left as leaked.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    try:
        app()
    except (*USER_ERRORS, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
