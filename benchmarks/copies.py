"""Makes a lake large, by copying what a real run has left in it under other names."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.lake.keyed import Keyed
from data_contracts.lake.stored import Partitioned, Single
from pipelines.registry import versions
from pipelines.registry.store import open_store
from pipelines.reports.pages import page_name
from pipelines.sensors.pages import SensorsPages
from pipelines.site.monitor import Monitor
from pipelines.vibration.pages import VibrationPages


def mark(copy: int) -> str:
    return f"_{copy}" * bool(copy)


def copied(rows: pd.DataFrame, count: int, *named: str) -> pd.DataFrame:
    """Each row so many times in a row, with a mark on what the columns `named` hold."""
    marks = pd.array([mark(n) for n in range(count)] * len(rows), "str")
    rows = rows.loc[rows.index.repeat(count)].reset_index(drop=True)
    return rows.assign(**{name: rows[name].astype("str") + marks for name in named})


def copy_table(
    monitor: Monitor, table: tables.Table, change: Callable[[pd.DataFrame], pd.DataFrame]
) -> None:
    stored = Partitioned(monitor.folder, table)
    for name in stored.names():
        stored.put(name, change(stored.read(names=[name])))


def copy_findings(monitor: Monitor, count: int, kind: str) -> None:
    def change(rows: pd.DataFrame) -> pd.DataFrame:
        rows = copied(rows, count, "subject", "owner", "recording")
        ids = pd.util.hash_pandas_object(rows[["id", "subject"]]).map("{:016x}".format).str[:10]
        return rows.assign(id=ids, page=[page_name(kind, name) for name in rows.subject])

    copy_table(monitor, tables.FINDINGS, change)


def copy_machine(monitor: Monitor, count: int) -> None:
    def by_month(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        return copied(rows, count, "machine", "recording").assign(**{column: lambda r: r.time})

    for table in (tables.CATALOGUE, tables.VERDICTS):
        stored = Partitioned(monitor.folder, table)
        stored.update(by_month(stored.read(), str(table.by)), table.of())
    indicators = Keyed(monitor.folder, tables.INDICATORS)
    values = indicators.values().items()
    indicators.put({r + mark(n): ("", value) for r, value in values for n in range(count)})
    watches = Single(monitor.folder, tables.WATCHES)
    watches.write(copied(watches.read(), count, "machine", "place"))
    copy_findings(monitor, count, "machine")
    VibrationPages(monitor).summarise()


def copy_tags(monitor: Monitor, count: int) -> None:
    def estimates(rows: pd.DataFrame) -> pd.DataFrame:
        """Each copy is a little off, or the files would compress as real ones do not."""
        rows, numbers = copied(rows, count, "tag"), ["measured", "estimate", "low", "high"]
        noise = np.random.default_rng(0).normal(0, 0.01, (len(rows), 1))
        return rows.assign(**(rows[numbers] + noise))

    def alarms(rows: pd.DataFrame) -> pd.DataFrame:
        rows = copied(rows.dropna(subset="tag"), count, "tag")
        own = zip(rows.tag, map(json.loads, rows.parts), strict=True)
        parts = [json.dumps([first | {"tag": tag}]) for tag, (first, *_) in own]
        return rows.assign(tags=[[tag] for tag in rows.tag], parts=parts)

    def of_tags(table: pd.DataFrame) -> pd.DataFrame:
        rows = table.reset_index()
        named = {rows.columns[0], "tag"}
        return copied(rows, count, *named).set_index(rows.columns[0])

    copy_table(monitor, tables.ESTIMATES, estimates)
    copy_table(monitor, tables.ALARMS, alarms)
    copy_findings(monitor, count, "tag")
    periods, remark = (index := Single(monitor.folder, tables.PERIODS)).read_with_remark()
    remark["plan"]["tags"] = [t + mark(n) for t in remark["plan"]["tags"] for n in range(count)]
    index.write(periods, remark)
    Single(monitor.folder, tables.OVERVIEW).path.unlink()
    with open_store(monitor.state) as store:
        champion = versions.champion_of(store, monitor.name)
        scores = champion.evaluation()
    scores = replace(scores, tables={k: of_tags(v) for k, v in scores.tables.items()})
    next(SensorsPages(monitor).drafts(replace(champion, evaluation=lambda: scores)))
