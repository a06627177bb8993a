"""Fits and evaluates whichever vibration model the settings name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ml_core.bundle import Model
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from ml_core.vibration.recording import Recording
from pipelines.site.settings import Machine
from pipelines.vibration.settings import DEFAULT_MODEL, VibrationSettings


def parameters(settings: VibrationSettings, machines: Mapping[str, Machine]) -> dict[str, Any]:
    own = {"healthy", "unit"} if settings.model == DEFAULT_MODEL else {"width", "epochs"}
    chosen = settings.model_dump(include={"model", "window", "seed", *own}, exclude_none=True)
    if settings.model == DEFAULT_MODEL:
        chosen["machines"] = {name: machine.kinematics() for name, machine in machines.items()}
    return chosen


def fit(
    chosen: dict[str, Any],
    device: str,
    training: Sequence[Recording],
    everything: Sequence[Recording],
    on_epoch: OnEpoch,
) -> tuple[Model, Model]:
    if chosen["model"] == DEFAULT_MODEL:
        from ml_core.vibration.spectral.model import Settings, SpectralModel

        settings = Settings(**chosen)
        return SpectralModel.fit(training, settings, bands=1), SpectralModel.fit(
            everything, settings
        )
    from ml_core.vibration.networks import classifier

    return classifier.WindowClassifier.fit(
        training, classifier.Settings(**chosen, device=device), on_epoch, everything
    )


def with_transfer(
    evaluation: Evaluation, chosen: dict[str, Any], everything: Sequence[Recording]
) -> Evaluation:
    """Adds whole speeds and loads held out. A network would have to train anew for each."""
    if chosen["model"] != DEFAULT_MODEL:
        return evaluation
    from ml_core.vibration.evaluation.transfer import transfer_scores
    from ml_core.vibration.spectral.model import Settings, SpectralModel

    table = transfer_scores(
        everything, partial(SpectralModel.fit, settings=Settings(**chosen), bands=1)
    )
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
