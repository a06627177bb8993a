"""Alarms as rows of `tables.ALARMS`, and back."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Partitioned
from ml_core.sensors.detection.alarms import Alarm, Part
from pipelines.site.monitor import Monitor


def table_of(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """From what `as_json` gives, with any of the table's other columns."""
    rows = pd.DataFrame(
        [
            {**r, "tags": [part["tag"] for part in r["parts"]], "parts": json.dumps(r["parts"])}
            for r in records
        ],
        columns=list(tables.ALARMS.columns),
    )
    times = {k: pd.to_datetime(rows[k], utc=True, format="ISO8601") for k in ("start", "end")}
    return tables.ALARMS.of(rows.assign(**times, model_version=rows.model_version.fillna(0)))


def alarm_of(row: Any) -> Alarm:
    tag, size = (None if pd.isna(value) else value for value in (row.tag, row.size))
    parts = [Part(**part) for part in json.loads(row.parts)]
    rest = list(row.also), bool(row.ongoing), row.cause, row.evidence, parts
    return Alarm(tag, row.kind, row.start, row.end, size, *rest)


def naming(alarms: pd.DataFrame, tag: str) -> pd.DataFrame:
    """Those that the tag has a part in."""
    return alarms[alarms.tags.map(lambda tags: tag in tags).astype(bool)]


def stored_alarms(monitor: Monitor) -> pd.DataFrame:
    return Partitioned(monitor.folder, tables.ALARMS).read()
