"""The steps of a sensor monitor."""

import datetime as dt
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import pandas as pd

from data_contracts import fingerprints, parquet, storage
from data_contracts.errors import DataError, listing, suggestion
from data_contracts.lake.history import HistoryStore, interval_of
from data_contracts.sources import filesystem
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.sensors.evaluation import splits
from ml_core.training.progress import OnEpoch
from pipelines.errors import SiteError
from pipelines.sensors import ingestion, judging
from pipelines.sensors.screening import Screening, offsets_in
from pipelines.sensors.settings import SensorsSettings
from pipelines.registry.version import Column
from pipelines.site.monitor import Monitor
from pipelines.roles import Outcome
from pipelines.site.monitor import Reporter
from pipelines.roles import Scored
from pipelines.roles import ScoreRequest
from pipelines.registry.version import Version

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

MOST_TAGS = 2000
MODEL_SETTINGS = {"model", "epochs", "width", "seed", "window", "time_features"}
MODEL_SETTINGS |= {"targets", "false_alarms", "timezone"}


class SensorsMonitor(Monitor):
    settings: SensorsSettings
    settings_type = SensorsSettings
    data_asset = "history"
    checks: ClassVar = {
        "readable": "The export is whole, and has valid times and a column per tag.",
        "tags_vary": "No tag is constant or empty in the training period.",
    }
    descriptions: ClassVar = {
        "history": "A row per UTC time and a column per tag, merged from all exports onto one "
        "interval. A bad or missing value is null.",
        "windows": "A row per period: training, validation and test, in that order. Windows are "
        "cut from within a period as they are drawn.",
        "assessments": "A row per time and tag with the champion's estimate, interval and status, "
        "and beside it a row per alarm.",
    }

    @property
    def store(self) -> HistoryStore:
        return HistoryStore(self.folder)

    def files(self) -> list[Path]:
        return filesystem.find(self.root, self.settings.files)

    def ingest(self) -> Outcome:
        return ingestion.ingest(self.store, self.root, self.settings)

    @property
    def screening(self) -> Screening:
        return Screening(self.folder)

    def _up_to_train_until(self) -> pd.DataFrame:
        history = self.store.history()
        return history[self.settings.trained_on(history.index)]

    def screen(self, champions: Sequence[Version]) -> None:
        self.screening.update(self._up_to_train_until(), champions)

    def _require_data(self, training: pd.DataFrame) -> None:
        if len(training) < splits.FEWEST_ROWS:
            exports = parquet.read_table(self.store.catalogue_path)
            if exports.empty:
                cause = f'no file matches "{self.settings.files}"'
            elif exports.reason.notna().all():
                reasons = listing(exports.file + " (" + exports.reason + ")", 3)
                cause = f"every export was set aside: {reasons}"
            else:
                until = " up to `train_until`" * bool(self.settings.train_until)
                cause = (
                    f"there are {len(training)} rows{until}, and {splits.FEWEST_ROWS} are needed"
                )
            raise DataError(f"Nothing to learn from: {cause}.")
        live = training.columns.difference(list(splits.idle_tags(training)))
        if not 2 <= len(live) <= MOST_TAGS:
            raise DataError(f"{len(live)} tags vary, and a monitor takes from 2 to {MOST_TAGS}.")
        for tag in self.settings.targets or ():
            if tag not in live:
                raise SiteError(
                    f'monitors.{self.name}.targets: "{tag}" is no tag that varies. '
                    f"{suggestion(tag, live)}"
                )

    def split(self) -> Outcome:
        training = self.screening.sound(self._up_to_train_until())
        self._require_data(training)
        fingerprint = fingerprints.table_fingerprint(training.dropna(axis=1, how="all"))
        validation_from, test_from = splits.chronological(len(training))
        times = training.index
        parts = {
            "training": times[:validation_from],
            "validation": times[validation_from:test_from],
            "test": times[test_from:],
        }
        periods = pd.DataFrame(
            [(k, v[0], v[-1], len(v)) for k, v in parts.items()],
            columns=["role", "start", "end", "rows"],
        )
        periods = periods.assign(
            tags=training.notna().any().sum(),
            offsets=json.dumps([vars(offset) for offset in self.screening.offsets()]),
            fingerprint=fingerprint,
        )
        # A copy, as exports go on arriving while a model trains.
        copy = self.folder / "training" / f"{fingerprint}.parquet"
        if not copy.exists():
            parquet.write_table(training.reset_index(), copy)
        parquet.write_table(periods, self.windows_path)
        storage.remove(copy.parent, storage.names_in(copy.parent) - {copy.name})
        excluded = self.screening.excluded()
        seconds = interval_of(times).total_seconds()
        return Outcome(
            [
                f"{len(times)} rows every {seconds:g} s to {times[-1]:%Y-%m-%d}, "
                f"split {splits.METHOD}",
                *[f"{len(excluded)} alarmed stretches are left out"] * bool(len(excluded)),
            ],
            {"split": splits.METHOD, "interval_s": seconds, "path": self.windows_path},
            {"periods": periods[["role", "start", "end", "rows"]], "left_out": excluded},
        )

    def data_fingerprint(self) -> str:
        periods = parquet.read_table(self.windows_path)
        return fingerprints.fingerprint(periods.fingerprint[0], periods.offsets[0])

    def data_summary(self) -> str:
        periods = parquet.read_table(self.windows_path)
        return (
            f"{periods.rows.sum()} rows of {periods.tags[0]} tags, "
            f"{periods.start.min():%Y-%m-%d} to {periods.end.max():%Y-%m-%d}"
        )

    def parameters(self) -> dict[str, Any]:
        return self.settings.model_dump(include=MODEL_SETTINGS, exclude_none=True)

    def training_history(self) -> pd.DataFrame:
        """The history to learn from, as `windows` split it: without alarms and offsets."""
        name = parquet.read_table(self.windows_path).fingerprint[0]
        return parquet.read_table(self.folder / "training" / f"{name}.parquet").set_index("time")

    def held_out(self) -> pd.DataFrame:
        training = self.training_history()
        return training.iloc[splits.chronological(len(training))[1] :]

    def fit(self, on_epoch: OnEpoch) -> tuple[Model, Model]:
        from ml_core.sensors.estimators.base import Settings
        from ml_core.sensors.validator import SensorValidator

        training = self.training_history()
        settings = Settings(**self.parameters(), device=self.settings.device)
        interval_s = interval_of(training.index).total_seconds()
        held_out, final = SensorValidator.fit(training, interval_s, settings, on_epoch)
        return held_out, replace(final, offsets=offsets_in(parquet.read_table(self.windows_path)))

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        from ml_core.sensors.evaluation.scores import evaluate

        return evaluate(cast("SensorValidator", held_out_fit), self.held_out())

    def compare(self, challenger: Version, champion: Version) -> Comparison:
        from pipelines.sensors.gate import compare

        return compare(challenger, champion, self.held_out(), self.store.history())

    def accept(
        self, champion: Version, subject: str | None, since: dt.datetime | None, note: str
    ) -> str:
        from pipelines.sensors.acceptance import accept

        return accept(self, champion, subject, since, note)

    def reporter(self) -> Reporter:
        from pipelines.sensors.reporter import SensorsReporter

        return SensorsReporter(self)

    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        validator = cast("SensorValidator", model)
        # `any`, because MLflow refuses whole numbers, and words such as Bad, for a double.
        tags = [Column(tag, "any", required=False) for tag in (*validator.tags, *validator.idle)]
        numbers = [
            Column(name, "double", required=False)
            for name in ("measured", "estimate", "low", "high")
        ]
        returns = [
            Column("time", "datetime"),
            Column("tag", "string"),
            *numbers,
            Column("status", "string"),
        ]
        return [Column("time", "any"), *tags], returns

    def assess(self, champion: Version) -> Outcome:
        readings = self.store.history()
        if self.settings.train_until:
            readings = readings[~self.settings.trained_on(readings.index)]
        assessed = judging.Assessed(self.folder)
        if readings.empty:
            assessed.clear()
            return Outcome(["no readings after `train_until`"])
        assessed.update(readings, champion, self.store)
        alarms, path = assessed.alarms(), self.folder / "alarms.parquet"
        headline = f"{len(alarms)} alarms since {readings.index[0]:%Y-%m-%d}, in {path}"
        return Outcome(
            [headline, *map(judging.describe, alarms.itertuples())],
            {"dagster/row_count": len(alarms), "model_version": champion.version, "path": path},
            {"alarms": alarms.assign(also=alarms.also.map(", ".join))},
        )

    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        return judging.score(champion, request, self.settings.clock())
