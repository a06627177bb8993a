"""Fits, measures and describes whichever vibration model the settings name."""

from typing import cast

from data_contracts.tables import DIAGNOSIS
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from ml_core.vibration import models
from ml_core.vibration.diagnosis import NUMBERS, Diagnoser
from ml_core.vibration.evaluation.scores import evaluate
from pipelines.registry.version import Column, Version
from pipelines.roles import Outcome, Trainer
from pipelines.site.monitor import Monitor
from pipelines.vibration import comparison, explanation, splitting
from pipelines.vibration.dataset import VibrationDataset, methods_in


class VibrationTrainer(Trainer):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.data = VibrationDataset(monitor)
        self.parameters = self.settings.parameters(monitor.machines)

    def fit(self, on_epoch: OnEpoch) -> tuple[Model, Model]:
        training, everything = self.data.recordings("train"), self.data.recordings()
        return models.fit(self.parameters, training, everything, on_epoch, self.settings.device)

    def explain(self, held_out_fit: Model) -> Outcome:
        return explanation.explain(held_out_fit, self.data.recordings("test"))

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        test, methods = self.data.recordings("test"), methods_in(self.data.spans())
        result = evaluate(cast(Diagnoser, held_out_fit), test, methods)
        return models.with_transfer(result, self.parameters, self.data.recordings())

    def compare(self, challenger: Version, champion: Version) -> Comparison:
        spans, places = self.data.spans(), splitting.places_in(self.folder)
        return comparison.compare(challenger, champion, spans, self.data.excerpts, places)

    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        # `any`, because MLflow refuses 12000 for a double and checks a typed array value by value.
        takes = [Column("samples", "any"), Column("rate_hz", "any")]
        takes += [Column(n, "any", required=False) for n in ("rpm", "machine", "unit", "file")]
        always = ("verdict", "best_guess", "confidence")
        return takes, [
            Column(name, "double" if name in NUMBERS else "string", required=name in always)
            for name in ("file", *DIAGNOSIS)
        ]
