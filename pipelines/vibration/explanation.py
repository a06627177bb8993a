"""Draws the SRMANet paper's figures for a window network, and tests their faithfulness."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ml_core.bundle import Model
from ml_core.vibration.recording import Recording
from pipelines.reports.plots import signals, tables
from pipelines.roles import Outcome

if TYPE_CHECKING:
    from ml_core.vibration.networks.classifier import WindowClassifier

MOST_CLASSES_DRAWN = 16
MOST_EPOCHS_DRAWN = 6
LAYERS_WINDOWS = 3


def explain(model: Model, held_out: Sequence[Recording]) -> Outcome:
    if model.family != "window_classifier":
        return Outcome([])
    from ml_core.research.vibration import explanation
    from ml_core.vibration.networks.gradients import main_sources

    classifier = cast("WindowClassifier", model)
    rate_hz, plots = classifier.timebase.rate_hz, _in_training(classifier)
    seen = explanation.Explanation.of(classifier, held_out)
    if seen is None:
        return Outcome([], plots=plots)

    sources = main_sources(classifier.network)
    tests = seen.spaced(explanation.MOST_TESTED).faithfulness(*sources)
    facts = {f"{source}/{test}": value for (source, test), value in tests.stack().items()}

    shown = seen.examples().spaced(MOST_CLASSES_DRAWN)
    plots["waveforms"] = signals.waveforms(shown.labels, shown.cut[..., 0], rate_hz)
    for source, weights in shown.weights(*sources).items():
        picture = signals.waveforms(shown.labels, shown.cut[..., 0], rate_hz, weights)
        plots[f"{source}_weights"] = picture
    few = shown.spaced(LAYERS_WINDOWS)
    strips = {_words(source): weights for source, weights in few.weights(*few.sources).items()}
    plots["layer_gradients"] = signals.weight_strips(few.labels, few.cut[..., 0], rate_hz, strips)

    if gates := seen.channel_weights():
        panels = {_words(name): t.rename_axis(columns="channel") for name, t in gates.items()}
        plots["channel_weights"] = tables.heat_maps(panels, "SE weight", neutral=0.5)
    points = {}
    for layer, features in seen.features().items():
        share = explanation.neighbours_agreeing(features, seen.labels)
        facts[f"neighbours_agreeing/{layer}"] = share
        points[f"{_words(layer)}: {share:.0%}"] = explanation.embedded(features)
    if points:
        plots["layer_embeddings"] = tables.scatters(points, seen.labels)
    return Outcome([], facts, plots=plots)


def _in_training(model: WindowClassifier) -> dict[str, bytes]:
    if not (taken := model.snapshots) or not taken.weights:
        return {}
    epochs = list(taken.weights)[:: -(-len(taken.weights) // MOST_EPOCHS_DRAWN)]
    strips = {
        f"{_words(layer)}, epoch {epoch}": taken.weights[epoch][layer]
        for layer in taken.weights[epochs[0]]
        for epoch in epochs
    }
    picture = signals.weight_strips(taken.labels, taken.cut[..., 0], model.timebase.rate_hz, strips)
    return {"gradients_in_training": picture}


def _words(name: str) -> str:
    return name.replace("_", " ")
