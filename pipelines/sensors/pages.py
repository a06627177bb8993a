"""A sensor monitor's part of the report: a page per tag, and the calibration list."""

import json
from collections.abc import Iterator
from functools import cache, cached_property, partial

import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint, table_fingerprint
from data_contracts.lake.history import History
from data_contracts.lake.stored import Single
from pipelines.findings.journal import Journal
from pipelines.registry.version import Version
from pipelines.reports import journal, subjects
from pipelines.reports.html import heading
from pipelines.reports.pages import Block, Draft, Heading, Link, Page, Row, Table, Text, page_name
from pipelines.roles import Pages
from pipelines.sensors import calibration, overview, summaries
from pipelines.sensors.alarm_table import naming, stored_alarms
from pipelines.sensors.exhibits import Exhibit
from pipelines.sensors.legend import Legend
from pipelines.sensors.segments import Judged
from pipelines.site.monitor import Monitor


class SensorsPages(Pages):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.judged, self.legend = Judged(self.folder), Legend(monitor)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return stored_alarms(self.monitor)

    @cached_property
    def details(self) -> dict[str, str]:
        rows = subjects.stored(self.monitor).read().dropna(subset="details")
        return dict(zip(rows.name.tolist(), rows.details.tolist(), strict=True))

    def overview(self) -> list[Block]:
        if self.judged.with_rows.empty:
            return [Text("No readings have been judged. Those after `train_until` are.")]
        links = [
            Link("All tags, and what to do about each", "tags.html"),
            Link("The calibration list, as CSV", "calibration.csv"),
        ]
        return [Heading("Tags"), Row(links)]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        segments, periods = self.judged.with_rows, History(self.folder).periods
        rows = int(periods.rows[periods["last"] >= self.judged.terms.first].sum())
        summary = overview.updated(self.folder, self.judged, rows)
        stored = subjects.stored(self.monitor)
        if segments.empty:
            if len(stored.read()):
                stored.write(tables.SUBJECTS.of())
            return
        places = summary.groupby("tag", observed=True, sort=False).indices
        listed = cache(partial(self._calibration, list(places), champion))
        alarms = self.alarms.assign(also=self.alarms.also.map(" ".join)).drop(columns="tags")
        said = [(self.legend.unit(tag), self.legend.of(tag).description) for tag in places]
        key = fingerprint(champion.run_id, list(segments.key[-2:]), table_fingerprint(alarms), said)
        remark = {"key": fingerprint(key, repr(self.settings.groups))}
        if stored.read_with_remark()[1] != remark:
            stored.write(self._subjects(listed(), summary, champion), remark)
        yield Draft("calibration.csv", key, lambda: listed().assign(model_version=champion.version))
        yield Draft("tags.html", key, lambda: self._tags_page(listed()))
        hashes = pd.util.hash_pandas_object(summary.drop(columns="segment"), index=False).to_numpy()
        suspects, entries = set(alarms.also[alarms.ongoing]), Journal(self.folder).read()
        deeds = entries.subject.value_counts()
        for (tag, own), words in zip(places.items(), said, strict=True):
            about = table_fingerprint(
                alarms.loc[naming(self.alarms, tag).index].reset_index(drop=True)
            )
            suspect, count = any(tag in s for s in suspects), int(deeds.get(tag, 0))
            key = fingerprint(champion.run_id, hashes[own].sum(), about, words, suspect, count)
            build = partial(self._page, tag, summary, own)
            yield Draft(page_name("tag", tag), key, build)

    def page(self, subject: str) -> Page:
        return self._page(subject, self.summary([subject]), slice(None))

    def summary(self, tags: list[str]) -> pd.DataFrame:
        return Single(self.folder, tables.OVERVIEW).where(tag=tags)

    def exhibit(self, tag: str) -> Exhibit:
        return Exhibit(json.loads(self.details[tag]), self.alarms, self.legend)

    @cached_property
    def _latest(self) -> pd.DataFrame:
        last = self.judged.with_rows["last"].max()
        columns = ["tag", "measured", "estimate", "status"]
        return self.judged.between(last - calibration.LATEST, last, columns)

    def _calibration(self, tags: list[str], champion: Version) -> pd.DataFrame:
        evaluation = champion.evaluation()
        return calibration.listed(tags, self._latest, self.alarms, evaluation, self.legend)

    def _subjects(
        self, listed: pd.DataFrame, summary: pd.DataFrame, champion: Version
    ) -> pd.DataFrame:
        details = summaries.details(listed, champion.evaluation())
        rows = summaries.of_tags(details, summary, self._latest, self.alarms, self.legend)
        groups = summaries.of_groups(
            tags := tables.SUBJECTS.of(rows), self.alarms, self.monitor.name
        )
        return pd.concat([tables.SUBJECTS.of(groups), tags], ignore_index=True)

    def _tags_page(self, listed: pd.DataFrame) -> Page:
        table = listed.assign(
            tag=[Link(tag, page_name("tag", tag)) for tag in listed.tag],
            action=listed.action.map(calibration.badge),
        )
        blocks: list[Block] = [
            Text(
                "Sizes are in each tag's own units. A tag that is not vouched for has no others "
                "that move with it, so only its gross faults are caught."
            ),
            Link("This list, as CSV", "calibration.csv"),
            Table(table.dropna(axis=1, how="all").rename(columns=heading)),
        ]
        return Page(f"The tags of {self.monitor.name}", blocks)

    def _page(self, tag: str, summary: pd.DataFrame, places: object) -> Page:
        exhibit, said = self.exhibit(tag), journal.about(self.monitor, tag)
        rows = partial(self.judged.between, columns=overview.READ[1:], tag=[tag])
        blocks = exhibit.acceptances() + exhibit.blocks(summary.iloc[places], rows, said)
        return Page(
            tag, [*blocks, *journal.listed(said, "subject"), Link("Its model", "model.html")]
        )
