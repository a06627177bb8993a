"""The commands that look at data files: `init` and `inspect`."""

import typer

app = typer.Typer()
