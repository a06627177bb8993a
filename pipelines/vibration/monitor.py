"""The steps of a vibration monitor."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, cast

import pandas as pd

from data_contracts import fingerprints, parquet
from data_contracts.errors import DataError, suggestion
from data_contracts.lake.recordings import CHECKS, RecordingStore, labelled
from data_contracts.sources import filesystem
from data_contracts.sources.manifest import read_manifest
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from ml_core.vibration.diagnosis import NUMBERS, Diagnoser, healthy_label
from ml_core.vibration.evaluation.splits import describe_split
from ml_core.vibration.recording import Recording
from pipelines.errors import SiteError
from pipelines.reports.pages import Block
from pipelines.site.baselines import Baselines
from pipelines.registry.version import Column
from pipelines.site.monitor import Monitor
from pipelines.roles import Outcome
from pipelines.site.monitor import Reporter
from pipelines.roles import Scored
from pipelines.roles import ScoreRequest
from pipelines.registry.version import Version
from pipelines.site.settings import parse
from pipelines.vibration import acceptance, data, ingestion, judging, models
from pipelines.vibration.settings import DEFAULT_MODEL, RecordingFacts, VibrationSettings

MOST_DESCRIBED = 25


class VibrationMonitor(Monitor):
    settings: VibrationSettings
    settings_type = VibrationSettings
    data_asset = "recordings"
    checks = CHECKS
    descriptions: ClassVar = {
        "recordings": "A catalogue row per listed recording: where it came from, and its "
        "validated samples in Parquet or the reason it was set aside.",
        "windows": "A row per span of a labelled recording, for training or for testing. "
        "Windows are cut from within a span as they are drawn.",
        "assessments": "A row per unlabelled recording: the champion's verdict and confidence.",
    }

    @property
    def store(self) -> RecordingStore:
        return RecordingStore(self.folder)

    def files(self) -> list[Path]:
        return [entry.file for entry in self.settings.entries(self.root)]

    def manifests(self) -> list[Path]:
        return filesystem.find(self.root, self.settings.manifest) if self.settings.manifest else []

    def ingest(self) -> Outcome:
        return ingestion.ingest(self.store, self.root, self.settings)

    @property
    def assessments_path(self) -> Path:
        return self.folder / "assessments.parquet"

    def screen(self, champions: Sequence[Version]) -> None:
        """Nothing to do: only what a person has labelled or accepted is learned from."""

    def split(self) -> Outcome:
        from data_contracts.tables import WINDOWS

        catalogue, healthy = self.store.catalogue(), self.settings.healthy
        known = labelled(catalogue)
        found = healthy_label(sorted(set(known.label)), healthy)
        data.require_classes(catalogue, found if self.settings.model == DEFAULT_MODEL else None)
        if healthy and not found:
            hint = suggestion(healthy, sorted(set(known.label)))
            raise SiteError(
                f'monitors.{self.name}.healthy: no recording is labelled "{healthy}". {hint}'
            )
        known = acceptance.applied(catalogue, Baselines(self.folder).read(), found)
        before = parquet.read_table(self.windows_path) if self.windows_path.exists() else None
        spans = data.split_table(known, self.settings.window, before)
        spans = WINDOWS.validate(spans[list(WINDOWS.columns)])
        parquet.write_table(spans, self.windows_path)

        seconds = spans.assign(seconds=(spans.stop - spans.start) / spans.rate_hz)
        by_class = seconds.pivot_table("seconds", ["label", "method"], "role", "sum", fill_value=0)
        split = describe_split(_methods(spans))
        rate_hz = float(known.rate_hz.min())
        return Outcome(
            [f"{len(by_class)} classes at {rate_hz:g} Hz, split {split}"],
            {"split": split, "rate_hz": rate_hz, "path": self.windows_path},
            {"seconds_per_class": by_class.reset_index()},
        )

    def data_fingerprint(self) -> str:
        return fingerprints.fingerprint(
            data.rows_of(parquet.read_table(self.windows_path).drop(columns="file"))
        )

    def data_summary(self) -> str:
        known = parquet.read_table(self.windows_path).drop_duplicates("signal")
        seconds = (known.length / known.rate_hz).sum()
        return f"{len(known)} recordings of {known.label.nunique()} classes, {seconds:.0f} s in all"

    def parameters(self) -> dict[str, Any]:
        return models.parameters(self.settings, self.machines)

    def recordings(self, role: str | None = None) -> list[Recording]:
        """The labelled recordings whole, or their spans on one side: `train` or `test`."""
        spans = parquet.read_table(self.windows_path)
        if role:
            spans = spans[spans.role == role]
        else:
            spans = spans.assign(start=0, stop=spans.length).drop_duplicates("signal")
        return self.excerpts(spans)

    def excerpts(self, spans: pd.DataFrame) -> list[Recording]:
        rows = data.rows_of(spans)
        return [data.recording_of(self.store, r).excerpt(r["start"], r["stop"]) for r in rows]

    def held_out(self) -> list[Recording]:
        return self.recordings("test")

    def fit(self, on_epoch: OnEpoch) -> tuple[Model, Model]:
        training, everything = self.recordings("train"), self.recordings()
        return models.fit(self.parameters(), self.settings.device, training, everything, on_epoch)

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        from ml_core.vibration.evaluation.scores import evaluate

        methods = _methods(parquet.read_table(self.windows_path))
        result = evaluate(cast(Diagnoser, held_out_fit), self.held_out(), methods)
        return models.with_transfer(result, self.parameters(), self.recordings())

    def compare(self, challenger: Version, champion: Version) -> Comparison:
        from pipelines.vibration.gate import compare

        return compare(challenger, champion, parquet.read_table(self.windows_path), self.excerpts)

    def accept(
        self, champion: Version, subject: str | None, since: dt.datetime | None, note: str
    ) -> str:
        return acceptance.accept(self, subject, since, note)

    def reporter(self) -> Reporter:
        from pipelines.vibration.reporter import VibrationReporter

        return VibrationReporter(self)

    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        # `any`, because MLflow refuses 12000 for a double and checks a typed array value by value.
        takes = [Column("samples", "any"), Column("rate_hz", "any")]
        takes += [
            Column(name, "any", required=False) for name in ("rpm", "machine", "unit", "file")
        ]
        always = ("verdict", "best_guess", "confidence")
        return takes, [
            Column(name, "double" if name in NUMBERS else "string", required=name in always)
            for name in ("file", *judging.ANSWER)
        ]

    def only_machine(self) -> str | None:
        """What a recording that names no machine is taken to be of, as the models do."""
        if not self.windows_path.exists():
            return None
        names = parquet.read_table(self.windows_path).machine.fillna("").unique()
        return names[0] or None if len(names) == 1 else None

    def assess(self, champion: Version) -> Outcome:
        path = self.assessments_path
        table, judged = judging.assess(self.store, champion, path)
        headline = f"{len(table)} unlabelled recordings ({judged} newly judged), in {path}"
        healthy = healthy_label(list(table.verdict.unique()), self.settings.healthy)
        notable = table[table.verdict != healthy].tail(MOST_DESCRIBED)
        lines = [headline, *map(judging.describe, data.rows_of(notable))]
        if healthy:
            lines.insert(1, f"{healthy}: {(table.verdict == healthy).sum()} of them")
        return Outcome(
            lines if len(table) else ["no unlabelled recordings"],
            {"dagster/row_count": len(table), "model_version": champion.version, "path": path},
            {"verdicts": table[["file", *judging.ANSWER]]},
        )

    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        if request.manifest:
            listed = read_manifest(request.manifest)
        else:
            listed = []
            with suppress(DataError):  # judging a file does not need the training manifest
                listed = self.settings.entries(self.root)
        entries = judging.entries_for(request.files, listed) if request.files else listed
        facts = parse(RecordingFacts, request.facts).model_dump(exclude_unset=True)
        entries = [replace(entry, **facts) for entry in entries]
        model, records = cast(Diagnoser, champion.load()), []

        def exhibit(record: dict[str, Any], recording: Recording) -> list[Block]:
            from pipelines.vibration import exhibits

            healthy = healthy_label(model.labels, self.settings.healthy)
            named = replace(recording, machine=recording.machine or self.only_machine())
            return exhibits.exhibit(record, healthy, model, named, self.machines)

        for result in judging.score(model, entries, self.settings.defaults(), exhibit):
            records += [result.record] if isinstance(result, Scored) else []
            yield result
        if request.out:
            table = pd.DataFrame(records, columns=["file", *judging.ANSWER])
            parquet.write_table(
                table.assign(model_version=champion.version), request.out / "verdicts.parquet"
            )


def _methods(spans: pd.DataFrame) -> dict[str, str]:
    return dict(zip(spans.label, spans.method, strict=True))
