"""Puts readings before the champion: the lake's history, or files that the user names."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from data_contracts import lake
from data_contracts.errors import DataError
from data_contracts.readers.historian import read_history
from data_contracts.readers.times import Clock
from ml_core.errors import ModelError
from pipelines.errors import SiteError
from pipelines.monitors.base import Champion, Scored, ScoreRequest

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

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


def assess(readings: pd.DataFrame, champion: Champion, folder: Path) -> pd.DataFrame:
    """Brings the estimates and the alarms in `folder` up to date, and returns the alarms.

    The readings are judged whole, so how they were cut into files can change nothing.
    """
    done, alarms_path, _ = outputs = [folder / name for name in OUTPUTS]
    key = lake.fingerprint(champion.run_id, lake.table_fingerprint(readings))
    if not all(path.exists() for path in outputs) or lake.read_table(done).key[0] != key:
        findings = cast("SensorValidator", champion.load()).validate(readings)
        alarms = pd.DataFrame(map(vars, findings.alarms), columns=list(ALARM_TYPES)).astype(
            ALARM_TYPES
        )
        done.unlink(missing_ok=True)
        for table, path in zip((alarms, findings.table()), outputs[1:], strict=True):
            lake.write_table(table.assign(model_version=champion.version), path)
        lake.write_table(pd.DataFrame({"key": [key]}), done)
    return lake.read_table(alarms_path)


def clear(folder: Path) -> None:
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)


def score(champion: Champion, request: ScoreRequest, clock: Clock) -> Iterator[Scored | DataError]:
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
            lake.write_table(findings.table(), outputs[file])
        alarms = [
            vars(a) | {"start": a.start.isoformat(), "end": a.end.isoformat()}
            for a in findings.alarms
        ]
        lines = [
            f"{file}: {len(alarms) or 'no'} alarm{'s' * (len(alarms) != 1)}",
            *map(describe, findings.alarms),
        ]
        yield Scored({"file": str(file), "alarms": alarms}, "\n  ".join(lines))
