"""A vibration monitor's part of the report: a page for each machine."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint
from ml_core.vibration.diagnosis import UNUSABLE, Diagnoser
from pipelines.registry.version import Version
from pipelines.reports.findings import TONES
from pipelines.reports.pages import Badge, Block, Draft, Heading, Link, Page, Table, Text, page_name
from pipelines.roles import Pages
from pipelines.vibration import data, exhibits, wording
from pipelines.vibration.assessor import VibrationAssessor
from pipelines.vibration.dataset import VibrationDataset
from pipelines.vibration.states import HOLD

MOST_EXHIBITS = 8
MOST_LISTED = 200
BY_URGENCY = ["learning", "ok", "repaired", "alert", "danger"]


class VibrationPages(Pages):
    @cached_property
    def rows(self) -> pd.DataFrame:
        """Oldest first. `current` marks those that stand for the present."""
        rows = VibrationAssessor(self.monitor).rows
        usable = rows.verdict != UNUSABLE
        latest = rows["at"].where(usable).groupby(rows.series).transform("max")
        recent = (rows["at"] == latest) | (rows.time > latest - HOLD)
        return rows.assign(current=usable & recent).sort_values(
            "time", kind="stable", na_position="first"
        )

    @cached_property
    def catalogue(self) -> pd.DataFrame:
        return VibrationDataset(self.monitor).store.catalogue().set_index("recording")

    def overview(self) -> list[Block]:
        if self.rows.empty:
            return [Text("No recording has been diagnosed. Those without a label are.")]
        rows = self.rows
        last = rows.sort_values("at", kind="stable").drop_duplicates("series", keep="last")
        urgency = last.state.mask(last.repaired, "repaired").map(BY_URGENCY.index)
        states = urgency.groupby(last.name).max().map(BY_URGENCY.__getitem__)
        current = rows[rows.current].groupby("name")
        table = pd.DataFrame(
            {
                "Machine": {name: Link(name, page_name("machine", name)) for name in states.index},
                "State": states.map(lambda s: Badge(s, (TONES | {"ok": "good"}).get(s, "plain"))),
                "Health index": current.health_index.max(),
                "Recordings": rows.groupby("name").size(),
                "Latest judged": current.time.max(),
            }
        )
        return [Heading("Machines"), Table(table.dropna(axis=1, how="all"))]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        shown = self.rows[["recording", "key", "model_version", "file", "time", "recorded_at"]]
        hashes = pd.util.hash_pandas_object(shown, index=False, categorize=False).to_numpy()
        for name, rows in self.rows.groupby("name").indices.items():
            key = fingerprint(hashes[rows].sum(), self.monitor.machines.get(str(name)))
            build = partial(self._page, str(name), rows, champion)
            yield Draft(page_name("machine", str(name)), key, build)

    def _page(self, name: str, places: np.ndarray, champion: Version) -> Page:
        own, dataset = self.rows.iloc[places], VibrationDataset(self.monitor)
        latest = own[own.current][::-1]
        # Of dated recordings the latest with each verdict; faults before health.
        cases = latest[latest.time.isna() | ~latest.verdict.duplicated()]
        cases = cases.sort_values("faulty", ascending=False, kind="stable").head(MOST_EXHIBITS)
        sources = tables.records(self.catalogue.reindex(cases.recording))
        blocks: list[Block] = []
        trend = exhibits.trend(own)
        for row, source in zip(tables.records(cases), sources, strict=True):
            blocks += [*exhibits.summary(row | {"rpm": source["rpm"]}), *trend]
            trend = []
            if source["kept"]:
                source["machine"] = row["machine"] or dataset.only_machine()
                recording = data.recording_of(
                    dataset.store, source | {"length": int(source["length"])}
                )
                model = cast(Diagnoser, champion.load())
                blocks += exhibits.evidence(row, model, recording, self.monitor.machines)
        listed = own[::-1].head(MOST_LISTED)
        table = pd.DataFrame(
            {
                "Recorded": listed.time.astype(object).fillna(listed.recorded_at),
                "File": listed.file,
                "Verdict": list(map(exhibits.badge, listed.verdict, listed.faulty)),
                "Confidence": listed.confidence.map(wording.confidence),
                "Why": listed.evidence.fillna(listed.reason),
                "Model": listed.model_version,
            }
        )
        title = "All recordings" if len(own) == len(listed) else f"The latest {len(listed)}"
        return Page(name, [*blocks, Heading(title), Table(table.dropna(axis=1, how="all"))])
