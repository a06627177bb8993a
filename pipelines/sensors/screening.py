"""Keeps faults out of retraining.

What the champion alarms on stays out for good. That alone would let a slow drift in, a little each
week, so each tag is also held against its *anchor*: the first champion that knew it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Single
from ml_core.errors import ModelError
from ml_core.sensors.detection import exclusions
from ml_core.sensors.offsets import Offset, shifts
from ml_core.sensors.tags import Vouched
from pipelines.findings.book import Findings
from pipelines.registry.version import Version
from pipelines.sensors import conditions
from pipelines.sensors.alarm_table import stored_alarms
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

SLACK = pd.Timedelta(hours=6)  # an alarm that began so much before an accepted change is part of it


def offsets_in(periods: pd.DataFrame) -> list[Offset]:
    """Those that a split took off its readings."""
    return [Offset(**offset) for offset in json.loads(periods.offsets[0])]


class Screening:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self._seen = monitor, Single(monitor.folder, tables.EXCLUSIONS)
        self._baselines = Baselines(monitor.folder)

    def key(self) -> tuple[int, list[str]]:
        """What people have said, which calls for screening again."""
        return len(self._baselines.read()), sorted(self._dismissed().id)

    def offsets(self) -> list[Offset]:
        accepted = self._baselines.read().dropna(subset="offset")
        return [Offset(b.subject, b.since.isoformat(), b.offset) for b in accepted.itertuples()]

    def _dismissed(self) -> pd.DataFrame:
        return conditions.of_alarms(Findings(self.monitor).read()).query("closed_by == 'dismiss'")

    def vouched(self) -> list[Vouched]:
        """The stretches of dismissed alarms, and of accepted changes."""
        alarms, found = stored_alarms(self.monitor), []
        joint = alarms[alarms.tag.isna()]
        for finding in self._dismissed().itertuples():
            tags = [finding.owner]
            if finding.owner == self.monitor.name:
                tags = joint.tags[(joint.start - finding.start).abs() <= SLACK].explode()
            found.append((tags, finding.start, finding.end))
        for baseline in self._baselines.read().itertuples():
            tags = [baseline.subject]
            if pd.isna(baseline.subject):
                own = (alarms.start <= baseline.until) & (alarms.end >= baseline.since)
                tags = alarms.tags[own & (alarms.cause != "sensor")].explode()
            found.append((tags, baseline.since, baseline.until))
        return [
            Vouched(sorted(named), start.isoformat(), end.isoformat())
            for tags, start, end in found
            if (named := {tag for tag in tags if isinstance(tag, str)})
        ]

    def excluded(self) -> pd.DataFrame:
        """Every alarmed stretch, less what has been accepted or dismissed since."""
        table = self._seen.read()
        for number, baseline in enumerate(self._baselines.read().itertuples()):
            if pd.isna(baseline.subject):
                lifted = table.alarmed.between(baseline.since - SLACK, baseline.until)
                lifted |= (table.kind == "process") & (table.alarmed <= baseline.until)
            else:
                lifted = (table.tag == baseline.subject) & (table.baselines <= number)
            table["end"] = table.end.mask(lifted & (table.end > baseline.since), baseline.since)
        for finding in self._dismissed().itertuples():
            own = table.tag.fillna(self.monitor.name) == finding.owner
            if finding.owner == self.monitor.name:
                own |= (table.alarmed - finding.start).abs() <= SLACK
            table = table[~(own & (table.alarmed <= finding.end) & (table.end >= finding.start))]
        table = table[table.start <= table.end].sort_values("start")
        return table.drop(columns=["alarmed", "baselines"])

    def sound(self, history: pd.DataFrame) -> pd.DataFrame:
        return exclusions.without(history - shifts(history, self.offsets()), self.excluded())

    def update(self, history: pd.DataFrame, champions: Sequence[Version]) -> None:
        if not champions or history.empty:
            return
        baselines = self._baselines.read()
        found = [s.assign(baselines=len(baselines)) for s in self._alarms(history, champions)]
        # A sample of a long history may not show all that was alarmed on.
        said = stored_alarms(self.monitor)
        said = said[
            said.start.between(*history.index[[0, -1]]) & ~said.kind.isin(exclusions.LEARNED)
        ]
        said = said.assign(part=said.parts.map(json.loads)).explode("part").dropna(subset="part")
        ends = pd.to_datetime([part["end"] for part in said.part], utc=True, format="ISO8601")
        said = said.assign(tag=[part["tag"] for part in said.part], end=ends)
        said = said.assign(
            alarmed=said.start, baselines=baselines.until.sort_values().searchsorted(said.start)
        )
        table = pd.concat(map(tables.EXCLUSIONS.of, [self._seen.read(), *found, said]))
        # An alarm that goes on is seen again each time, a little longer.
        table = table.sort_values("end", kind="stable")
        self._seen.write(table.drop_duplicates(["tag", "start", "baselines"], keep="last"))

    def _alarms(
        self, history: pd.DataFrame, champions: Sequence[Version]
    ) -> Iterator[pd.DataFrame]:
        baselines = self._baselines.read()
        changed = baselines.until[baselines.subject.isna()].max()
        unanchored = set(history.columns[history.nunique() > 1])
        for champion in champions:
            learned_to, present = champion.split().end.max(), champion is champions[-1]
            if not present and (learned_to < changed or not unanchored):
                continue
            model = replace(cast("SensorValidator", champion.load()), offsets=self.offsets())
            anchors, unanchored = unanchored & set(model.tags), unanchored - set(model.tags)
            with suppress(ModelError):  # it knows none of the tags, or another interval
                if present:
                    yield exclusions.alarmed_stretches(model, history, learned_to)
                elif anchors:
                    found = exclusions.drifted_stretches(model, history, learned_to)
                    yield found[found.tag.isin(anchors)]
