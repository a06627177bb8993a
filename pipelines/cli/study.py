"""The command that runs the papers' experiments: `study`."""

from typing import Annotated

import typer

from pipelines.cli.options import MonitorArgument, SiteOption
from pipelines.errors import SiteError

app = typer.Typer()


@app.command()
def study(
    monitor: MonitorArgument,
    quick: Annotated[
        bool, typer.Option("--quick", help="Small networks, briefly trained: minutes on a CPU.")
    ] = False,
    width: Annotated[
        int | None, typer.Option(min=2, max=1024, help="Of the papers' networks.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Of the papers' networks.")
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say how long it would take.")
    ] = False,
    site: SiteOption = None,
) -> None:
    """Run the papers' experiments on a monitor's data. It resumes where it stopped."""
    from pipelines.site.file import load_site
    from pipelines.study.base import Size

    loaded, size = load_site(site), Size(quick, width, epochs)
    chosen = loaded.monitor(monitor)
    typer.echo(f"{monitor}: reading the data and timing a few steps of each model", err=True)
    if estimate:
        from pipelines.steps.trials import plan

        typer.echo(plan(chosen, size).summary)
        return

    from pipelines.orchestration.running import run_job
    from pipelines.orchestration.study import study_jobs

    config = {"resources": {"size": {"config": {"quick": quick, **size.overrides}}}}
    result = run_job(loaded, study_jobs(chosen)[0], config)
    if result.error:
        raise SiteError(f"{monitor}: {result.error}")
    typer.echo(f"{monitor}{' (simulated data)' * chosen.settings.simulated}, size: {size}\n")
    typer.echo(f"{result.last['tables']}\n{result.last['summary']}")
