"""Tests whether weights on a signal say anything about the network's answer."""

import numpy as np
import torch
from scipy.stats import rankdata

from ml_core.vibration.dsp.windows import normalised
from ml_core.vibration.networks.classifier import WindowClassifier

DELETED_SHARE = 0.1


def deletion(
    model: WindowClassifier, cut: np.ndarray, classes: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """The true class's mean probability, intact and with a tenth of each window set to zero.

    `weighted` deletes the most weighted samples. `random` deletes as many, in the same stretches
    moved to a random place: lone zeros scattered about would be a noise, and no fair comparison.
    """
    count, window = weights.shape
    top = rankdata(weights, "ordinal", axis=1) > (1 - DELETED_SHARE) * window
    shifts = np.random.default_rng(0).integers(window, size=(count, 1))
    moved = np.take_along_axis(top, (np.arange(window) + shifts) % window, axis=1)
    probabilities = {}
    for name, deleted in (("intact", np.zeros_like(top)), ("weighted", top), ("random", moved)):
        logits = model.logits(normalised(cut * ~deleted[..., None]))
        probabilities[name] = float(logits.softmax(1)[range(count), classes].mean())
    return probabilities


def untrained(model: WindowClassifier) -> WindowClassifier:
    """The same network as it was before its training."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(model.settings.seed)
        fresh = WindowClassifier(model.settings, model.labels, model.channels, model.timebase)
    fresh.network.to(next(model.network.parameters()).device)
    return fresh


def rank_correlation(weights: np.ndarray, others: np.ndarray) -> float:
    """Spearman's, between two sets of weights (count, window), as a mean over the windows."""
    first, second = (normalised(rankdata(each, axis=1)) for each in (weights, others))
    return float((first * second).mean())


def weight_on(weights: np.ndarray, impacts: np.ndarray) -> float:
    """The share of the weight on the samples flagged as `impacts`. Chance is their own share."""
    return float((weights * impacts).sum() / weights.sum())
