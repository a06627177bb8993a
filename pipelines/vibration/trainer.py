"""Fits, measures and describes whichever vibration model the settings name."""

from typing import Any, cast

from data_contracts.fingerprints import fingerprint
from data_contracts.tables import DIAGNOSIS
from ml_core import algorithms
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from ml_core.vibration import models
from ml_core.vibration.condition_model import ConditionModel
from ml_core.vibration.diagnosis import FACTS, NUMBERS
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

    def fit(self, on_epoch: OnEpoch, champion: Version | None) -> tuple[Model, Model]:
        """Where only baselines or machines have changed, the champion's classifier serves on."""
        plant, everything = self.data.plant(), self.data.recordings()
        if not everything:
            return ConditionModel(plant), ConditionModel(plant)
        training, algorithm = self.data.recordings("train"), algorithms.version_of("vibration")
        learned_from = fingerprint(self.data.labels_fingerprint(), self.parameters, algorithm)
        if champion and getattr(champion.load(), "learned_from", None) == learned_from:
            fits: Any = [
                cast(Any, fit).classifier for fit in (champion.load_held_out(), champion.load())
            ]
        else:
            fits = models.fit(self.parameters, training, everything, on_epoch, self.settings.device)
        final = ConditionModel(plant, fits[1], learned_from)
        return models.held_out_model(plant, fits[0], training), final

    def explain(self, held_out_fit: Model) -> Outcome:
        if classifier := cast(ConditionModel, held_out_fit).classifier:
            return explanation.explain(classifier, self.data.recordings("test"))
        return Outcome([])

    def evaluate(self, held_out_fit: Model) -> Evaluation:
        if (spans := self.data.spans()).empty:
            return Evaluation("not at all, for want of labels")
        model = cast(ConditionModel, held_out_fit)
        result = evaluate(model, self.data.recordings("test"), methods_in(spans))
        return models.with_transfer(result, self.parameters, self.data.recordings(), model.plant)

    def compare(self, challenger: Version, champion: Version) -> Comparison:
        spans, places = self.data.spans(), splitting.places_in(self.folder)
        return comparison.compare(challenger, champion, spans, self.data.excerpts, places)

    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        # `any`, because MLflow refuses 12000 for a double and checks a typed array value by value.
        takes = [Column("samples", "any"), Column("rate_hz", "any")]
        takes += [Column(n, "any", required=False) for n in FACTS]
        always = ("verdict", "best_guess", "confidence")
        return takes, [
            Column(name, "double" if name in NUMBERS else "string", required=name in always)
            for name in ("file", *DIAGNOSIS)
        ]
