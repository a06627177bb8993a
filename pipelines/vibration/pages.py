"""A vibration monitor's part of the report: a page for each machine."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.diagnosis import UNKNOWN, Diagnoser
from pipelines.registry.version import Version
from pipelines.reports.findings import TONES
from pipelines.reports.pages import Badge, Block, Draft, Heading, Link, Page, Table, Text, page_name
from pipelines.roles import Pages
from pipelines.vibration import blame, data, exhibits, trend_charts
from pipelines.vibration.assessor import VibrationAssessor

MOST_EXHIBITS = 4
MOST_LISTED = 200
BY_URGENCY = ["ok", "learning", "repaired", "alert", "danger"]


class VibrationPages(Pages):
    @cached_property
    def assessor(self) -> VibrationAssessor:
        return VibrationAssessor(self.monitor)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Oldest first. `last` marks each series' last, and `current` its last that was judged."""
        rows = self.assessor.rows
        judged = rows.series.where(rows.grade.notna())
        return rows.assign(
            last=~rows.series.duplicated(keep="last"),
            current=judged.notna() & ~judged.duplicated(keep="last"),
            faulty=rows.grade >= SYMPTOM,
            urgency=rows.state.mask(rows.renewed, "repaired").map(BY_URGENCY.index),
        ).sort_values("time", kind="stable", na_position="first")

    @cached_property
    def catalogue(self) -> pd.DataFrame:
        return self.assessor.store.catalogue().set_index("recording")

    def overview(self) -> list[Block]:
        if self.rows.empty:
            return [Text("No recording has been diagnosed. Those without a label are.")]
        table = _summary(self.rows, self.rows.name)
        table.insert(0, "Machine", [Link(name, page_name("machine", name)) for name in table.index])
        return [Heading("Machines"), Table(table)]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        shown = ["recording", "key", "condition", "chain", "model_version", "file", "recorded_at"]
        hashes = data.numbers_of(self.rows[[*shown, "renewed"]])
        for name, rows in self.rows.groupby("name").indices.items():
            key = fingerprint(hashes[rows].sum(), self.monitor.machine(str(name)))
            build = partial(self._page, str(name), rows, champion)
            yield Draft(page_name("machine", str(name)), key, build)

    def _page(self, name: str, places: np.ndarray, champion: Version) -> Page:
        own, blocks = self.rows.iloc[places], list[Block]()
        sources = blame.sources(own)
        if own.point.nunique(dropna=False) > 1:
            table = _summary(own, own.point.fillna("no point"))
            strongest = sources[own.current].groupby(own.point.fillna("no point")).last()
            table = table.assign(**{"Strongest at": strongest}).dropna(axis=1, how="all")
            blocks += [Heading("Points"), Table(table.rename_axis("Point").reset_index())]
        blocks += trend_charts.of_machine(own, self.monitor.machine(name).train())
        cases = own.assign(carried=sources.notna())[own.current][::-1]
        cases = cases.sort_values(["carried", "urgency"], ascending=[True, False], kind="stable")
        for row in tables.records(cases[~cases.carried].head(MOST_EXHIBITS)):
            blocks += self._exhibit(row, champion)
        listed = own[::-1].head(MOST_LISTED)
        verdicts = listed.verdict.mask(listed.running.eq(False).fillna(False), "at rest")
        verdicts = verdicts.mask((verdicts == UNKNOWN) & (listed.grade < SYMPTOM), "learning")
        verdicts = verdicts.mask(sources.notna() & listed.faulty, "from " + sources)
        table = pd.DataFrame(
            {
                "Recorded": listed.time.astype(object).fillna(listed.recorded_at),
                "Point": listed.point,
                "File": listed.file,
                "Verdict": list(map(exhibits.badge, verdicts, listed.faulty, strict=True)),
                "Why": listed.evidence.fillna(listed.reason),
                "Model": listed.model_version,
            }
        )
        title = "All recordings" if len(own) == len(listed) else f"The latest {len(listed)}"
        return Page(name, [*blocks, Heading(title), Table(table.dropna(axis=1, how="all"))])

    def _exhibit(self, row: dict[str, Any], champion: Version) -> list[Block]:
        (source,) = tables.records(self.catalogue.reindex([row["recording"]]))
        blocks = exhibits.summary(row | {"rpm": source["rpm"]})
        for seen in self.assessor.watches.measurements.read([row["recording"]]).values():
            blocks.append(exhibits.indicators(seen, row["channel"]))
        if source["kept"]:
            recording = data.recording_of(self.assessor.store, source)
            blocks += exhibits.evidence(
                row, cast(Diagnoser, champion.load()), recording, self.monitor
            )
        return blocks


def _summary(rows: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    last, current = (rows[rows[mark]].groupby(by[rows[mark]]) for mark in ("last", "current"))
    states = last.urgency.max().map(BY_URGENCY.__getitem__)
    at_rest = rows.running.eq(False).fillna(False)[rows["last"]].groupby(by[rows["last"]]).all()
    table = pd.DataFrame(
        {
            "State": [
                Badge(
                    state + ", at rest" * bool(rests), (TONES | {"ok": "good"}).get(state, "plain")
                )
                for state, rests in zip(states, at_rest, strict=True)
            ],
            "Health index": current.health_index.max(),
            "Velocity RMS, mm/s": current.velocity_rms_mm_s.max(),
            "Recordings": rows.groupby(by).size(),
            "Latest judged": current.time.max(),
        },
        states.index,
    )
    return table.dropna(axis=1, how="all")
