"""The commands that list models, choose among them, and tell them what is normal."""

import datetime as dt
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from pipelines.cli.options import MonitorArgument, MonitorsArgument, SiteOption
from pipelines.cli.running import execute
from pipelines.errors import SiteError

if TYPE_CHECKING:
    from pipelines.registry.store import Store

app = typer.Typer()


@app.command()
def models(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """List the versions, with their aliases, scores and data."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site.file import load_site

    loaded = load_site(site)
    with open_store(loaded.state) as store:
        for name in monitors or loaded.monitors:
            table = versions.overview(store, loaded.monitor(name).name)
            for row in table.itertuples():
                alias = f" @{row.alias}" * bool(row.alias)
                typer.echo(f"{name} {row.version}{alias}, trained {row.trained:%Y-%m-%d %H:%M} UTC")
                for column in ("data", "scores", "decision"):
                    typer.echo(f"  {column:<10}{getattr(row, column)}")
            if table.empty:
                typer.echo(f"{name}: no versions yet")


@app.command()
def promote(
    monitor: MonitorArgument,
    version: Annotated[int | None, typer.Argument(min=1, help="Default: the challenger.")] = None,
    site: SiteOption = None,
) -> None:
    """Make a version the champion, whatever the gate said."""
    from pipelines.registry import gate

    _move(site, monitor, lambda store: gate.promote(store, monitor, version), "")


@app.command()
def rollback(monitor: MonitorArgument, site: SiteOption = None) -> None:
    """Go back to the champion before this one, and keep it."""
    from pipelines.registry import gate

    hold = " No later version takes its place until you use `plantwatch promote`."
    _move(site, monitor, lambda store: gate.rollback(store, monitor), hold)


def _move(site: str | None, name: str, move: Callable[["Store"], int], remark: str) -> None:
    """Then judge again, so that the report is the new champion's."""
    from pipelines.registry.store import open_store
    from pipelines.site.file import load_site

    loaded = load_site(site)
    monitor = loaded.monitor(name)
    with monitor.lock("alias"), open_store(loaded.state) as store:
        typer.echo(f"Version {move(store)} is the champion of {name}.{remark}")
    execute(loaded, [monitor], "assess")


@app.command()
def accept(
    monitor: MonitorArgument,
    note: Annotated[str, typer.Option(help="What was done. It is kept, and shown in the report.")],
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[TAG|MACHINE]", help="Default: the whole process, or the only machine."
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When it was done, as 2026-03-01T14:00, in UTC unless it has an offset. "
            "Default: the alarm's onset, or the machine's latest recording.",
        ),
    ] = None,
    site: SiteOption = None,
) -> None:
    """Record a new baseline after a repair or a recalibration."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site.file import load_site

    loaded = load_site(site)
    chosen = loaded.monitor(monitor)
    try:
        start = dt.datetime.fromisoformat(since) if since else None
    except ValueError:
        raise SiteError(f'--since: "{since}" is no time. Write it as 2026-03-01T14:00.') from None
    with chosen.lock("judging"), open_store(loaded.state) as store:
        typer.echo(chosen.accept(versions.champion_of(store, monitor), subject, start, note))
    typer.echo(
        f"It takes effect with the next training. To have that now: plantwatch run {monitor}"
    )
