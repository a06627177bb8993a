"""A sensor monitor's part of the report: a page per tag, and the calibration list."""

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint, table_fingerprint
from data_contracts.lake.history import History
from data_contracts.lake.stored import Partitioned
from pipelines.registry.version import Version
from pipelines.reports.html import heading
from pipelines.reports.pages import Block, Draft, Link, Page, Table, Text, page_name
from pipelines.roles import Pages
from pipelines.sensors import calibration, exhibits, overview
from pipelines.sensors.alarm_table import naming
from pipelines.sensors.legend import Legend
from pipelines.sensors.segments import Judged
from pipelines.site.monitor import Monitor


class SensorsPages(Pages):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.judged, self.legend = Judged(self.folder), Legend(monitor)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return Partitioned(self.folder, tables.ALARMS).read()

    def overview(self) -> list[Block]:
        if self.judged.with_rows.empty:
            return [Text("No readings have been judged. Those after `train_until` are.")]
        return [
            Link("All tags, and what to do about each", "tags.html"),
            Link("The calibration list, as CSV", "calibration.csv"),
        ]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        segments, periods = self.judged.with_rows, History(self.folder).periods
        rows = int(periods.rows[periods["last"] >= self.judged.terms.first].sum())
        summary = overview.updated(self.folder, self.judged, rows)
        if segments.empty:
            return
        places = summary.groupby("tag", observed=True, sort=False).indices
        listed = cache(partial(self._calibration, list(places), champion))
        alarms = self.alarms.assign(also=self.alarms.also.map(" ".join)).drop(columns="tags")
        said = [(self.legend.unit(tag), self.legend.of(tag).description) for tag in places]
        key = fingerprint(champion.run_id, list(segments.key[-2:]), table_fingerprint(alarms), said)
        yield Draft("calibration.csv", key, lambda: listed().assign(model_version=champion.version))
        yield Draft("tags.html", key, lambda: self._tags_page(listed()))
        hashes = pd.util.hash_pandas_object(summary.drop(columns="segment"), index=False).to_numpy()
        suspects = set(alarms.also[alarms.ongoing])
        for (tag, own), words in zip(places.items(), said, strict=True):
            about = table_fingerprint(
                alarms.loc[naming(self.alarms, tag).index].reset_index(drop=True)
            )
            key = fingerprint(
                champion.run_id, hashes[own].sum(), about, words, any(tag in s for s in suspects)
            )

            def build(tag: str = tag, own: Any = own) -> Page:
                return self._page(
                    listed().set_index("tag", drop=False).loc[tag], summary.iloc[own], champion
                )

            yield Draft(page_name("tag", tag), key, build)

    def _calibration(self, tags: list[str], champion: Version) -> pd.DataFrame:
        last = self.judged.with_rows["last"].max()
        latest = self.judged.between(
            last - calibration.LATEST, last, ["tag", "measured", "estimate"]
        )
        return calibration.listed(tags, latest, self.alarms, champion.evaluation(), self.legend)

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
            Table(table.rename(columns=heading)),
        ]
        return Page(f"The tags of {self.monitor.name}", blocks)

    def _page(self, state: pd.Series, summary: pd.DataFrame, champion: Version) -> Page:
        def rows(first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
            found = self.judged.between(first, last, overview.READ[1:])
            return found[found.tag == state.tag]

        blocks = exhibits.exhibit(
            dict(state), summary, rows, self.alarms, champion.evaluation(), self.legend
        )
        return Page(state.tag, [*blocks, Link(f"Model version {champion.version}", "model.html")])
