"""Has a monitor's champion judge files or samples, and changes no state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data_contracts.errors import DataError
from pipelines.registry import glance
from pipelines.registry.location import database_of
from pipelines.registry.version import Version, no_champion
from pipelines.reports.html import write_single
from pipelines.reports.pages import Block, Page, Text
from pipelines.roles import Scored, Scorer, ScoreRequest
from pipelines.site.monitor import Monitor

MOST_EXHIBITS = 50  # further files get a line each


def score(
    monitor: Monitor, request: ScoreRequest, report: Path | None
) -> Iterator[Scored | DataError]:
    """`report` is written once all have been given."""
    blocks, shown = list[Block](), 0
    with _champion(monitor) as champion:
        for result in Scorer.of(monitor).score(champion, request):
            yield result
            if report and isinstance(result, Scored):
                blocks += result.exhibit() if shown < MOST_EXHIBITS else [Text(result.text)]
                shown += 1
            elif report:
                blocks.append(Text(f"Not judged: {result}"))
    if report:
        title = f"Judged by {monitor.name}, version {champion.version}"
        write_single(Page(title, blocks, monitor.settings.simulated), report, monitor.zone)


@contextmanager
def _champion(monitor: Monitor) -> Iterator[Version]:
    """Importing MLflow takes longer than scoring, so it is asked only where a glance won't do."""
    if (database := database_of(monitor.state)) and not database.exists():
        raise no_champion(monitor.name)
    if champion := glance.champion(monitor.state, monitor.name):
        yield champion
        return
    from pipelines.registry import store, versions

    with store.open_store(monitor.state) as opened:
        yield versions.champion_of(opened, monitor.name)
