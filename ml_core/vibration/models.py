"""Fits whichever vibration model the settings name.

Each model is imported when it is asked for, so naming one loads neither torch nor scikit-learn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch, ignore
from ml_core.vibration.diagnosis import Classifier
from ml_core.vibration.recording import Recording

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

        return fit_held_out(settings, training), SpectralModel.fit(everything, Settings(**settings))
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

        return SpectralModel.fit(training, Settings(**settings), bands=1)
    from ml_core.vibration.networks import classifier

    return classifier.WindowClassifier.fit_held_out(
        training, classifier.Settings(**settings), on_epoch, everything
    )


def with_transfer(
    evaluation: Evaluation, settings: Mapping[str, Any], everything: Sequence[Recording]
) -> Evaluation:
    """Adds whole speeds and loads held out. A network would have to train anew for each."""
    if settings["model"] != DEFAULT_MODEL:
        return evaluation
    from ml_core.vibration.evaluation.transfer import transfer_scores

    table = transfer_scores(everything, partial(fit_held_out, settings))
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
