"""Puts recordings before the champion: the lake's unlabelled ones, or files that the user names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from data_contracts import fingerprints, parquet
from data_contracts.errors import DataError
from data_contracts.lake.recordings import RecordingStore
from data_contracts.readers.recording.reading import NO_RATE, Defaults, read_recording
from data_contracts.sources.manifest import Entry
from ml_core.errors import ModelError
from ml_core.vibration.diagnosis import NUMBERS, UNUSABLE, Diagnoser, Diagnosis
from ml_core.vibration.recording import Recording
from pipelines.reports.pages import Block
from pipelines.roles import Scored
from pipelines.registry.version import Version
from pipelines.vibration.data import recording_of, rows_of

Exhibit = Callable[[dict[str, Any], Recording], list[Block]]
ANSWER = [field.name for field in fields(Diagnosis)]
SOURCE = ["file", "channel", "machine", "recorded_at", "content_hash"]
TYPES = dict.fromkeys([*SOURCE, *ANSWER, "model_version", "key"], "str")
TYPES |= dict.fromkeys(NUMBERS, "float64") | {"model_version": "int64"}


def stored(path: Path) -> pd.DataFrame:
    """The assessments so far, which may be none."""
    return parquet.read_or_empty(path, TYPES)


def sureness(confidence: float) -> str:
    return "over 99%" if confidence > 0.99 else f"{confidence:.0%}"


def describe(answer: Any) -> str:
    if answer["verdict"] == UNUSABLE:
        return f"{answer['file']}: {UNUSABLE} ({answer['reason']})"
    guess = f"best guess {answer['best_guess']}, " * (answer["best_guess"] != answer["verdict"])
    sure = f"{guess}confidence {answer['confidence']:.2f}"
    return f"{answer['file']}: {answer['verdict']} ({sure}): {answer['evidence']}"


def assess(store: RecordingStore, champion: Version, path: Path) -> tuple[pd.DataFrame, int]:
    """Brings the table at `path` up to date. Returns it, and how many recordings were judged."""
    before = stored(path)
    answers = dict(zip(before.key.tolist(), rows_of(before[ANSWER]), strict=True))
    catalogue, rows, judged = store.catalogue(), [], 0
    for row in rows_of(catalogue[catalogue.label.isna()]):
        facts = [row[name] for name in ("signal", "rate_hz", "rpm", "machine", "unit", "reason")]
        key = fingerprints.fingerprint(champion.run_id, facts)
        if row["failed_check"]:
            answers[key] = {"verdict": UNUSABLE, "confidence": 0.0, "reason": row["reason"]}
        elif key not in answers:
            diagnoser, judged = cast(Diagnoser, champion.load()), judged + 1
            try:
                answers[key] = asdict(diagnoser.diagnose(recording_of(store, row)))
            except ModelError as error:
                answers[key] = {"verdict": UNUSABLE, "confidence": 0.0, "reason": str(error)}
        rows.append({**row, **answers[key], "model_version": champion.version, "key": key})
    table = parquet.typed(rows, TYPES)
    if not table.equals(before):
        parquet.write_table(table, path)
    return table, judged


def entries_for(files: Sequence[Path], listed: Sequence[Entry]) -> list[Entry]:
    """A file that a manifest lists is read as its rows there say."""
    rows: dict[Path, list[Entry]] = {}
    names = {path.name for file in files for path in (file, file.resolve())}
    for entry in listed:
        if entry.file.name in names:  # resolving is slow, and a manifest can be long
            rows.setdefault(entry.file.resolve(), []).append(entry)
    return [
        replace(e, file=file) for file in files for e in rows.get(file.resolve(), [Entry(file)])
    ]


def score(
    model: Diagnoser, entries: Sequence[Entry], defaults: Defaults, exhibit: Exhibit
) -> Iterator[Scored | DataError]:
    for entry in entries:
        try:
            reading = read_recording(entry, defaults)
            if not reading.rate_hz:
                raise DataError(f"{NO_RATE}, or pass --rate-hz")
            machine = entry.machine or defaults.machine
            recording = Recording(
                reading.samples, reading.rate_hz, reading.rpm, machine, unit=reading.unit
            )
            diagnosis = model.diagnose(recording)
        except (DataError, ModelError) as error:
            yield DataError(f"{entry.file}: {error}.")
        else:
            record = {"file": str(entry.file), **asdict(diagnosis)}
            yield Scored(record, describe(record), partial(exhibit, record, recording))
