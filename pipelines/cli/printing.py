"""The API's tables, for a terminal."""

import json
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.api import OnDone, Site


def as_json(table: pd.DataFrame) -> None:
    """A missing value is null, and a time is ISO 8601 in UTC."""
    for row in json.loads(table.to_json(orient="records", date_format="iso", double_precision=6)):
        typer.echo(json.dumps(row))


def as_text(table: pd.DataFrame) -> None:
    times = table.select_dtypes("datetimetz")
    shown = table.assign(**{name: times[name].dt.strftime("%Y-%m-%d %H:%M") for name in times})
    shown = shown.dropna(axis=1, how="all")
    typer.echo(shown.to_string(index=False, na_rep="", float_format="{:.4g}".format))


def findings(table: pd.DataFrame) -> None:
    for row in table.itertuples():
        monitor = row.monitor + " (simulated data)" * row.simulated
        state = f"closed ({row.closed_by})" if row.state == "closed" else row.state
        typer.echo(
            f"{row.id}  {row.severity}, {state}  {monitor}: {row.subject}, "
            f"since {row.since:%Y-%m-%d %H:%M} UTC\n  {row.sentence}"
            + f"\n  {row.action}"
            * bool(row.state != "closed" and row.action)
        )


def steps_of(site: Site) -> OnDone:
    simulated = site.monitors().set_index("monitor").simulated

    def show(monitor: str, steps: pd.DataFrame) -> None:
        typer.echo(monitor + " (simulated data)" * bool(simulated[monitor]))
        for step in steps.itertuples():
            typer.echo(f"  {step.asset:<13}" + step.summary.replace("\n", "\n" + " " * 17))

    return show
