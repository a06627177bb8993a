"""The cleaned readings that have changed since they were last handed on.

A new row changes its segment, and an alarm changes the readings back to its onset. Of a segment
that has changed, only the blocks of rows that differ are given.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint, table_fingerprint
from data_contracts.lake.history import History
from ml_core.sensors.detection.alarms import Alarm
from ml_core.sensors.replacement import FLAGS
from pipelines.sensors import export
from pipelines.sensors.alarm_table import alarm_of, stored_alarms
from pipelines.sensors.segments import Judged
from pipelines.site.monitor import Monitor

BLOCK_ROWS = 30
RECENT = 4  # segments, of which the blocks are remembered
Known = dict[str, dict[str, Any]]
"""By a segment's start: its `key`, and the digests of its `blocks`."""


def changes(
    monitor: Monitor, since: pd.Timestamp, known: Known
) -> Iterator[tuple[pd.DataFrame, list[tuple[pd.Timestamp, pd.Timestamp]]]]:
    """Rows, and the periods that they fill. `known` has them once the next are asked for."""
    judged, history = Judged(monitor.folder), History(monitor.folder)
    alarms = list(map(alarm_of, stored_alarms(monitor).itertuples()))
    segments = judged.with_rows.query("last >= @since")
    starts = [*segments.start, tables.LATEST]
    for name in set(known) - {start.isoformat() for start in starts}:
        del known[name]
    for number, (start, stop) in enumerate(pairwise(starts)):
        old = known.pop(name := start.isoformat(), {})
        own = [shown for alarm in alarms if (shown := _within(alarm, start, stop))]
        key = fingerprint(segments.key.iloc[number], stop, history.tags, own)
        if old.get("key") != key:
            values, flags = export.of_segment(judged, history, segments.iloc[[number]], alarms)
            values, flags = values[since:], flags[since:]
            edges = [start, *values.index[BLOCK_ROWS::BLOCK_ROWS], stop]
            blocks = np.arange(len(values)) // BLOCK_ROWS
            both = pd.concat([values, flags], axis=1, keys=["value", "flag"])
            digests = [
                fingerprint(edges[n : n + 2], table_fingerprint(rows))
                for n, rows in both.groupby(blocks)
            ]
            new = [n for n, digest in enumerate(digests) if digest not in old.get("blocks", ())]
            chosen = np.isin(blocks, new)
            yield _long(values[chosen], flags[chosen]), [(edges[n], edges[n + 1]) for n in new]
            old = {"key": key, "blocks": digests}
        known[name] = old if number >= len(segments) - RECENT else {"key": key}


def _within(alarm: Alarm, start: pd.Timestamp, stop: pd.Timestamp) -> list[object]:
    """All that it means for a period's readings."""
    ends = ((p.tag, stop if p.ongoing else min(stop, pd.Timestamp(p.end))) for p in alarm.parts)
    parts = sorted((tag, end) for tag, end in ends if end >= start and alarm.start < stop)
    return [max(alarm.start, start), alarm.kind, alarm.cause, alarm.also, parts] if parts else []


def _long(values: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "time": values.index.repeat(values.shape[1]),
        "tag": np.tile(values.columns, len(values)),
        "value": values.to_numpy().ravel(),
        "flag": np.array(FLAGS)[flags.to_numpy().ravel()],
    }
    return pd.DataFrame(columns)
