"""Puts files that the user names, or samples in the memory, before the champion."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from data_contracts import parquet, tables
from data_contracts.errors import DataError
from data_contracts.readers.recording.reading import NO_RATE, read_recording
from data_contracts.sources.manifest import Entry, read_manifest
from ml_core.errors import ModelError
from ml_core.vibration.diagnosis import NUMBERS, Diagnoser, healthy_label, recording_in
from ml_core.vibration.recording import Recording
from ml_core.vibration.verdict import HEALTHY
from pipelines.registry.version import Version
from pipelines.reports.pages import Block
from pipelines.roles import Scored, Scorer, ScoreRequest
from pipelines.site.tables import parse
from pipelines.vibration import exhibits, wording
from pipelines.vibration.settings import RecordingFacts, VibrationSettings


class VibrationScorer(Scorer):
    settings: VibrationSettings

    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        facts = parse(RecordingFacts, request.facts).model_dump(exclude_unset=True)
        model, records = cast(Diagnoser, champion.load()), []
        if request.data is not None:
            yield self._scored(model, None, self._in_memory(request.data, facts))
            return
        for entry in self._entries(request):
            try:
                result = self._scored(model, str(entry.file), self._read(replace(entry, **facts)))
            except (DataError, ModelError) as error:
                yield DataError(f"{entry.file}: {error}.")
            else:
                records.append(result.record)
                yield result
        if request.out:
            table = _table(records).assign(model_version=champion.version)
            parquet.write_table(table, request.out / "verdicts.parquet")

    def _entries(self, request: ScoreRequest) -> Sequence[Entry]:
        """A file that a manifest lists is read as its rows there say."""
        listed = read_manifest(request.manifest, self.settings.encoding) if request.manifest else []
        with suppress(DataError):  # judging a file does not need the training manifest
            listed = listed if request.manifest else self.settings.entries(self.monitor.root)
        rows: dict[Path, list[Entry]] = {}
        names = {path.name for file in request.files for path in (file, file.resolve())}
        for entry in listed:
            if entry.file.name in names:  # resolving is slow, and a manifest can be long
                rows.setdefault(entry.file.resolve(), []).append(entry)
        own = [replace(e, file=f) for f in request.files for e in rows.get(f.resolve(), [Entry(f)])]
        return own or listed

    def _read(self, entry: Entry) -> Recording:
        reading = read_recording(entry, self.settings.defaults())
        if not reading.rate_hz:
            raise DataError(f"{NO_RATE}, or pass --rate-hz")
        said = {
            n: getattr(entry, n) or getattr(self.settings, n) for n in ("machine", "point", "load")
        }
        read = {name: getattr(reading, name) for name in ("unit", "channel", "speeds")}
        return Recording(reading.samples, reading.rate_hz, reading.rpm, **said | read)

    def _in_memory(self, samples: Any, facts: dict[str, Any]) -> Recording:
        """A frame from `plantwatch.read` brings what its file says."""
        stated = {k: v for k, v in getattr(samples, "attrs", {}).items() if v is not None}
        given = vars(self.settings.defaults()) | stated | facts
        if not given["rate_hz"]:
            raise DataError("The samples need `rate_hz`.")
        if "channel" in facts:
            if not isinstance(samples, pd.DataFrame) or not {*facts["channel"].split("+")} <= {
                *samples
            }:
                raise DataError(f'The samples have no column "{facts["channel"]}".')
            samples = samples[facts["channel"].split("+")]
        return recording_in(given | {"samples": samples})

    def _scored(self, model: Diagnoser, file: str | None, recording: Recording) -> Scored:
        record = {"file": file, **vars(model.diagnose(recording))}
        exhibit = partial(self._exhibit, model, record, recording)
        return Scored(record, wording.describe(record), partial(_table, [record]), exhibit)

    def _exhibit(
        self, model: Diagnoser, record: dict[str, Any], recording: Recording
    ) -> list[Block]:
        healthy = healthy_label(model.labels, self.settings.healthy) or self.settings.healthy
        faulty = record["verdict"] != (healthy or HEALTHY)
        summary = exhibits.summary(record | {"faulty": faulty, "rpm": recording.rpm})
        name = recording.machine or (model.plant.only_machine if hasattr(model, "plant") else None)
        machine = self.monitor.machine(name).kinematics()
        return summary + exhibits.evidence(record | {"faulty": faulty}, model, recording, machine)


def _table(records: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(records, columns=["file", *tables.DIAGNOSIS])
    return table.astype(dict.fromkeys(NUMBERS, float))
