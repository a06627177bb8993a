"""A released lake's estimates and alarms, which stand as they were given."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from data_contracts import parquet, tables
from data_contracts.lake.history import History
from data_contracts.lake.migration import Released, replace_all
from data_contracts.lake.stored import Partitioned, partition_name
from ml_core.sensors.detection.alarms import as_json
from pipelines.sensors.alarm_table import table_of
from pipelines.sensors.segments import RELEASED, Judged
from pipelines.sensors.terms import Term, Terms
from pipelines.site.monitor import Monitor


def migrate_assessments(monitor: Monitor, released: Released) -> None:
    """The version that judged them keeps its term, and goes on from their standing alarms."""
    estimates, stored = released("assessments"), released("alarms")
    if not estimates or not stored:
        return
    judged, segments, version = Judged(monitor.folder), [], 0
    for rows in _whole_times(estimates):
        start, version = rows.time.iloc[0], int(rows.model_version.iloc[-1])
        judged.estimates.put(partition_name(start), rows.assign(sound_estimate=False))
        segments.append(
            dict.fromkeys(("source", "digest", "run_id", "state"), RELEASED)
            | {"start": start, "last": rows.time.iloc[-1], "key": f"{RELEASED} {start}"}
            | {"final": "[]", "pending": "[]"}
        )
    if not segments:
        return
    old = parquet.read_table(stored)
    others = tables.records(old.filter(["file", "model_version", "size_sd"]))
    alarms = [own | as_json(row) for row, own in zip(old.itertuples(), others, strict=True)]
    replace_all(Partitioned(monitor.folder, tables.ALARMS), table_of(alarms))
    last = segments[-1]["last"]
    segments[-1] |= {
        "digest": History(monitor.folder).digest_until(last),
        "final": json.dumps([alarm for alarm in alarms if not alarm["ongoing"]]),
        "pending": json.dumps([alarm for alarm in alarms if alarm["ongoing"]]),
    }
    terms = [Term(tables.EARLIEST, version)]
    judged.commit(segments, Terms(terms, segments[0]["start"], last, released_to=last))


def _whole_times(path: Path) -> Iterator[pd.DataFrame]:
    """The file's rows in pieces, with all the tags of a time in one."""
    parts, left = parquet.parts_of(path), list[pd.DataFrame]()
    for number, part in enumerate(parts, start=1):
        rows = pd.concat([*left, part(None).to_pandas()], ignore_index=True)
        whole = (rows.time < rows.time.max()) | (number == len(parts))
        left = [rows[~whole]]
        if whole.any():
            yield rows[whole]
