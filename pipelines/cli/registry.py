"""The commands that list models and choose among them."""

from typing import Annotated

import typer

from pipelines.cli.options import MonitorArgument, MonitorsArgument, SiteOption

app = typer.Typer()


@app.command()
def models(monitors: MonitorsArgument = None, site: SiteOption = None) -> None:
    """List the registered versions, with their aliases and scores."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site import load_site

    loaded = load_site(site)
    with open_store(loaded.state) as store:
        for name in monitors or loaded.monitors:
            aliases = versions.aliases(store, loaded.monitor(name).name)
            registered = versions.all_versions(store, name)
            for version in registered:
                held = "".join(f" @{k}" for k, v in aliases.items() if v == int(version.version))
                typer.echo(f"{name} {version.version}{held}: {version.description}")
            if not registered:
                typer.echo(f"{name}: no versions yet")


@app.command()
def promote(
    monitor: MonitorArgument,
    version: Annotated[int | None, typer.Argument(min=1, help="Default: the challenger.")] = None,
    site: SiteOption = None,
) -> None:
    """Make a version the champion."""
    from pipelines.registry import versions
    from pipelines.registry.store import open_store
    from pipelines.site import load_site

    loaded = load_site(site)
    with open_store(loaded.state) as store:
        number = versions.promote(store, loaded.monitor(monitor).name, version)
    typer.echo(f"Version {number} is the champion of {monitor}. The next run assesses with it.")
