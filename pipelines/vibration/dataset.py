"""The recordings that a vibration model learns from, and their split."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.errors import suggestion
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import in_use, labelled
from data_contracts.lake.stored import Single
from ml_core.vibration.condition_model import Plant
from ml_core.vibration.diagnosis import healthy_label
from ml_core.vibration.evaluation.splits import describe_split
from ml_core.vibration.models import DEFAULT_MODEL
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import DEFAULTS
from ml_core.vibration.verdict import HEALTHY
from pipelines.errors import SiteError
from pipelines.findings.journal import Journal
from pipelines.registry.version import Training, Version
from pipelines.roles import Dataset, Outcome
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration import acceptance, data, splitting
from pipelines.vibration.settings import VibrationSettings
from pipelines.vibration.watching import Watches


class VibrationDataset(Dataset):
    """What a person has labelled, confirmed or accepted, and the baselines that have formed."""

    settings: VibrationSettings
    description = (
        "A row per span of a labelled recording, for training or for testing. "
        "Windows are cut from within a span as they are drawn. With no labels it has no rows, and "
        "a version carries the baselines alone."
    )

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.store, self._spans = RecordingStore(self.folder), Single(self.folder, tables.SPANS)

    def spans(self) -> pd.DataFrame:
        return self._spans.require()

    def split(self, champions: Callable[[], Sequence[Version]]) -> Outcome:
        confirmed = Journal(self.folder).labels()
        catalogue = data.confirmed(self.store.catalogue(), confirmed)
        labels, healthy = sorted(set(labelled(catalogue).label)), self.settings.healthy
        found = healthy_label(labels, healthy)
        data.require_recordings(catalogue)
        if healthy and not found and len(labels) > 1:
            raise SiteError(
                f'monitors.{self.monitor.name}.healthy: no recording is labelled "{healthy}". '
                f"{suggestion(healthy, labels)}"
            )
        plant = self._plant(catalogue)
        known = acceptance.applied(catalogue, Baselines(self.folder).read(), found)
        # One fault, or those that people have confirmed, are learned beside the baselines.
        if not found and (len(labels) == 1 or known.recording.isin(confirmed).any()):
            members = _members(catalogue, known, plant).assign(label=healthy or HEALTHY)
            known, plant = pd.concat([known, members]), replace(plant, self_taught=len(members) > 0)
        alone = found and self.settings.model == DEFAULT_MODEL
        known = known if known.label.nunique() > 1 or alone else known[:0]

        before, remark = self._spans.read_with_remark()
        spans = tables.SPANS.of(
            splitting.split_table(self.store, known, self.settings.window, before)
            if len(known)
            else ()
        )
        key = _key_of(plant)
        if not spans.reset_index(drop=True).equals(before) or remark.get("key") != key:
            self._spans.write(spans, {"key": key, "plant": plant.config()})
        baselines = f"{len(plant.baselines)} point(s) have a baseline"
        if spans.empty:
            why = f'"{labels[0]}" alone trains no classifier' if labels else "no labels"
            return Outcome([f"{why}; {baselines}"], {"path": self._spans.path})

        seconds = spans.assign(seconds=(spans.stop - spans.start) / spans.rate_hz)
        by_class = seconds.pivot_table("seconds", ["label", "method"], "role", "sum", fill_value=0)
        split, rate_hz = describe_split(methods_in(spans)), float(known.rate_hz.min())
        shared = splitting.sharing(self.folder, known)
        return Outcome(
            [f"{len(by_class)} classes at {rate_hz:g} Hz, split {split}", *shared, baselines],
            {"split": split, "rate_hz": rate_hz, "path": self._spans.path},
            {"seconds_per_class": by_class.reset_index()},
        )

    def _plant(self, catalogue: pd.DataFrame) -> Plant:
        """With the modes that have enough recordings."""
        formed = {
            place: replace(own, modes=[mode for mode in own.modes if not mode.is_young(DEFAULTS)])
            for place, own in sorted(Watches(self.monitor).baselines().items())
        }
        baselines = {place: own for place, own in formed.items() if own.modes or own.renewed}
        return replace(data.plant_of(self.monitor, catalogue), baselines=baselines)

    def plant(self) -> Plant:
        """As `split` last left it."""
        return Plant.restore(self._remark()["plant"])

    def _remark(self) -> dict[str, Any]:
        if "plant" not in (remark := self._spans.read_with_remark()[1]):
            raise SiteError("The data is not split yet. Materialise `windows` first.")
        return remark

    def labels_fingerprint(self) -> str:
        return fingerprint(tables.records(self.spans().drop(columns="file")))

    def training(self) -> Training:
        known, remark = self.spans().drop_duplicates("signal"), self._remark()
        seconds = (known.length / known.rate_hz).sum()
        summary = (
            f"{len(known)} recordings of {known.label.nunique()} classes, {seconds:.0f} s in all"
        )
        baselines = f"{len(remark['plant']['baselines'])} baseline(s)"
        return Training(
            self.settings.kind,
            fingerprint(self.labels_fingerprint(), remark["key"]),
            f"{summary}; {baselines}" if len(known) else f"no labels; {baselines}",
            self.settings.parameters(self.monitor.machines)
            if len(known)
            else {"model": "baselines"},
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
        for row in rows:  # as the site file's machines match in any letter case
            row["machine"] = row["machine"] and row["machine"].casefold()
        return [data.recording_of(self.store, r).excerpt(r["start"], r["stop"]) for r in rows]


def _key_of(plant: Plant) -> str:
    """A mode that is still forming counts as the same until it closes, lest each run register."""
    modes = {
        str(place): [
            own.renewed,
            *((m.origin, m.recordings[: 1 if m.members else None]) for m in own.modes),
        ]
        for place, own in plant.baselines.items()
    }
    return fingerprint(replace(plant, baselines={}).config(), modes)


def _members(catalogue: pd.DataFrame, known: pd.DataFrame, plant: Plant) -> pd.DataFrame:
    """The dated recordings in the sound baselines of the machines that have a label."""
    signals = [
        signal
        for baseline in plant.baselines.values()
        for mode in baseline.modes
        if mode.origin in ("first", "vouched")
        for signal in mode.recordings[
            : DEFAULTS.least_baseline_recordings if mode.members else None
        ]
    ]
    rows = in_use(catalogue[catalogue.kept & catalogue.label.isna() & catalogue.time.notna()])
    rows = rows[
        rows.machine.fillna("").isin(known.machine.fillna("")) & rows.channels.isin(known.channels)
    ]
    return rows[
        tables.among(rows.signal, signals) & ~tables.among(rows.signal, known.signal)
    ].drop_duplicates("signal")


def methods_in(spans: pd.DataFrame) -> dict[str, str]:
    return dict(zip(spans.label, spans.method, strict=True))
