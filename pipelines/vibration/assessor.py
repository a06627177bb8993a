"""Has the champion judge each new recording once, and follows each machine's state."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import pandas as pd

from data_contracts import tables
from data_contracts.errors import suggestion
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.spelling import spellings
from data_contracts.lake.stored import Partitioned
from ml_core.vibration.condition.assessment import Assessment
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.condition.state import ALERT, DANGER, HOLD
from ml_core.vibration.diagnosis import UNUSABLE, Diagnosis, healthy_label
from ml_core.vibration.verdict import HEALTHY, Opinion
from pipelines.errors import SiteError
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition, Finding, set_aside
from pipelines.findings.journal import Journal
from pipelines.registry.version import Version, Versions
from pipelines.roles import Assessor, Outcome
from pipelines.runtime.threads import in_threads
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration import answers, blame, data, spectra, states, trend, wording
from pipelines.vibration.renewals import renewals
from pipelines.vibration.settings import VibrationSettings
from pipelines.vibration.watching import Watches

MOST_DESCRIBED = 25
LONG_REST = pd.Timedelta(days=14)
SAID = [*tables.DIAGNOSIS, *tables.GRADING, "model_version", "opinion", "key", "condition"]
FROM_CATALOGUE = ["file", "channel", "machine", "point", "recorded_at", "content_hash"]
FROM_CATALOGUE += ["time", "arrived_at"]
UNJUDGED = {"state": "learning", "grades": "", "chain": 0, "judged_again": False}


class VibrationAssessor(Assessor):
    """A verdict stands under later champions, and when its recording gains a label."""

    settings: VibrationSettings
    description = (
        "A row per recording that came without a label: the verdict, from its indicators and the "
        "champion of its time, and its point's state after it."
    )

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.store, self.watches = RecordingStore(self.folder), Watches(monitor)
        self.table = Partitioned(self.folder, tables.VERDICTS)
        self.renewals = renewals(monitor).query("deed != 'dismiss'")

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The stored assessments, as `states.in_series` gives them."""
        return states.in_series(self.table.read(), self.monitor.name, self.renewals)

    def narrowed(self, machine: str) -> Self:
        """To one machine, in any letter case, of which alone the rows are then read."""
        unnamed, machines = self.monitor.name, self.table.read(["machine"]).machine
        names = set(machines.drop_duplicates().fillna(unnamed))
        if not (name := spellings(names).get(machine.casefold())):
            raise SiteError(f'{unnamed} has no machine "{machine}". {suggestion(machine, names)}')
        rows = self.table.read() if name == unnamed else self.table.where(None, machine=[name])
        self.rows = states.in_series(
            rows[rows.machine.fillna(unnamed) == name], unnamed, self.renewals
        )
        return self

    def assess(self, champion: Version, versions: Versions) -> Outcome:
        before, catalogue = self.table.read(), self.store.catalogue()
        table, judged = self._judged(before, catalogue, champion)
        self.rows = rows = states.advanced(
            states.in_series(table, self.monitor.name, self.renewals)
        )
        table = rows.sort_index()
        self.table.update(table, before)

        path = self.table.path
        lines = [f"{len(table)} recordings assessed ({judged} newly judged), in {path}"]
        resting = table.running.eq(False).fillna(False)
        notable = (table.grade >= SYMPTOM) | (table.grade.isna() & ~resting)
        forming = ~notable & ~resting & ~table.known
        counts = {
            "with a symptom": table.grade >= SYMPTOM,
            "healthy": ~(notable | resting | forming),
            "learning": forming,
            "at rest": resting,
        }
        lines += [f"{name}: {own.sum()} of them" for name, own in counts.items() if own.any()]
        faults = list(blame.faults(rows))
        described = [end for ends in faults for end in ends if end["ongoing"] and end["source"]]
        described += tables.records(table[notable & table.grade.isna()].tail(MOST_DESCRIBED))
        lines += map(wording.describe, described[:MOST_DESCRIBED])
        lines = lines if len(table) else ["no unlabelled recordings"]
        conditions = [wording.condition_of(ends, self.monitor.zone) for ends in faults]
        conditions += self._unjudged(catalogue)
        if self.settings.keep and (count := self._expire(catalogue, conditions)):
            lines.append(f"{count} waveforms older than `keep` were removed")
        newest = table.sort_values("at", kind="stable")[::-1]
        return Outcome(
            lines,
            {"dagster/row_count": len(table), "model_version": champion.version, "path": path},
            {"verdicts": newest[["file", "recorded_at", *tables.DIAGNOSIS]]},
            conditions=conditions,
        )

    def _judged(
        self, before: pd.DataFrame, catalogue: pd.DataFrame, champion: Version
    ) -> tuple[pd.DataFrame, int]:
        """The assessments with what is new or corrected, and how many the model was shown."""
        known = tables.among(catalogue.recording, before.recording)
        wanted = catalogue[(catalogue.label.isna() | known) & ~catalogue.replaced]
        wanted = wanted.set_index("recording").assign(key=data.keys_of(wanted).to_numpy())
        table = before[tables.among(before.recording, wanted.index)].set_index("recording")
        # What one model could not take, another may.
        retry = table.model_version != champion.version
        retry &= (table.verdict == UNUSABLE) & wanted.failed_check[table.index].isna()
        asked = wanted.key != table.key.mask(retry).reindex(wanted.index)
        asked &= (
            wanted.kept | wanted.failed_check.notna() | ~tables.among(wanted.index, table.index)
        )
        digests = self.watches.conditions.index().digest.reindex(wanted.index)
        changed = digests.notna() & (digests != table.condition.reindex(wanted.index))
        due = wanted.assign(asked=asked, condition=digests)[asked | changed]
        found, past = self.watches.assessments(due.index), table[SAID].reindex(due.index)
        rows = zip(
            tables.records(due), map(found.get, due.index), tables.records(past), strict=True
        )
        if (shown := due.asked & due.kept & due.failed_check.isna()).any():
            champion.load()  # once, before the threads ask for it
        said = list(in_threads(lambda row: self._answer(*row, champion), rows))
        answered = pd.DataFrame(said, due.index, SAID).assign(condition=due.condition)
        again = tables.among(answered.index, table.index)
        earlier = table.loc[answered.index[again]].assign(**answered[again])
        new = answered[~again].assign(assessed_at=tables.now(), **UNJUDGED)
        order = [*table.index, *new.index] if len(due) else table.index
        parts = (table.drop(earlier.index), earlier, new)
        table = pd.concat(tables.VERDICTS.of(part.reset_index()) for part in parts)
        table = table.set_index("recording").loc[order]
        table[FROM_CATALOGUE] = wanted.loc[order, FROM_CATALOGUE]
        return tables.VERDICTS.of(table.reset_index()), int(shown.sum())

    def _answer(
        self,
        row: dict[str, Any],
        found: Assessment | None,
        earlier: dict[str, Any],
        champion: Version,
    ) -> dict[str, Any]:
        """Where only its condition has changed, the classifier's earlier opinion stands."""
        if not row["asked"] and found:
            if earlier["opinion"]:
                return earlier | answers.answer(found, Opinion.from_json(earlier["opinion"]))
            stands = {name: earlier[name] for name in tables.DIAGNOSIS}
            healthy = healthy_label([stands["verdict"]], self.settings.healthy) or HEALTHY
            opinion = Opinion(Diagnosis(**stands), healthy, True, True, True)
            return earlier | answers.answer(found, opinion, stands)
        given = {"model_version": champion.version, "key": row["key"]}
        if not found:
            return given | answers.unusable(
                row["reason"] or "its waveform is no longer in the lake"
            )
        opinion = Opinion(healthy=self.settings.healthy or HEALTHY)
        if found.running and row["kept"]:
            recording = data.recording_of(self.store, row)
            opinion = answers.opinion_of(champion.load(), recording, self.settings.healthy)
        return given | answers.answer(found, opinion) | {"opinion": opinion.to_json()}

    def _unjudged(self, catalogue: pd.DataFrame) -> Iterator[Condition]:
        """One that a later recording of its sensor has followed needs nothing done."""
        rows = self.rows
        last = rows[rows["at"] == rows.groupby("series")["at"].transform("max")]
        resting = last.running.eq(False).fillna(False)
        refused = last[(last.verdict == UNUSABLE) & ~resting]
        refused = refused[
            tables.among(refused.recording, catalogue.recording[catalogue.failed_check.isna()])
        ]
        yield from map(set_aside, refused.file, refused.reason, strict=True)
        unstated = ~tables.among(last.recording, catalogue.recording[catalogue.rpm == 0])
        for row in tables.records(last[resting & unstated & last.time.notna()]):
            own = rows[rows.series == row["series"]]
            since = own.time[~(own.time <= own.time[own.grade.notna()].max())].min()
            if row["time"] - since >= LONG_REST:
                yield wording.at_rest(
                    row["name"], row["point"], since.tz_convert(self.monitor.zone)
                )

    def is_over(self, finding: Finding) -> bool:
        """Each sensor that showed it must since have run well."""
        if finding["category"] in ("set_aside", "quiet_feed"):
            return True
        rows = self.rows
        cited = rows[rows.recording == finding["recording"]]
        # A corrected machine or date moves the evidence, and another finding takes it on.
        if (cited.identity != finding["identity"]).any():
            return True
        own = rows[(rows.identity == finding["identity"]) & rows.grade.notna()]
        own = own[own.series.isin(cited.series)] if len(cited) else own[own.time.notna()]
        own = own.drop_duplicates("series", keep="last")
        later = own["at"] >= finding["end"] + HOLD * own.time.notna().astype(int)
        well = later & (own["at"] > finding["end"]) & ~own.state.isin([ALERT, DANGER])
        return bool(len(own) and (well & (own.grade < SYMPTOM)).all())

    def _expire(self, catalogue: pd.DataFrame, conditions: list[Condition]) -> int:
        """Spares baselines, each sensor's latest, and what a finding or a person has cited."""
        cited = {
            *(condition.recording for condition in conditions),
            *Findings(self.monitor).read().recording,
            *Journal(self.folder).labels(),
            *self.rows[self.rows.verdict != UNUSABLE]
            .sort_values("at")
            .groupby("place")
            .recording.last(),
        }
        spared = set(catalogue.signal[tables.among(catalogue.recording, cited)])
        spared = spared.union(*Baselines(self.folder).read().signals.dropna())
        modes = (mode for own in self.watches.baselines().values() for mode in own.modes)
        spared = spared.union(*(mode.recordings for mode in modes))
        return self.store.expire(tables.now() - pd.Timedelta(self.settings.keep), spared)

    def judge_again(self) -> None:
        self.watches.assess_again()
        before = self.table.read()
        self.table.update(before.assign(key=None, judged_again=True), before)

    def latest(self) -> dict[str, pd.Timestamp]:
        rows = self.store.catalogue(["machine", "time", "label"])
        rows = rows[rows.label.isna() | rows.time.notna()]
        ends = rows.time.groupby(rows.machine.fillna(self.monitor.name)).max()
        return dict(ends.fillna(tables.now()).items())

    def history(self) -> pd.DataFrame:
        return trend.table(self.rows, self.watches.measurements)

    def recordings(self) -> pd.DataFrame:
        rows = self.rows.sort_values(["name", "at"], kind="stable", ignore_index=True)
        shown = ["recording", "machine", "point", "channel", "file", "recorded_at"]
        return rows.assign(machine=rows.name, recorded_at=rows.time)[shown]

    def waveform(self, recording: str) -> pd.DataFrame:
        return spectra.waveform(self.monitor, recording)

    def spectra(self, recording: str, channel: int | None) -> pd.DataFrame:
        return spectra.table(self.monitor, recording, channel)

    def indicators(self) -> pd.DataFrame:
        return trend.by_channel(self.rows, self.watches.measurements)
