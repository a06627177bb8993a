"""One tag's readings with their evidence, as the report, the app and `score` show them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from pipelines.reports import charts, html
from pipelines.reports.pages import Block, Chart, Facts, Notice, Table, Text
from pipelines.sensors.alarm_table import alarm_of, naming
from pipelines.sensors.calibration import badge
from pipelines.sensors.legend import Legend
from pipelines.sensors.overview import thinned
from pipelines.sensors.wording import sentence
from pipelines.site.baselines import Baselines

RECENT = pd.Timedelta(days=7)
MOST_SHADED = 60
ONSET_ROWS = 150  # before an alarm's onset, and twice as many after it, at full resolution
Rows = Callable[[pd.Timestamp, pd.Timestamp], pd.DataFrame]
"""One tag's estimates between two times."""


@dataclass(frozen=True)
class Exhibit:
    """`details` are the tag's, from `summaries.details`, and `alarms` the monitor's.

    A `summary` is some of the tag's rows as `overview.thinned` gives them.
    """

    details: Mapping[str, Any]
    alarms: pd.DataFrame
    legend: Legend

    @property
    def tag(self) -> str:
        return str(self.details["tag"])

    @cached_property
    def own(self) -> pd.DataFrame:
        return naming(self.alarms, self.tag)

    def blocks(
        self, summary: pd.DataFrame, rows: Rows, said: pd.DataFrame | None = None
    ) -> list[Block]:
        """`said` are the journal's entries on it."""
        if not summary.measured_min.count() + summary.estimate_min.count():
            return [Text("It has no readings, and is not monitored.")]
        standing = self.own[self.own.ongoing].itertuples()
        return [
            self.facts(),
            *(Text(sentence(alarm_of(row), self.legend)) for row in standing),
            *self.charts(summary, said),
            *self._onset(summary, rows),
            *self.alarm_table(),
            *self.leans_on(),
        ]

    def facts(self) -> Facts:
        own = self.details
        offset, smallest = (
            "none" if size is None else self.legend.amount(self.tag, size)
            for size in (own["offset_now"], own["smallest_bias_caught"])
        )
        return Facts(
            {
                "Action": badge(own["action"]),
                "Description": own["description"],
                "Unit": own["unit"] or "not stated",
                "Type": own["type"],
                "Measures the same as": own["twins"],
                "Its standstill shows in": own["stops_with"],
                "Offset now": offset,
                "Smallest bias caught within a day": smallest,
            }
        )

    def acceptances(self) -> list[Block]:
        monitor = self.legend.monitor
        accepted = Baselines(monitor.folder).read()
        return [
            Notice(
                f"Accepted on {html.shown(row['accepted_at'], monitor.zone)}: it is right since "
                f"{html.shown(row['since'], monitor.zone)}, with an offset of "
                f"{self.legend.amount(self.tag, row['offset'])} that counts from the training "
                f"after that. The note says: {row['note']}",
                "good",
            )
            for row in tables.records(accepted[accepted.subject == self.tag])
        ]

    def charts(self, summary: pd.DataFrame, said: pd.DataFrame | None = None) -> list[Chart]:
        """Measured against estimated, and the residual if there is one."""
        zone, unit = self.legend.monitor.zone, self.details["unit"]
        times = charts.on_the_clock(summary.time, zone)
        low, high, margin = summary[["interval_min", "interval_max", "margin_max"]].to_numpy().T
        first, last = summary.time.iloc[0], summary.measured_max_at.max()
        own = self.own[(self.own.end >= first) & (self.own.start <= last)].tail(MOST_SHADED)
        ends = (charts.on_the_clock(own[end].clip(first, last), zone) for end in ("start", "end"))
        shaded = list(map(charts.span, *ends, strict=True))
        events = [] if said is None else charts.events(said, summary.measured_max_at, zone)

        def chart(traces: Iterable[charts.Part], y: str, caption: str) -> Chart:
            return charts.chart(
                list(traces), "", unit or y, caption, shapes=shaded, annotations=events
            )

        measured = line(summary, "measured", charts.INK, zone)
        if not summary.estimate_min.count():
            return [chart([measured], "reading", "Measured. There is no estimate for this period.")]
        readings = [
            charts.band(times, low, high, "95% interval"),
            line(summary, "estimate", charts.BLUE, zone),
            measured,
        ]
        residual = [
            charts.band(times, -margin, margin, "95% interval"),
            line(summary, "residual", charts.INK, zone),
        ]
        note = " Alarms are shaded." * bool(shaded)
        return [
            chart(readings, "reading", f"Measured against estimated.{note}"),
            chart(residual, "residual", "The residual: measured less estimated."),
        ]

    def alarm_table(self) -> list[Block]:
        own, unit = self.own[::-1], self.details["unit"]
        listed = own.assign(also=own.also.map(", ".join).replace("", None))
        shown = listed[["kind", "cause", "start", "end", "size", "also", "ongoing", "file"]]
        names = {"Size": f"Size, {unit}" if unit else "Size", "Also": "Or else"}
        table = shown.dropna(axis=1, how="all").rename(columns=str.capitalize)
        return [Table(table.rename(columns=names), "Alarms")] if len(own) else []

    def leans_on(self) -> list[Block]:
        table = pd.DataFrame(self.details["leans_on"].items(), columns=["Tag", "Weight"])
        caption = "What its estimate leans on: how far it moves with each, in standard deviations"
        return [Table(table, caption)] if len(table) else []

    def _onset(self, summary: pd.DataFrame, rows: Rows) -> list[Chart]:
        """For an alarm that is on or lately was, where a chart of all would hide its start."""
        if self.own.empty or summary["count"].sum() < 12 * ONSET_ROWS:
            return []
        alarm = self.own.iloc[-1]
        if not alarm.ongoing and alarm.end < summary.time.iloc[-1] - RECENT:
            return []
        reach = ONSET_ROWS * summary.time.diff().median() / summary["count"].max()
        if (onset := rows(alarm.start - reach, alarm.start + 2 * reach)).empty:
            return []
        return [replace(self.charts(thinned(onset, 1))[0], caption="Its latest alarm's onset.")]


def line(summary: pd.DataFrame, name: str, colour: str, zone: str) -> charts.Part:
    """Through each bucket's extremes, at their own times."""
    ends = [f"{name}_min", f"{name}_max"]
    times = pd.concat([summary[f"{end}_at"] for end in ends], ignore_index=True)
    rows = np.unique(times.array.asi8, return_index=True)[1]
    x, y = charts.on_the_clock(times[rows], zone), summary[ends].to_numpy().T.ravel()[rows]
    whole = summary["count"].max() <= 1 and len(rows) == len(summary)
    return charts.line(x, y, name, colour, len(x), meta=None if whole else charts.THINNED)
