"""Augments training windows with a plant's disturbances, so that little signal goes further."""

import numpy as np

from ml_core.vibration.dsp.windows import normalised

KNOCK_CHANCE = 0.5
LOUDEST_KNOCK = 4.0  # times the window's level
KNOCK_WIDTHS = (0.01, 0.2)  # of the window
BANDS = 12
COLOUR = 0.2  # the standard deviation of a band's log gain


def augmented(windows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Windows (count, window, channels), some with a knock, and each through its own equaliser.

    A knock is a loud, brief part of another window, of any class. Without them, a network takes
    any transient for the one class that happened to have some.
    """
    count, window, _ = windows.shape
    chance, level, centre, width = rng.random((4, count, 1, 1))
    width = KNOCK_WIDTHS[0] * (KNOCK_WIDTHS[1] / KNOCK_WIDTHS[0]) ** width
    bell = np.exp(-0.5 * ((np.linspace(0, 1, window)[:, None] - centre) / width) ** 2)
    knocks = (chance < KNOCK_CHANCE) * LOUDEST_KNOCK * level * bell * rng.permutation(windows)

    places = np.linspace(0, BANDS - 1, window // 2 + 1)
    gains = np.exp(
        [np.interp(places, range(BANDS), g) for g in rng.normal(0, COLOUR, (count, BANDS))]
    )
    spectra = np.fft.rfft(windows + knocks, axis=1) * gains[..., None]
    return normalised(np.fft.irfft(spectra, window, axis=1))
