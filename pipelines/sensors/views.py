"""A tag's page in the app: any period of it, beside the tags that its estimate leans on."""

import json
from dataclasses import replace
from functools import cached_property
from urllib.parse import urlencode

import pandas as pd

from data_contracts.lake.history import History
from pipelines.errors import SiteError
from pipelines.findings.conditions import Finding
from pipelines.reports import charts, journal
from pipelines.reports.pages import Block, Chart, Field, Form, Heading, Link, Row, Text, page_name
from pipelines.reports.query import Query
from pipelines.roles import Views
from pipelines.sensors import exhibits, overview, readings
from pipelines.sensors.alarm_table import naming
from pipelines.sensors.pages import SensorsPages

MOST_READINGS = 5000  # of one tag, that are each drawn
MOST_VALUES = 1_000_000  # of all tags, that are read for one page; past that, the overview serves
MOST_BESIDE = 3
SPANS = {"Last day": 1, "Last week": 7, "Last 30 days": 30}


class SensorsViews(Views):
    @cached_property
    def pages(self) -> SensorsPages:
        return SensorsPages(self.monitor)

    @cached_property
    def history(self) -> History:
        return History(self.folder)

    def subject(self, name: str, query: Query, findings: list[Block]) -> list[Block]:
        exhibit, said = self.pages.exhibit(name), journal.about(self.monitor, name)
        judged = self.pages.judged.with_rows
        end = judged["last"].max()
        first = query.time("start") or min(judged.start.min(), query.time("end") or end)
        last = query.time("end", whole_day=True) or max(end, first)
        if first > last:
            raise SiteError("The period ends before it starts.")
        fields = [
            Field(field, label, query.typed(time), "datetime-local")
            for field, label, time in (("start", "From", first), ("end", "Until", last))
        ]
        links = [
            query.link(text, start=query.typed(end - pd.Timedelta(days=days)), end=None)
            for text, days in SPANS.items()
        ]
        period = {"start": first.isoformat(), "end": last.isoformat()}
        download = f"/api/monitors/{self.monitor.name}/cleaned.csv?"
        links += [
            query.link("All", start=None, end=None),
            Link("Download this period, cleaned", download + urlencode(period | {"tag": name})),
            Link("The same for all tags", download + urlencode(period)),
        ]
        beside = list(exhibit.details["leans_on"])[:MOST_BESIDE]
        own, *others = self._charts(name, beside, first, last, said) or [[]]
        blocks: list[Block] = [*exhibit.acceptances(), exhibit.facts(), *findings]
        blocks += [Heading("Readings"), Form(fields, "Show"), Row(links)]
        blocks += [replace(c, refines=True) for c in own] or [Text("It has no readings then.")]
        if others:
            blocks.append(Heading("The tags that its estimate leans on"))
            blocks.append(Row([Link(tag, self._address(tag, period)) for tag in beside]))
            blocks += [replace(chart, refines=True) for (chart,) in others]
        return blocks + exhibit.leans_on() + exhibit.alarm_table() + journal.listed(said, "subject")

    def evidence(self, name: str, finding: Finding, brief: bool) -> list[Block]:
        """From as long before the onset as it has lasted, and beside the other tags in it."""
        step, end = self.history.step, finding["end"] or finding["start"]
        reach = max((end - finding["start"]) / 2, exhibits.ONSET_ROWS * step)
        first, last = finding["start"] - reach, end + exhibits.ONSET_ROWS * step
        exhibit = self.pages.exhibit(name)
        alarms = naming(self.pages.alarms, name).query("end >= @finding['start'] and start <= @end")
        involved = [tag for row in alarms.itertuples() for tag in (*row.tags, *row.also)]
        beside = [t for t in dict.fromkeys([*involved, *exhibit.details["leans_on"]]) if t != name]
        said = journal.about(self.monitor, finding["subject"])
        found = self._charts(name, beside[: MOST_BESIDE * (not brief)], first, last, said)
        drawn: list[Block] = [chart for own in found for chart in own]
        period = {"start": first.isoformat(), "end": last.isoformat()}
        link = Link(f"{name}, to zoom in on every reading", self._address(name, period))
        return drawn[:1] if brief else [exhibit.facts(), link, *drawn]

    def _address(self, tag: str, period: dict[str, str]) -> str:
        return f"/monitors/{self.monitor.name}/{page_name('tag', tag)}?{urlencode(period)}"

    def _charts(
        self,
        tag: str,
        beside: list[str],
        first: pd.Timestamp,
        last: pd.Timestamp,
        said: pd.DataFrame,
    ) -> list[list[Chart]]:
        """The tag's own, and then one for each of the others. Nothing, if it has no rows then."""
        beside = [other for other in beside if other in self.pages.details]
        rows = dict(list(self._summary([tag, *beside], first, last).groupby("tag", observed=True)))
        if tag not in rows:
            return []
        found, zone = [self.pages.exhibit(tag).charts(rows[tag], said)], self.monitor.zone
        for other in (other for other in beside if other in rows):
            unit = json.loads(self.pages.details[other])["unit"] or "reading"
            trace = exhibits.line(rows[other], "measured", charts.INK, zone)
            named, title = trace | {"name": charts.label(other)}, self.pages.legend.title(other)
            found.append(
                [charts.chart([named], "", unit, f"{title}.", height=190, showlegend=True)]
            )
        return found

    def _summary(self, tags: list[str], first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        """Every reading if they are few enough to draw, and otherwise thinned."""
        periods = self.history.periods
        span = min(last, periods["last"].max()) - max(first, periods["first"].min())
        count = span // self.history.step + 1
        if count * len(self.history.tags) > MOST_VALUES:
            summary = self.pages.summary(tags)
            if len(summary := summary[summary.time.between(first, last)]):
                return summary
        rows = readings.between(self.monitor, first, last, tags, overview.READ)
        length = 1 if count <= MOST_READINGS else -(-2 * count // MOST_READINGS)
        parts = [overview.thinned(own, length) for _, own in rows.groupby("tag")]
        return pd.concat(parts) if parts else rows
