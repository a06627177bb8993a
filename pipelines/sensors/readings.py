"""Some tags' readings over a period, with their estimates where they have been judged."""

from collections.abc import Sequence

import pandas as pd

from data_contracts import tables
from data_contracts.errors import suggestion
from data_contracts.lake.history import History
from pipelines.errors import SiteError
from pipelines.sensors.segments import Judged
from pipelines.sensors.terms import TICK
from pipelines.site.monitor import Monitor

COLUMNS = ["time", "tag", "measured", "estimate", "low", "high", "status"]


def known(tags: Sequence[str], history: History) -> list[str]:
    for tag in set(tags).difference(history.tags):
        raise SiteError(f'"{tag}" is no tag. {suggestion(tag, history.tags)}')
    return list(dict.fromkeys(tags))


def between(
    monitor: Monitor,
    first: pd.Timestamp,
    last: pd.Timestamp,
    tags: Sequence[str],
    columns: list[str] = COLUMNS,
) -> pd.DataFrame:
    """A row per time and tag, in order of time."""
    history, judged = History(monitor.folder), Judged(monitor.folder)
    tags, starts = known(tags, history) or history.tags, judged.with_rows.start
    parts = [judged.between(first, last, columns[1:], tag=tags)]
    if first <= (learned_to := min([last, *(starts[:1] - TICK)])):
        for start in history.within(first, learned_to).start:
            wide = history.period(start, tags)[first:learned_to].rename_axis(columns="tag")
            parts.insert(-1, wide.stack().reset_index(name="measured"))
    types = {name: tables.ESTIMATES.types[name] for name in columns}
    return pd.concat(parts, ignore_index=True)[columns].astype(types)
