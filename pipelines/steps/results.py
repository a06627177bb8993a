"""Writes a monitor's findings and cleaned readings to the tables that `results` names."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from data_contracts import tables
from data_contracts.errors import DataError
from data_contracts.fingerprints import fingerprint
from data_contracts.storage import atomically
from pipelines.findings.book import Findings, failure_of
from pipelines.reports.findings import for_outside
from pipelines.roles import Outcome
from pipelines.runtime import locks
from pipelines.site.connections import resolved
from pipelines.site.monitor import Monitor

BRIEF_S = 5  # for a write that a person waits for


def write(monitor: Monitor) -> Outcome:
    if not (own := monitor.settings.results):
        return Outcome([])
    lines = [f"{_readings(monitor)} readings written to {own.readings}"] if own.readings else []
    Findings(monitor).clear(failure_of("results"))  # or the table would still say so
    if own.findings:
        lines.append(f"{write_findings(monitor, own.timeout_s)} findings in {own.findings}")
    return Outcome(lines)


def write_findings(monitor: Monitor, timeout_s: float = BRIEF_S) -> int:
    if not (own := monitor.settings.results) or not own.findings:
        return 0
    lock = locks.held(monitor.root, f"results-{monitor.slug}")
    with lock, _table(monitor, "findings", timeout_s) as table:
        rows = Findings(monitor).read().rename(columns={"start": "since", "end": "last_seen"})
        table.replace(for_outside(rows, monitor))
    return len(rows)


def _readings(monitor: Monitor) -> int:
    """A segment is noted as unknown while it is written, so a kill has it written again."""
    from pipelines.runtime.progress import progress_in_time  # every command imports this module
    from pipelines.sensors.changes import changes

    settings: Any = monitor.settings
    own, count = settings.results, 0
    since = settings.utc(own.since) if own.since else tables.EARLIEST
    path = monitor.state / "results" / f"{monitor.name}.json"
    noted = json.loads(path.read_bytes()) if path.exists() else {}
    key, progress = fingerprint(own.url, own.readings, since), progress_in_time("results: written")

    def note() -> None:
        with atomically(path) as partial:
            partial.write_text(json.dumps({key: known}), encoding="utf-8")

    with _table(monitor, "readings", own.timeout_s) as table:
        known = {} if table.is_empty() else noted.get(key, {})
        for rows, periods in changes(monitor, since, known):
            note()
            table.replace(rows, periods)
            count += len(rows)
            if len(rows):
                progress(rows.time.iloc[-1])
    note()
    return count


@contextmanager
def _table(monitor: Monitor, which: str, timeout_s: float) -> Iterator[Any]:
    from data_contracts import result_tables  # SQLAlchemy is slow to import
    from data_contracts.sources.database import Database

    own: Any = monitor.settings.results
    name, columns = getattr(own, which), getattr(result_tables, which.upper())
    try:
        with Database(resolved(own.url), monitor.root, timeout_s, read_only=False) as database:
            database.set_up()
            yield result_tables.ResultTable(database, name, columns, monitor.name)
    except DataError as error:
        raise DataError(f"The table {name} cannot be written: {error}.") from None
