"""A vibration monitor's part of the report: a page for each machine."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, cast

import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint, table_fingerprint
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.diagnosis import Diagnoser
from pipelines.findings.journal import Journal
from pipelines.registry.version import Version
from pipelines.reports import journal, subjects
from pipelines.reports.pages import Block, Draft, Heading, Link, Noted, Page, Table, Text, page_name
from pipelines.roles import Pages
from pipelines.vibration import exhibits, spectra, summaries
from pipelines.vibration.assessor import VibrationAssessor
from pipelines.vibration.by_machine import ByMachine
from pipelines.vibration.renewals import renewals
from pipelines.vibration.trend_charts import USUAL, Trends

MOST_EXHIBITS = 4
MOST_LISTED = 200
Address = Callable[[str], str]
"""A recording's, by its id."""


class VibrationPages(Pages):
    def overview(self) -> list[Block]:
        if subjects.stored(self.monitor).read().empty:
            return [Text("No recording has been diagnosed. Those without a label are.")]
        return [Heading("Machines")]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        entries = Journal(self.folder).read()
        said = {name: table_fingerprint(own) for name, own in entries.groupby("subject")}
        for name, key in self.summarise().items():
            key = fingerprint(key, self.monitor.machine(name), said.get(name))
            yield Draft(page_name("machine", name), key, partial(self.page, name, champion))

    def summarise(self) -> dict[str, str]:
        """Brings the machines' own files and the table `subjects` up to date. Returns the keys."""
        assessor, files = VibrationAssessor(self.monitor), ByMachine(self.monitor)
        stored = subjects.stored(self.monitor)
        before = {row["name"]: row for row in tables.records(stored.read())}
        keys = files.update(assessor.rows, {n: row["key"] for n, row in before.items()})
        rows = {
            name: before[name]
            if key == before.get(name, {}).get("key")
            else summaries.summary(files.read(name, self.renewals)) | {"key": key}
            for name, key in keys.items()
        }
        if rows != before:
            stored.write(tables.SUBJECTS.of(rows.values()))
        return keys

    def page(self, subject: str, champion: Version | None = None) -> Page:
        rows = ByMachine(self.monitor).read(subject, self.renewals, [*USUAL, *exhibits.INDICATORS])
        trends = map(Trends(self.monitor, rows).chart, USUAL)
        blocks: list[Block] = [*points(rows), *filter(None, trends)]
        worst = summaries.telling(rows).query("strongest_at.isna()").head(MOST_EXHIBITS)
        waveforms = {own.id: own for own in spectra.kept(self.monitor, worst)}
        for row in answers(worst):
            blocks += exhibits.summary(row) + exhibits.indicators(row)
            if own := waveforms.get(row["recording"]):
                model = cast(Diagnoser, champion.load()) if champion else None
                geometry = self.monitor.machine(row["geometry"]).kinematics()
                blocks += exhibits.evidence(row, model, own.recording, geometry)
        blocks += journal.listed(journal.about(self.monitor, subject), "subject")
        title = "All recordings" if len(rows) <= MOST_LISTED else f"The latest {MOST_LISTED}"
        return Page(subject, [*blocks, Heading(title), recordings(rows[::-1].head(MOST_LISTED))])

    @cached_property
    def renewals(self) -> pd.DataFrame:
        return renewals(self.monitor)


def answers(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """As `exhibits` takes them."""
    return [
        row | {"faulty": (row["grade"] or 0) >= SYMPTOM, "words": summaries.verdict(row)}
        for row in tables.records(rows)
    ]


def points(rows: pd.DataFrame, address: Address | None = None) -> list[Block]:
    """A row for each, unless the machine has only one."""
    if rows.point.nunique(dropna=False) < 2:
        return []
    found = [
        summaries.summary(own) | {"name": point, "description": None}
        for point, own in rows.groupby(rows.point.fillna("no point"))
    ]
    linked = pd.DataFrame(
        row | {"page": address(str(row["recording"])) if address else None} for row in found
    )
    table = subjects.listed(subjects.ranked(linked))
    return [Heading("Points"), Table(table.rename(columns={"Name": "Point"}))]


def recordings(rows: pd.DataFrame, address: Address | None = None) -> Table:
    table = pd.DataFrame(
        {
            "Recorded": row["time"] or row["recorded_at"],
            "Point": row["point"],
            "File": Link(row["file"], address(row["recording"])) if address else row["file"],
            "Verdict": Noted(
                exhibits.badge(row["words"], row["faulty"]), [f"version {row['model_version']}"]
            ),
            "Why": row["evidence"] or row["reason"],
        }
        for row in answers(rows)
    )
    return Table(table.dropna(axis=1, how="all"))
