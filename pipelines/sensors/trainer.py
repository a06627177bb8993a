"""Fits, measures and describes a sensor model."""

import json
from typing import cast

from data_contracts.lake.history import History
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.evaluation.scores import evaluate
from ml_core.sensors.tags import Declared
from ml_core.sensors.validator import SensorValidator
from ml_core.training.progress import OnEpoch
from pipelines.registry.version import Column, Version
from pipelines.roles import Outcome, Trainer
from pipelines.sensors import comparison, explanation
from pipelines.sensors.dataset import SensorsDataset
from pipelines.sensors.screening import offsets_in
from pipelines.sensors.settings import MOST_TRAINING_VALUES
from pipelines.site.monitor import Monitor


class SensorsTrainer(Trainer):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.data = SensorsDataset(monitor)

    def fit(self, on_epoch: OnEpoch, champion: Version | None) -> tuple[Model, Model]:
        parameters, periods = dict(self.data.training().parameters), self.data.periods()
        stated = parameters.pop("declared", None)
        held_out, final = SensorValidator.fit(
            self.data.readings(),
            float(periods.interval_s[0]),
            Settings(**parameters, device=self.settings.device),
            on_epoch,
            declared=Declared.from_json(json.loads(stated)) if stated else Declared(),
        )
        return held_out, final.accepting(offsets_in(periods))

    def explain(self, held_out_fit: Model) -> Outcome:
        return explanation.explain(cast(SensorValidator, held_out_fit), self.data.held_out())

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        return evaluate(cast(SensorValidator, held_out_fit), self.data.held_out())

    def compare(self, challenger: Version, champion: Version) -> Comparison:
        held_out = self.data.held_out()
        first, last = held_out.index[[0, -1]]
        lately = History(self.folder).between(first, last, MOST_TRAINING_VALUES // 4)
        lately = lately.drop(columns=[tag for tag in lately if self.data.legend.of(tag).ignore])
        return comparison.compare(challenger, champion, held_out, lately)

    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        validator = cast(SensorValidator, model)
        # `any`, because MLflow refuses whole numbers, and words such as Bad, for a double.
        tags = [Column(tag, "any", required=False) for tag in (*validator.tags, *validator.idle)]
        numbers = [Column(n, "double", False) for n in ("measured", "estimate", "low", "high")]
        returns = [Column("time", "datetime"), Column("tag", "string"), *numbers]
        added = [Column("sound_estimate", "boolean"), Column("alarms", "string", False)]
        return [Column("time", "any"), *tags], [*returns, Column("status", "string"), *added]
