"""Has the champion judge the history's new rows, and says which alarms that gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from data_contracts import tables
from data_contracts.lake.history import History
from data_contracts.lake.stored import Partitioned
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition, Finding
from pipelines.findings.journal import Journal
from pipelines.registry.version import Version, Versions
from pipelines.roles import Assessor, Outcome
from pipelines.sensors import conditions, export, readings, wording
from pipelines.sensors.alarm_table import alarm_of, naming
from pipelines.sensors.legend import Legend
from pipelines.sensors.segments import Judged, Replay
from pipelines.sensors.settings import SensorsSettings
from pipelines.sensors.terms import TICK, Terms
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

MOST_DESCRIBED = 25
QUIET = pd.Timedelta(days=1)  # of new rows, before a promoted version can end what another found


class SensorsAssessor(Assessor):
    settings: SensorsSettings
    description = (
        "A row per time and tag with the estimate, interval and status that the champion of its "
        "time gave, and beside it a row per alarm."
    )

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.judged, self.alarms = Judged(self.folder), Partitioned(self.folder, tables.ALARMS)
        self.legend = Legend(monitor)

    def assess(self, champion: Version, versions: Versions) -> Outcome:
        judged, history = self.judged, History(self.folder)
        standing, baselines = judged.alarms().query("ongoing"), Baselines(self.folder).read()
        terms = judged.terms.under(champion, versions, baselines, standing)
        own = self.settings
        first = own.last_trained_on + TICK if own.train_until else own.first_trained_on
        replay = Replay(judged, history, self.legend, champion, versions)
        replay.run(replace(terms, first=min(first, terms.first)), self._repairs(history))

        alarms, path = judged.alarms(), self.alarms.path
        sent = alarms.ongoing
        if len(alarms):
            leading = alarms.tags.map(lambda tags: next(iter(tags), None))
            alarms["file"] = replay.layouts.origin_of(alarms.start, leading, history.step)
            alarms["unit"] = alarms.tag.map(self.legend.unit).astype("str")
            sent = pd.notna(replay.layouts.origin_of(alarms.end, leading, history.step))
        self.alarms.update(alarms, self.alarms.read())
        if judged.with_rows.empty:
            return Outcome(["no readings after `train_until`"])
        latest = alarms.sort_values(["ongoing", "end"]).tail(MOST_DESCRIBED).sort_index()
        lists = {name: alarms[name].map(", ".join) for name in ("also", "tags")}
        return Outcome(
            [
                f"{len(alarms)} alarms ({replay.rows} rows newly judged), in {path}",
                *(wording.describe(alarm_of(row), self.legend) for row in latest.itertuples()),
            ],
            {"dagster/row_count": len(alarms), "model_version": champion.version, "path": path},
            {"alarms": alarms.assign(**lists).drop(columns="parts")[::-1]},
            conditions=list(self._conditions(alarms, sent)),
        )

    def _repairs(self, history: History) -> dict[pd.Timestamp, list[str | None]]:
        """By the first time after each. The monitor's own name stands for the process."""
        found: dict[pd.Timestamp, list[str | None]] = {}
        for repair in Journal(self.folder).repairs().itertuples():
            tag = repair.subject if repair.subject in history.tags else None
            found.setdefault(repair.since + TICK, []).append(tag)
        return found

    def _conditions(self, alarms: pd.DataFrame, sent: pd.Series) -> Iterator[Condition]:
        """`sent` flags the alarms at whose end an export had their tag.

        A past that is judged again gives no findings but those that still stand. And tags whose
        source is absent have not failed.
        """
        findings = Findings(self.monitor).read()
        absent = (findings.ongoing & (findings.category == "source_absent")).any()
        news = alarms.ongoing | (alarms.end > self.judged.terms.judged_again_to)
        news &= (alarms.kind != "dropout") | sent | (alarms.ongoing & (not absent))
        news &= ~alarms.tag.map(self._is_ignored).astype(bool)
        joint = conditions.of_alarms(findings).query("owner == @self.monitor.name")
        return (conditions.condition_of(a, self.legend, joint) for a in alarms[news].itertuples())

    def _is_ignored(self, tag: str | None) -> bool:
        return isinstance(tag, str) and self.legend.of(tag).ignore

    def is_over(self, finding: Finding) -> bool:
        """Its alarm was withdrawn or went with corrected data, and the tag has been ok since.

        Or the tag has become part of an alarm on several, which has a finding of its own.
        """
        tag, alarms = finding["owner"], self.judged.alarms()
        joint = naming(alarms[alarms.ongoing & alarms.tag.isna()], tag)
        if self._is_ignored(tag) or (joint.start <= finding["end"]).any():
            return True
        first = max(finding["end"], self.judged.terms.judged_again_to + QUIET)
        rows = self.judged.read(self.judged.with_rows.tail(1), ["time", "tag", "status"])
        own = (rows.tag == tag) | (tag == self.monitor.name)
        return bool((own & (rows.time >= first) & rows.status.isin(["ok", "shifted"])).any())

    def judge_again(self) -> None:
        judged_to = self.judged.terms.judged_to
        terms = Terms(judged_to=judged_to, judged_again_to=judged_to)
        self.judged.commit(tables.records(self.judged.segments), terms)

    def latest(self) -> dict[str, pd.Timestamp]:
        history = History(self.folder)
        names = [self.monitor.name, *history.tags] if history.tags else []
        return dict.fromkeys(names, history.periods["last"].max())

    def history(self) -> pd.DataFrame:
        return self.alarms.read()

    def cleaned(
        self, first: pd.Timestamp, last: pd.Timestamp, tags: Sequence[str]
    ) -> Iterator[pd.DataFrame]:
        return export.pieces(self.monitor, first, last, tags)

    def readings(
        self, first: pd.Timestamp, last: pd.Timestamp, tags: Sequence[str]
    ) -> pd.DataFrame:
        rows = readings.between(self.monitor, first, last, tags)
        return rows.assign(unit=rows.tag.map(self.legend.unit))
