"""A sensor monitor's part of the report: its findings, a page per tag, and the calibration list."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from pipelines.reports.findings import Finding, set_aside
from pipelines.reports.pages import Block, Draft, Link, Page, Table, Text, page_name
from pipelines.sensors import exhibits, judging
from pipelines.site.monitor import Reporter
from pipelines.registry.version import Version

if TYPE_CHECKING:
    from pipelines.sensors.monitor import SensorsMonitor

URGENCY = ("recalibrate", "repair", "check: suspect", "check: not vouched for", "none")


class SensorsReporter(Reporter):
    def __init__(self, monitor: "SensorsMonitor") -> None:
        self.monitor, self.exports = monitor, monitor.store.catalogue()
        self.assessed = judging.Assessed(monitor.folder)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return self.assessed.alarms()

    @cached_property
    def tags(self) -> dict[str, pd.DataFrame]:
        return exhibits.by_tag(self.assessed.estimates())

    def feeds(self) -> dict[str, pd.Series]:
        return {self.monitor.name: self.exports.end}

    def findings(self) -> Iterator[Finding]:
        hint = f" If this is the new normal: plantwatch accept {self.monitor.name} --note WHY"
        for alarm in self.alarms.itertuples():
            process = pd.isna(alarm.tag)
            yield Finding(
                ("process_change" if process else "sensor_fault") if alarm.ongoing else "ended",
                self.monitor.name if process else alarm.tag,
                exhibits.sentence(alarm) + hint * (process and alarm.ongoing),
                f"alarm {'' if process else alarm.tag}",
                # The longest standing first; of those that have ended, the latest.
                -alarm.start.timestamp() if alarm.ongoing else alarm.end.timestamp(),
                alarm.start,
                alarm.end,
                "index.html" if process else page_name("tag", alarm.tag),
                getattr(alarm, "file", None),
            )
        aside = self.exports.dropna(subset="reason")
        yield from map(set_aside, aside.file, aside.reason)

    def overview(self) -> list[Block]:
        if not self.assessed.key():
            return [Text("No readings have been judged. Those after `train_until` are.")]
        return [
            Link("All tags, and what to do about each", "tags.html"),
            Link("The calibration list, as CSV", "calibration.csv"),
        ]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        if not (key := self.assessed.key()):
            return
        yield Draft("calibration.csv", key, partial(self._calibration, champion))
        yield Draft("tags.html", key, partial(self._tags_page, champion))
        for tag in self.assessed.tags():
            yield Draft(page_name("tag", tag), key, partial(self._page, tag, champion))

    def _calibration(self, champion: Version) -> pd.DataFrame:
        table = pd.DataFrame(
            exhibits.condition(tag, rows, self.alarms, champion.evaluation())
            for tag, rows in self.tags.items()
        )
        table = table.sort_values("action", key=lambda a: a.map(URGENCY.index), kind="stable")
        return table.assign(model_version=champion.version)

    def _tags_page(self, champion: Version) -> Page:
        table = self._calibration(champion).drop(columns="model_version")
        table["tag"] = [Link(tag, page_name("tag", tag)) for tag in table.tag]
        table["action"] = table.action.map(exhibits.badge)
        blocks: list[Block] = [
            Text(
                "Sizes are in each tag's own units. A tag that is not vouched for has no others "
                "that move with it, so only its gross faults are caught."
            ),
            Link("This list, as CSV", "calibration.csv"),
            Table(table.rename(columns=lambda name: name.replace("_", " ").capitalize())),
        ]
        return Page(f"The tags of {self.monitor.name}", blocks)

    def _page(self, tag: str, champion: Version) -> Page:
        blocks = exhibits.exhibit(tag, self.tags[tag], self.alarms, champion.evaluation())
        return Page(tag, [*blocks, Link(f"Model version {champion.version}", "model.html")])
