"""Fits whichever vibration model the settings name.

Each model is imported when it is asked for, so naming one loads neither torch nor scikit-learn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch, ignore
from ml_core.vibration.condition.baseline import Baseline
from ml_core.vibration.condition.indicators import Indicators, indicators_of, steadied
from ml_core.vibration.condition_model import ConditionModel, Place, Plant, place_of
from ml_core.vibration.diagnosis import Classifier, healthy_label
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import DEFAULTS

DEFAULT_MODEL = "spectral"


def fit(
    settings: Mapping[str, Any],
    training: Sequence[Recording],
    everything: Sequence[Recording],
    on_epoch: OnEpoch = ignore,
    device: str = "auto",
) -> tuple[Classifier, Classifier]:
    """The held-out fit to `training`, and the final fit to `everything`."""
    if settings["model"] == DEFAULT_MODEL:
        from ml_core.vibration.spectral.model import Settings, SpectralModel

        final = SpectralModel.fit(list(map(steadied, everything)), Settings(**settings))
        return fit_held_out(settings, training), final
    from ml_core.vibration.networks import classifier

    return classifier.WindowClassifier.fit(
        training, classifier.Settings(**settings, device=device), on_epoch, everything
    )


def fit_held_out(
    settings: Mapping[str, Any],
    training: Sequence[Recording],
    everything: Sequence[Recording] = (),
    on_epoch: OnEpoch = ignore,
) -> Classifier:
    """The first of `fit`'s two. `everything` gives a network only the sampling rates to expect."""
    if settings["model"] == DEFAULT_MODEL:
        from ml_core.vibration.spectral.model import Settings, SpectralModel

        return SpectralModel.fit(list(map(steadied, training)), Settings(**settings), bands=1)
    from ml_core.vibration.networks import classifier

    return classifier.WindowClassifier.fit_held_out(
        training, classifier.Settings(**settings), on_epoch, everything
    )


def held_out_model(
    plant: Plant, classifier: Classifier, training: Sequence[Recording]
) -> ConditionModel:
    """With baselines from the healthy among `training` alone."""
    label = healthy_label(classifier.labels, plant.healthy)
    healthy = [recording for recording in training if recording.label == label]
    members: dict[Place, dict[str, Indicators]] = {}
    for number, recording in enumerate(map(plant.completed, healthy)):
        seen = indicators_of(recording, plant.train(recording.machine))
        members.setdefault(place_of(recording.machine, recording.point), {})[str(number)] = seen
    baselines = {p: Baseline().with_modes("vouched", own, DEFAULTS) for p, own in members.items()}
    return ConditionModel(replace(plant, baselines=baselines), classifier)


def with_transfer(
    evaluation: Evaluation,
    settings: Mapping[str, Any],
    everything: Sequence[Recording],
    plant: Plant,
) -> Evaluation:
    """Adds whole speeds and loads held out. A network would have to train anew for each."""
    if settings["model"] != DEFAULT_MODEL:
        return evaluation
    from ml_core.vibration.evaluation.transfer import transfer_scores

    def fit_to(training: Sequence[Recording]) -> ConditionModel:
        return held_out_model(plant, fit_held_out(settings, training), training)

    table = transfer_scores(everything, fit_to)
    if table.empty:
        return evaluation
    means = table.groupby("condition").balanced_accuracy.mean()
    scores = ", ".join(f"{share:.4g} at a new {condition}" for condition, share in means.items())
    return replace(
        evaluation,
        tables=evaluation.tables | {"transfer": table},
        itemised=evaluation.itemised | {"transfer": "balanced_accuracy"},
        notes=[
            *evaluation.notes,
            f"balanced accuracy {scores} (each held out whole, same specimens)",
        ],
    )
