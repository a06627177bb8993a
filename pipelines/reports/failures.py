"""Puts a failed step on the report's first page, and keeps it there until that step succeeds."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from data_contracts import parquet, storage
from pipelines.errors import USER_ERRORS
from pipelines.findings import webhook
from pipelines.reports import findings
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor


def _path(monitor: Monitor, asset: str) -> Path:
    return monitor.folder / "failures" / f"{asset}.parquet"


def standing(monitor: Monitor) -> list[pd.DataFrame]:
    folder = monitor.folder / "failures"
    names = sorted(name for name in storage.names_in(folder) if name.endswith(".parquet"))
    return [parquet.read_table(folder / name) for name in names]


def clear(monitor: Monitor, asset: str) -> None:
    _path(monitor, asset).unlink(missing_ok=True)


def record(monitor: Monitor, asset: str, cause: str) -> None:
    """As far as it can be done: the cause may well be a full disk."""
    from pipelines.reports.front import findings_path, write_front

    sentence = f"Its step `{asset}` failed: {cause}"
    failure = findings.Finding("failed", monitor.name, sentence, f"failed {asset}", page="")
    with suppress(*USER_ERRORS, OSError), monitor.lock("judging"):
        parquet.write_table(findings.table_of([failure]), _path(monitor, asset))
        path = findings_path(monitor)
        before = parquet.read_table(path) if path.exists() else findings.table_of([])
        table = findings.ranked(
            pd.concat([before[before.category != "failed"], *standing(monitor)])
        )
        parquet.write_table(table, path)
        write_front(load_site(monitor.root))
        webhook.notify(monitor, table)
