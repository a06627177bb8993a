"""Puts readings before the champion: the lake's history, or files that the user names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from data_contracts import fingerprints, parquet
from data_contracts.errors import DataError
from data_contracts.lake.history import HistoryStore
from data_contracts.readers.historian.files import read_history
from data_contracts.readers.text.times import Clock
from ml_core.errors import ModelError
from pipelines.errors import SiteError
from pipelines.reports.pages import Block, Heading, Table, Text
from pipelines.roles import Scored
from pipelines.roles import ScoreRequest
from pipelines.registry.version import Version

if TYPE_CHECKING:
    from ml_core.sensors.validator import Alarm, Findings, SensorValidator

MOST_EXHIBITS = 30
OUTPUTS = ("assessed.parquet", "alarms.parquet", "assessments.parquet")
ALARM_TYPES = {
    "tag": "str",
    "kind": "str",
    "start": "datetime64[us, UTC]",
    "end": "datetime64[us, UTC]",
    "size": "float64",
    "also": "object",
    "ongoing": "bool",
}


def describe(alarm: Any) -> str:
    size = "" if pd.isna(alarm.size) else f" of {alarm.size:+.4g}"
    end = "still on at" if alarm.ongoing else "to"
    also = f"; or else {', '.join(alarm.also)}" if len(alarm.also) else ""
    what = "the process changed" if pd.isna(alarm.tag) else f"{alarm.tag}: {alarm.kind}{size}"
    return f"{what}, from {alarm.start:%Y-%m-%d %H:%M} {end} {alarm.end:%Y-%m-%d %H:%M} UTC{also}"


@dataclass(frozen=True)
class Assessed:
    """A monitor's estimates and alarms in the lake. `assessed.parquet` says that both are whole."""

    folder: Path

    def _mark(self) -> pd.DataFrame | None:
        whole = all((self.folder / name).exists() for name in OUTPUTS)
        return parquet.read_table(self.folder / OUTPUTS[0]) if whole else None

    def key(self) -> str | None:
        return None if (mark := self._mark()) is None else str(mark.key[0])

    def tags(self) -> list[str]:
        return [] if (mark := self._mark()) is None else list(mark.tag)

    def alarms(self) -> pd.DataFrame:
        return parquet.read_table(self.folder / OUTPUTS[1]) if self.key() else _table([])

    def estimates(self) -> pd.DataFrame:
        return parquet.read_table(self.folder / OUTPUTS[2])

    def clear(self) -> None:
        for name in OUTPUTS:
            (self.folder / name).unlink(missing_ok=True)

    def update(self, readings: pd.DataFrame, champion: Version, store: HistoryStore) -> None:
        """The readings are judged whole, so how they were cut into files can change nothing."""
        data = fingerprints.table_fingerprint(readings), list(store.catalogue().file)
        if self.key() == (key := fingerprints.fingerprint(champion.run_id, champion.version, data)):
            return
        findings = cast("SensorValidator", champion.load()).validate(readings)
        files, tags = store.origins(findings.times, findings.tags), findings.tags
        onsets = [
            findings.times.searchsorted(alarm.start) * len(tags) + tags.index(alarm.tag or tags[0])
            for alarm in findings.alarms
        ]
        alarms = _table(findings.alarms).assign(file=files[onsets].astype("str"))
        (self.folder / OUTPUTS[0]).unlink(missing_ok=True)
        for table, name in zip(
            (alarms, findings.table().assign(file=files)), OUTPUTS[1:], strict=True
        ):
            parquet.write_table(table.assign(model_version=champion.version), self.folder / name)
        parquet.write_table(
            pd.DataFrame({"key": key, "tag": findings.tags}), self.folder / OUTPUTS[0]
        )


def _table(alarms: "Sequence[Alarm]") -> pd.DataFrame:
    return parquet.typed(map(vars, alarms), ALARM_TYPES)


def _exhibit(file: Path, findings: "Findings", champion: Version) -> list[Block]:
    """The alarms, and the evidence for the tags that they name."""
    from pipelines.sensors import exhibits

    alarms, tags = _table(findings.alarms), exhibits.by_tag(findings.table())
    times = f"{findings.times[0]:%Y-%m-%d %H:%M} to {findings.times[-1]:%Y-%m-%d %H:%M} UTC"
    blocks: list[Block] = [Heading(str(file)), Text(f"{len(alarms) or 'No'} alarms from {times}.")]
    if len(alarms):
        why = [exhibits.sentence(alarm) for alarm in alarms.itertuples()]
        blocks.append(Table(pd.DataFrame({"Tag": alarms.tag, "Why": why})))
    for tag in alarms.sort_values("ongoing", ascending=False).tag.dropna().unique()[:MOST_EXHIBITS]:
        blocks += [Heading(tag), *exhibits.exhibit(tag, tags[tag], alarms, champion.evaluation())]
    return blocks


def score(champion: Version, request: ScoreRequest, clock: Clock) -> Iterator[Scored | DataError]:
    if request.manifest or request.facts:
        raise SiteError(
            "A sensor monitor takes exports as FILE, with no manifest, rate or channel."
        )
    outputs = {file: request.out / f"{file.stem}.parquet" for file in request.files if request.out}
    taken = Counter(path.resolve() for path in (*outputs.values(), *outputs))
    if clash := [path for path in outputs.values() if taken[path.resolve()] > 1]:
        raise SiteError(f"--out would overwrite {clash[0]}. Score that file into another folder.")
    model = cast("SensorValidator", champion.load())
    for file in request.files:
        try:
            findings = model.validate(read_history(file, clock))
        except (DataError, ModelError) as error:
            yield DataError(f"{file}: {error}.")
            continue
        if outputs:
            parquet.write_table(findings.table(), outputs[file])
        alarms = [
            vars(a) | {"start": a.start.isoformat(), "end": a.end.isoformat()}
            for a in findings.alarms
        ]
        lines = [
            f"{file}: {len(alarms) or 'no'} alarm{'s' * (len(alarms) != 1)}",
            *map(describe, findings.alarms),
        ]
        exhibit = partial(_exhibit, file, findings, champion)
        yield Scored({"file": str(file), "alarms": alarms}, "\n  ".join(lines), exhibit)
