"""The command that runs the papers' experiments: `study`."""

import typer

app = typer.Typer()
