"""Judges the history segment by segment, and saves the state after each.

A segment is a partition of the history, cut where a term begins or a tag was repaired. It is
judged again only if its rows or the state before it have changed. So a new row costs one segment,
and a late one costs those up to where the state is again as it was.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import storage, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.history import History, digest_of
from data_contracts.lake.planning import Layouts
from data_contracts.lake.stored import Partitioned, Single, partition_name
from ml_core import algorithms
from ml_core.sensors.detection.alarms import Alarm, as_json
from pipelines.registry.version import Version, Versions
from pipelines.sensors.alarm_table import table_of
from pipelines.sensors.legend import Legend
from pipelines.sensors.terms import TICK, Term, Terms

LEAD_IN_ROWS = 1440
RELEASED = "released"  # in place of the hashes of a segment that was migrated
Record = dict[str, Any]
"""A row of `tables.SEGMENTS`."""


@dataclass(frozen=True)
class Segment:
    """Its rows are in the partition `period`, and any next row that counts in `following`."""

    start: pd.Timestamp
    stop: pd.Timestamp
    period: pd.Timestamp | None
    following: pd.Timestamp | None
    source: str
    term: Term
    ended: list[str | None]


class Judged:
    """What has been judged: the table `segments`, which is the commit, and what it refers to."""

    def __init__(self, folder: Path) -> None:
        self.table, self.states = Single(folder, tables.SEGMENTS), folder / "states"
        self.estimates = Partitioned(folder, tables.ESTIMATES)
        self.segments, remark = self.table.read_with_remark()
        self.terms = Terms.of(remark)

    def commit(self, records: list[Record], terms: Terms) -> None:
        segments = tables.SEGMENTS.of(sorted(records, key=lambda record: record["start"]))
        if terms != self.terms or not segments.equals(self.segments):
            self.table.write(segments, terms.remark())
            self.segments, self.terms = segments, terms

    @property
    def with_rows(self) -> pd.DataFrame:
        return self.segments.dropna(subset=["last", "key"])

    def read(self, segments: pd.DataFrame, columns: list[str], **wanted: Any) -> pd.DataFrame:
        """`wanted` narrows the rows, as in `parquet.read_where`."""
        names = list(map(partition_name, segments.start))
        if wanted:
            return self.estimates.where(columns, names, **wanted)
        return self.estimates.read(columns, names)

    def between(
        self, first: pd.Timestamp, last: pd.Timestamp, columns: list[str], **wanted: Any
    ) -> pd.DataFrame:
        own = self.with_rows.query("last >= @first and start <= @last")
        return self.read(own, ["time", *columns], time=slice(first, last), **wanted)

    def alarms(self) -> pd.DataFrame:
        texts = [*self.segments.final, *self.segments.pending[-1:]]
        rows = table_of(alarm for text in texts for alarm in json.loads(text))
        return rows.sort_values(["start", "tag"], ignore_index=True)


class Replay:
    def __init__(
        self,
        judged: Judged,
        history: History,
        legend: Legend,
        champion: Version,
        versions: Versions,
    ) -> None:
        self.legend = legend
        self.judged, self.history, self.champion = judged, history, champion
        self._versions, self._period = cache(versions), lru_cache(2)(history.period)
        self.rows = 0

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.history.exports.ranked())

    def run(self, terms: Terms, repairs: Mapping[pd.Timestamp, list[str | None]]) -> None:
        judged, released = self.judged, self._released(terms)
        terms = terms if released else replace(terms, released_to=tables.EARLIEST)
        plan = list(self._plan(terms, repairs))
        starts = {segment.start for segment in plan}
        known = [r for r in tables.records(judged.segments) if r["start"] in starts]
        records = {record["start"]: record for record in (*released, *known)}
        before: Record | None = released[-1] if released else None
        for segment in plan:
            old = records.get(segment.start, {})
            same_rows = old.get("source") == segment.source
            digest = old["digest"] if same_rows else self._digest(segment)
            state = before and before["state"]
            key = fingerprint(
                digest, segment.term.version, segment.term.run_id, segment.ended, state
            )
            if old.get("key") != key:
                # Until it is committed, what its partition holds is not known.
                if old:
                    judged.commit(
                        [*(records | {segment.start: old | {"key": None}}).values()], terms
                    )
                old = self._judge(segment, before)
                terms = replace(
                    terms, judged_to=max(terms.judged_to, old["last"] or tables.EARLIEST)
                )
                records[segment.start] = old | {
                    "source": segment.source,
                    "digest": digest,
                    "key": key,
                }
                judged.commit(list(records.values()), terms)
            before = records[segment.start] = records[segment.start] | {"source": segment.source}
        judged.commit(list(records.values()), terms)
        judged.estimates.keep_only(list(map(partition_name, judged.with_rows.start)))
        storage.remove(judged.states, storage.names_in(judged.states) - set(judged.segments.state))

    def _released(self, terms: Terms) -> list[Record]:
        """The migrated segments, for as long as their readings are what they were."""
        own = tables.records(self.judged.segments.query("run_id == @RELEASED"))
        stands = own and own[-1]["last"] == terms.released_to
        return (
            own
            if stands and own[-1]["digest"] == self.history.digest_until(own[-1]["last"])
            else []
        )

    def _plan(
        self, terms: Terms, repairs: Mapping[pd.Timestamp, list[str | None]]
    ) -> Iterator[Segment]:
        periods = self.history.periods
        periods = periods[periods["last"] >= max(terms.first, terms.released_to)]
        if periods.empty:
            return
        digests = dict(zip(periods.start, periods.digest, strict=True))
        first = max(terms.first, terms.released_to + TICK, periods.start.iloc[0])
        ended = {term.since: list(term.ended) for term in terms.terms}
        for time, tags in repairs.items():
            ended[time] = [*ended.get(time, []), *tags]
        starts = sorted({first, *(time for time in (*digests, *ended) if time > first)})
        period = periods.start.iloc[0]
        for start, stop in zip(starts, [*starts[1:], tables.LATEST], strict=True):
            period = start if start in digests else period
            following = stop if stop in digests and stop not in ended else None
            source = fingerprint(digests[period], digests.get(following), stop)
            yield Segment(
                start, stop, period, following, source, terms.at(start), ended.get(start, [])
            )

    def _readings(self, segment: Segment) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        own = self._period(segment.period)[segment.start : segment.stop - TICK]
        return own, self._period(segment.following)[:1] if segment.following else None

    def _digest(self, segment: Segment) -> str:
        return fingerprint(
            [digest_of(rows) for rows in self._readings(segment) if rows is not None]
        )

    def _model(self, term: Term) -> tuple[Version, Any, str]:
        """The version that judges, its model, and a name for whose states that can go on from."""
        version = (
            self.champion if term.version == self.champion.version else self._versions(term.version)
        )
        if not version or term.run_id not in (None, version.run_id):
            version = self.champion
        if hasattr(model := version.load(), "step"):
            return version, model, version.run_id
        # A bundle from before there were steps. Its own network runs under today's detection.
        from ml_core.sensors.validator import SensorValidator

        return (
            version,
            SensorValidator.around(model),
            version.run_id + algorithms.version_of("sensors"),
        )

    def _judge(self, segment: Segment, before: Record | None) -> Record:
        (version, model, run_id), (readings, following) = (
            self._model(segment.term),
            self._readings(segment),
        )
        final: list[dict[str, Any]] = []
        if before is None:
            state = model.start()
        elif before["run_id"] == run_id:
            state = (self.judged.states / before["state"]).read_bytes()
        else:
            pending = json.loads(before["pending"])
            final = [alarm for alarm in pending if not alarm["ongoing"]]
            standing = [Alarm.from_json(alarm) for alarm in pending if alarm["ongoing"]]
            state = model.start(standing, self.history.before(segment.start, LEAD_IN_ROWS))
        step = model.step(state, readings, following, segment.ended)
        if len(readings):
            self._write(segment, step.validation, version.version)
        name = f"{hashlib.sha256(step.state).hexdigest()[:20]}.safetensors"
        with storage.atomically(self.judged.states / name) as partial:
            partial.write_bytes(step.state)
        scales = dict(zip(model.tags, model.profile.scale.tolist(), strict=True))

        def described(alarm: Alarm) -> dict[str, Any]:
            sizes = (p.size / scales[p.tag] for p in alarm.parts if p.size and p.tag in scales)
            size_sd = max(sizes, key=abs, default=None)
            return as_json(alarm) | {"model_version": version.version, "size_sd": size_sd}

        return {
            "start": segment.start,
            "last": readings.index[-1] if len(readings) else None,
            "run_id": run_id,
            "state": name,
            "final": json.dumps([*final, *map(described, step.validation.alarms)]),
            "pending": json.dumps(list(map(described, step.pending))),
        }

    def _write(self, segment: Segment, validation: Any, version: int) -> None:
        files = self.layouts.origins(validation.times, validation.tags, self.history.step)
        units = self.legend.units(validation.tags, len(validation.times))
        table = validation.table().assign(unit=units, file=files, model_version=version)
        self.judged.estimates.put(partition_name(segment.start), table)
        self.rows += len(validation.times)
