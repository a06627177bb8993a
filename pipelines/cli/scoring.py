"""The command that judges single files: `score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli.options import MonitorArgument, SiteOption
from pipelines.errors import SiteError

MOST_EXHIBITS = 50  # further files get a line each
app = typer.Typer()


@app.command()
def score(
    monitor: MonitorArgument,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Default: those in --manifest.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Lists recordings, with their rates and speeds.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write Parquet here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the evidence, as one HTML file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per file.")] = False,
    rate_hz: Annotated[float | None, typer.Option(help="The recordings' sampling rate.")] = None,
    rpm: Annotated[float | None, typer.Option(help="Their nominal shaft speed.")] = None,
    channel: Annotated[
        str | None, typer.Option(help="The channel to read; join several by +.")
    ] = None,
    machine: Annotated[str | None, typer.Option(help="The machine that they are from.")] = None,
    site: SiteOption = None,
) -> None:
    """Judge each file alone with the champion. Changes no state."""
    from pipelines.reports.pages import Block, Page, Text
    from pipelines.site.file import load_site
    from pipelines.roles import Scored
    from pipelines.roles import ScoreRequest

    loaded = load_site(site)
    chosen = loaded.monitor(monitor)
    if not files and not manifest:
        raise SiteError("Name the files to score, or a --manifest that lists them.")
    if report and report.suffix.lower() not in (".html", ".htm"):  # such as a file to score
        raise SiteError(f"--report names the file to write, which must end in .html, not {report}.")
    facts = {"rate_hz": rate_hz, "rpm": rpm, "channel": channel, "machine": machine}
    request = ScoreRequest(
        files or [], manifest, out, {k: v for k, v in facts.items() if v is not None}
    )

    from pipelines.registry import versions
    from pipelines.registry.store import database_of, open_store

    if (database := database_of(loaded.state)) and not database.exists():
        raise versions.no_champion(monitor)
    if chosen.settings.simulated:
        typer.echo("This model was trained on simulated data.", err=True)
    failed, blocks, shown = False, list[Block](), 0
    with open_store(loaded.state) as store:
        champion = versions.champion_of(store, monitor)
        for result in chosen.score(champion, request):
            if isinstance(result, Scored):
                typer.echo(json.dumps(result.record) if as_json else result.text)
                if report:
                    blocks += result.exhibit() if shown < MOST_EXHIBITS else [Text(result.text)]
                    shown += 1
            else:
                typer.echo(f"Error: {result}", err=True)
                blocks.append(Text(f"Not judged: {result}"))
                failed = True
    if report:
        from pipelines.reports.html import write_single

        title = f"Judged by {monitor}, version {champion.version}"
        write_single(Page(title, blocks, chosen.settings.simulated), report)
    raise typer.Exit(int(failed))
