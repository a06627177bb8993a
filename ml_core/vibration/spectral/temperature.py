"""Temperature scaling: the one factor that turns a classifier's scores into probabilities."""

import numpy as np
import scipy


def fit_inverse_temperature(
    scores: np.ndarray,
    truth: np.ndarray,
    independent: int,
    usual: float,
    offsets: np.ndarray | float = 0.0,
) -> float:
    """The likeliest for held-out `scores` (rows, classes), to which unscaled `offsets` add.

    The rows count as `independent` ones, so that a few easy ones cannot move it far from `usual`.
    """
    log_factors = np.linspace(-4, 2, 61)
    candidates = usual * np.exp(log_factors)
    posterior = scipy.special.softmax(offsets + candidates[:, None, None] * scores, axis=-1)
    fits = independent * np.log(posterior[:, np.arange(len(truth)), truth] + 1e-6).mean(axis=1)
    return float(candidates[np.argmax(fits - log_factors**2 / 2)])
