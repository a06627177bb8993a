"""How unlike the training data a signature is, where 1 is the edge of what a label covers."""

from collections.abc import Sequence

import numpy as np

from ml_core.vibration.thresholds import Thresholds

NOVEL = "it resembles no condition seen in training"
Limits = Sequence[float]
"""The distances at which a signature is novel: if tied between two labels, and outright."""


def limits_from(tied: float, thresholds: Thresholds) -> Limits:
    return tied, thresholds.outright_novelty_factor * tied


def novelty(distance: float, margin: float, limits: Limits, clear_margin: float) -> float:
    """`margin` is that of `Discriminant.margin`, and from `clear_margin` a label stands out.

    A new speed or load moves a signature away from all labels alike, and leaves its margin. A new
    fault has no reason to side with one label. So the more margin, the more distance is allowed.
    """
    tied, outright = limits
    return float(distance / tied / (outright / tied) ** np.clip(margin / clear_margin, 0, 1))


def familiarity(novelty: float, thresholds: Thresholds) -> float:
    """The probability that a recording is of any label at all: a half at the edge."""
    return float(1 / (1 + novelty**thresholds.novelty_steepness))
