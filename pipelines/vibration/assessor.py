"""Has the champion judge each new recording once, and follows each machine's state."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.stored import Partitioned
from data_contracts.samples import stretches
from ml_core.errors import ModelError
from ml_core.vibration.condition.state import OK
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnoser, healthy_label
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition, Finding, set_aside
from pipelines.findings.journal import Journal
from pipelines.registry.version import Version, Versions
from pipelines.roles import Assessor, Outcome
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration import data, states, wording
from pipelines.vibration.settings import VibrationSettings

MOST_DESCRIBED = 25
SAID = [*tables.DIAGNOSIS, "model_version", "key", "faulty", "rms", "judged_again"]
FROM_CATALOGUE = ["file", "channel", "machine", "recorded_at", "content_hash", "time", "arrived_at"]
UNJUDGED = {"state": "learning", "baseline_count": 0, "chain": 0, "judged_again": False}


class VibrationAssessor(Assessor):
    """A verdict stands under later champions, and when its recording gains a label."""

    settings: VibrationSettings
    description = (
        "A row per recording that came without a label: the verdict of the champion of its time, "
        "and the machine's state after it."
    )

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.store, self.table = (
            RecordingStore(self.folder),
            Partitioned(self.folder, tables.VERDICTS),
        )
        self.repairs = Journal(self.folder).repairs()

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The stored assessments, as `states.in_series` gives them."""
        return states.in_series(self.table.read(), self.monitor.name, self.repairs)

    def assess(self, champion: Version, versions: Versions) -> Outcome:
        before, catalogue = self.table.read(), self.store.catalogue()
        table, judged = self._judged(before, catalogue, champion)
        self.rows = rows = states.advanced(states.in_series(table, self.monitor.name, self.repairs))
        table = rows.sort_index()
        self.table.update(table, before)

        path = self.table.path
        lines = [f"{len(table)} recordings assessed ({judged} newly judged), in {path}"]
        notable = table[table.faulty | (table.verdict == UNUSABLE)]
        lines += [f"healthy: {len(table) - len(notable)} of them"] * (len(table) > len(notable))
        lines += map(wording.describe, tables.records(notable.tail(MOST_DESCRIBED)))
        lines = lines if len(table) else ["no unlabelled recordings"]
        conditions = [*self._faults(), *self._unjudged(catalogue)]
        if self.settings.keep and (count := self._expire(catalogue, conditions)):
            lines.append(f"{count} waveforms older than `keep` were removed")
        return Outcome(
            lines,
            {"dagster/row_count": len(table), "model_version": champion.version, "path": path},
            {"verdicts": table[["file", *tables.DIAGNOSIS]][::-1]},
            conditions=conditions,
        )

    def _judged(
        self, before: pd.DataFrame, catalogue: pd.DataFrame, champion: Version
    ) -> tuple[pd.DataFrame, int]:
        """The assessments with what is new or corrected, and how many the model was shown."""
        known = catalogue.recording.isin(before.recording)
        wanted = catalogue[(catalogue.label.isna() | known) & ~catalogue.replaced]
        wanted = wanted.set_index("recording").assign(key=data.keys_of(wanted).to_numpy())
        table = before[before.recording.isin(wanted.index)].set_index("recording")
        # What one model could not take, another may.
        retry = table.model_version != champion.version
        retry &= (table.verdict == UNUSABLE) & wanted.failed_check[table.index].isna()
        due = wanted[wanted.key != table.key.mask(retry).reindex(wanted.index)]
        due = due[due.kept | due.failed_check.notna() | ~due.index.isin(table.index)]
        answers = [self._answer(row, champion) for row in tables.records(due)]
        answered = pd.DataFrame(answers, due.index, SAID[:-1]).assign(key=due.key)
        again = answered.index.isin(table.index)
        earlier = table.drop(columns=SAID[:-1]).join(answered[again], how="inner")
        new = answered[~again].assign(assessed_at=tables.now(), **UNJUDGED)
        order = [*table.index, *new.index] if len(due) else table.index
        parts = (table.drop(earlier.index), earlier, new)
        table = pd.concat(tables.VERDICTS.of(part.reset_index()) for part in parts)
        table = table.set_index("recording").loc[order]
        table[FROM_CATALOGUE] = wanted.loc[order, FROM_CATALOGUE]
        return tables.VERDICTS.of(table.reset_index()), int(
            (due.kept & due.failed_check.isna()).sum()
        )

    def _answer(self, row: dict[str, Any], champion: Version) -> dict[str, Any]:
        unusable = {"verdict": UNUSABLE, "confidence": 0.0, "faulty": False}
        unusable["model_version"] = champion.version
        if row["failed_check"] or not row["kept"]:
            return unusable | {"reason": row["reason"] or "its waveform is no longer in the lake"}
        model, recording = cast(Diagnoser, champion.load()), data.recording_of(self.store, row)
        try:
            diagnosis = model.diagnose(recording)
        except ModelError as error:
            return unusable | {"reason": str(error)}
        sound = (healthy_label(model.labels, self.settings.healthy), UNUSABLE)
        parts = [(part.var(axis=0).mean(), len(part)) for _, part in stretches(recording.samples)]
        rms = np.average([power for power, _ in parts], weights=[size for _, size in parts]) ** 0.5
        return unusable | vars(diagnosis) | {"faulty": diagnosis.verdict not in sound, "rms": rms}

    def _faults(self) -> Iterator[Condition]:
        """One for each stretch in which a machine was not healthy."""
        rows = self.rows
        present = rows.drop_duplicates("series", keep="last").set_index("series").since
        faulty = rows[rows.faulty]
        faulty = faulty.assign(seen=faulty.groupby(["series", "since"]).file.transform("size"))
        ends = faulty.drop_duplicates(["series", "since"], keep="last")
        ends = ends.assign(ongoing=(ends.since == present[ends.series].array) & ~ends.repaired)
        standing = ends[ends.ongoing].sort_values("at", kind="stable")
        shared = standing.groupby("identity")
        standing = standing.assign(
            since=shared.since.transform("min"), seen=shared.seen.transform("sum")
        )
        over = ends[~ends.ongoing & ~ends.judged_again]
        over = over[(over.identity == over.series) | ~over.identity.isin(standing.identity)]
        for part in (over, standing.drop_duplicates("identity", keep="last")):
            yield from map(wording.condition_of, tables.records(part))

    def _unjudged(self, catalogue: pd.DataFrame) -> Iterator[Condition]:
        """One that a later recording of its machine has followed needs nothing done."""
        rows = self.rows[self.rows["at"] == self.rows.groupby("series")["at"].transform("max")]
        rows = rows[rows.verdict == UNUSABLE]
        rows = rows[rows.recording.isin(catalogue.recording[catalogue.failed_check.isna()])]
        return map(set_aside, rows.file, rows.reason)

    def is_over(self, finding: Finding) -> bool:
        if finding["category"] == "set_aside":
            return True
        rows = self.rows
        series = (finding["identity"], f"file {finding['file']}")
        own = rows[rows.series.isin(series) & (rows.identity == finding["identity"])]
        own = own[own.verdict != UNUSABLE].tail(1)
        later = own["at"] >= finding["end"] + states.HOLD * own.time.notna().astype(int)
        # A corrected machine or date moves the evidence, and another finding takes it on.
        moved = (rows.recording == finding["recording"]) & (rows.identity != finding["identity"])
        return bool((later & (own.state == OK) & (own["at"] > finding["end"])).any() or moved.any())

    def _expire(self, catalogue: pd.DataFrame, conditions: list[Condition]) -> int:
        """Spares baselines, each machine's latest, and what a finding or a person has cited."""
        cited = {
            *(condition.recording for condition in conditions),
            *Findings(self.monitor).read().recording,
            *Journal(self.folder).labels(),
            *self.rows[self.rows.verdict != UNUSABLE]
            .sort_values("at")
            .groupby("name")
            .recording.last(),
        }
        spared = set(catalogue.signal[catalogue.recording.isin(cited)])
        spared = spared.union(*Baselines(self.folder).read().signals.dropna())
        return self.store.expire(tables.now() - pd.Timedelta(self.settings.keep), spared)

    def judge_again(self) -> None:
        before = self.table.read()
        self.table.update(before.assign(key=None, judged_again=True), before)

    def latest(self) -> dict[str, pd.Timestamp]:
        rows = self.store.catalogue(["machine", "time", "label"])
        rows = rows[rows.label.isna() | rows.time.notna()]
        ends = rows.time.groupby(rows.machine.fillna(self.monitor.name)).max()
        return dict(ends.fillna(tables.now()).items())

    def history(self) -> pd.DataFrame:
        rows = self.rows.sort_values(["name", "at"], kind="stable").reset_index(drop=True)
        indicators = rows[["rms", "health_index", "velocity_rms_mm_s"]]
        return pd.DataFrame(
            {
                "machine": rows.name,
                "point": pd.Series(index=rows.index, dtype="str"),
                "file": rows.file,
                "recorded_at": rows.time,
                "running": pd.Series(index=rows.index, dtype="boolean"),
                "state": rows.state,
                "fault": rows.verdict.where(rows.faulty & (rows.verdict != UNKNOWN)),
                "indicators": tables.records(indicators),
                **{name: rows[name] for name in ("verdict", "confidence", "model_version")},
            }
        )
