"""The recordings that a vibration model learns from, and their split."""

from collections.abc import Callable, Sequence

import pandas as pd

from data_contracts import tables
from data_contracts.errors import suggestion
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import labelled
from data_contracts.lake.stored import Single
from ml_core.vibration.diagnosis import healthy_label
from ml_core.vibration.evaluation.splits import describe_split
from ml_core.vibration.models import DEFAULT_MODEL
from ml_core.vibration.recording import Recording
from pipelines.errors import SiteError
from pipelines.findings.journal import Journal
from pipelines.registry.version import Training, Version
from pipelines.roles import Dataset, Outcome
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration import acceptance, data, splitting
from pipelines.vibration.settings import VibrationSettings


class VibrationDataset(Dataset):
    """Only what a person has labelled, confirmed or accepted is learned from."""

    settings: VibrationSettings
    description = (
        "A row per span of a labelled recording, for training or for testing. "
        "Windows are cut from within a span as they are drawn."
    )

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.store, self._spans = RecordingStore(self.folder), Single(self.folder, tables.SPANS)

    def spans(self) -> pd.DataFrame:
        return self._spans.require()

    def split(self, champions: Callable[[], Sequence[Version]]) -> Outcome:
        catalogue = data.confirmed(self.store.catalogue(), Journal(self.folder).labels())
        labels, healthy = sorted(set(labelled(catalogue).label)), self.settings.healthy
        found = healthy_label(labels, healthy)
        data.require_classes(catalogue, found if self.settings.model == DEFAULT_MODEL else None)
        if healthy and not found:
            raise SiteError(
                f'monitors.{self.monitor.name}.healthy: no recording is labelled "{healthy}". '
                f"{suggestion(healthy, labels)}"
            )
        known, before = (
            acceptance.applied(catalogue, Baselines(self.folder).read(), found),
            self._spans.read(),
        )
        spans = tables.SPANS.of(
            splitting.split_table(self.store, known, self.settings.window, before)
        )
        if not spans.reset_index(drop=True).equals(before):
            self._spans.write(spans)

        seconds = spans.assign(seconds=(spans.stop - spans.start) / spans.rate_hz)
        by_class = seconds.pivot_table("seconds", ["label", "method"], "role", "sum", fill_value=0)
        split, rate_hz = describe_split(methods_in(spans)), float(known.rate_hz.min())
        shared = splitting.sharing(self.folder, known)
        return Outcome(
            [f"{len(by_class)} classes at {rate_hz:g} Hz, split {split}", *shared],
            {"split": split, "rate_hz": rate_hz, "path": self._spans.path},
            {"seconds_per_class": by_class.reset_index()},
        )

    def training(self) -> Training:
        known = (spans := self.spans()).drop_duplicates("signal")
        seconds = (known.length / known.rate_hz).sum()
        return Training(
            self.settings.kind,
            fingerprint(tables.records(spans.drop(columns="file"))),
            f"{len(known)} recordings of {known.label.nunique()} classes, {seconds:.0f} s in all",
            self.settings.parameters(self.monitor.machines),
            self._spans.path,
        )

    def accept(
        self, champion: Version, subject: str | None, since: pd.Timestamp | None, note: str
    ) -> tuple[str, str]:
        return acceptance.accept(self.monitor, self.settings.healthy, subject, since, note)

    def recordings(self, role: str | None = None) -> list[Recording]:
        """The labelled recordings whole, or their spans on one side: `train` or `test`."""
        spans = self.spans()
        if role:
            return self.excerpts(spans[spans.role == role])
        return self.excerpts(spans.assign(start=0, stop=spans.length).drop_duplicates("signal"))

    def excerpts(self, spans: pd.DataFrame) -> list[Recording]:
        rows = tables.records(spans)
        return [data.recording_of(self.store, r).excerpt(r["start"], r["stop"]) for r in rows]

    def only_machine(self) -> str | None:
        """What a recording that names no machine is taken to be of, as the models do."""
        names = self._spans.read().machine.fillna("").unique()
        return names[0] or None if len(names) == 1 else None


def methods_in(spans: pd.DataFrame) -> dict[str, str]:
    return dict(zip(spans.label, spans.method, strict=True))
