"""Tells a window network when a signal is like nothing that it was trained on.

A softmax is confident about anything, so the default model's signature does this job for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.vibration.dsp import windows
from ml_core.vibration.dsp.spectra import Spectra
from ml_core.vibration.recording import Samples
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.novelty import limits_from, novelty
from ml_core.vibration.spectral.signature import nuisance, signature
from ml_core.vibration.thresholds import Thresholds

WINDOWS_PER_CLASS = 60
MOST_WINDOWS = 16
MOST_CHANNELS = 4
TOP = 0.4  # of the sampling rate
TURNS = 8  # with no speed to go by, a window counts as this many turns


@dataclass(frozen=True)
class NoveltyDetector:
    discriminant: Discriminant

    @classmethod
    def fit(cls, by_class: Sequence[Sequence[Samples]], window: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        drawn, classes = windows.draw(by_class, WINDOWS_PER_CLASS * len(by_class), window, rng)
        prior = nuisance(min(drawn.shape[2], MOST_CHANNELS), 0)
        return cls(Discriminant.fit(_signatures(drawn), classes, len(by_class), prior))

    def novelty(self, cut: np.ndarray, thresholds: Thresholds) -> float:
        """`cut` is one recording's windows, (count, window, channels)."""
        mean = _signatures(cut[:: -(-len(cut) // MOST_WINDOWS)]).mean(0)
        distances = self.discriminant.distances(mean[None])[0]
        margin = self.discriminant.margin(mean, np.arange(len(distances)))
        limits = limits_from(thresholds.network_novelty_distance, thresholds)
        return novelty(distances.min(), margin, limits, thresholds.clear_margin)


def _signatures(cut: np.ndarray) -> np.ndarray:
    turn = TURNS / cut.shape[1]
    return np.array(
        [
            np.hstack([signature(Spectra.of(c, 1, TOP), turn) for c in w.T[:MOST_CHANNELS]])
            for w in cut
        ]
    )
