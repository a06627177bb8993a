"""The steps of a sensor monitor."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import pandas as pd

from data_contracts import lake, sources
from data_contracts.errors import DataError, listing, suggestion
from data_contracts.history import HistoryStore, interval_of
from ml_core.bundle import Model
from ml_core.evaluation import Evaluation
from ml_core.history import OnEpoch
from ml_core.sensors import splits
from pipelines.errors import SiteError
from pipelines.monitors.base import Champion, Column, Monitor, Outcome, Scored, ScoreRequest
from pipelines.monitors.sensors import ingestion, judging
from pipelines.monitors.sensors.settings import SensorsSettings

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

MOST_TAGS = 2000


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
        return sources.find(self.root, self.settings.files)

    def ingest(self) -> Outcome:
        return ingestion.ingest(self.store, self.root, self.settings)

    def _training(self) -> tuple[pd.DataFrame, str]:
        """The history to learn from, and its fingerprint."""
        history = self.store.history()
        training = history[self.settings.trained_on(history.index)]
        return training, lake.table_fingerprint(training.dropna(axis=1, how="all"))

    def _require_data(self, training: pd.DataFrame) -> None:
        if len(training) < splits.FEWEST_ROWS:
            exports = lake.read_table(self.store.catalogue_path)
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
        training, fingerprint = self._training()
        self._require_data(training)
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
        lake.write_table(periods.assign(fingerprint=fingerprint), self.windows_path)
        seconds = interval_of(times).total_seconds()
        return Outcome(
            [
                f"{len(times)} rows every {seconds:g} s to {times[-1]:%Y-%m-%d}, "
                f"split {splits.METHOD}"
            ],
            {"split": splits.METHOD, "interval_s": seconds, "path": self.windows_path},
            {"periods": periods},
        )

    def data_fingerprint(self) -> str:
        return str(lake.read_table(self.windows_path).fingerprint[0])

    def parameters(self) -> dict[str, Any]:
        reading = {"kind", "files", "train_until", "day_first", "interval", "device", "simulated"}
        return self.settings.model_dump(exclude=reading, exclude_none=True)

    def training_history(self) -> pd.DataFrame:
        """The history to learn from, as `windows` split it."""
        training, fingerprint = self._training()
        if fingerprint != self.data_fingerprint():
            raise SiteError(
                "The history has changed since it was split. Materialise `windows` first."
            )
        return training

    def fit(self, on_epoch: OnEpoch) -> tuple[Model, Model]:
        from ml_core.sensors.estimator import Settings
        from ml_core.sensors.validator import SensorValidator

        training, settings = (
            self.training_history(),
            Settings(**self.parameters(), device=self.settings.device),
        )
        return SensorValidator.fit(
            training, interval_of(training.index).total_seconds(), settings, on_epoch
        )

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        from ml_core.sensors.evaluation import evaluate

        training = self.training_history()
        test = training.iloc[splits.chronological(len(training))[1] :]
        return evaluate(cast("SensorValidator", held_out_fit), test)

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

    def assess(self, champion: Champion) -> Outcome:
        readings = self.store.history()
        if self.settings.train_until:
            readings = readings[~self.settings.trained_on(readings.index)]
        if readings.empty:
            judging.clear(self.folder)
            return Outcome(["no readings after `train_until`"])
        alarms, path = (
            judging.assess(readings, champion, self.folder),
            self.folder / "alarms.parquet",
        )
        headline = f"{len(alarms)} alarms since {readings.index[0]:%Y-%m-%d}, in {path}"
        return Outcome(
            [headline, *map(judging.describe, alarms.itertuples())],
            {"dagster/row_count": len(alarms), "model_version": champion.version, "path": path},
            {"alarms": alarms.assign(also=alarms.also.map(", ".join))},
        )

    def score(self, champion: Champion, request: ScoreRequest) -> Iterator[Scored | DataError]:
        return judging.score(champion, request, self.settings.clock())
