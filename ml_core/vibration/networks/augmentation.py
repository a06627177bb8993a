"""Augments training windows with a plant's disturbances, so that little signal goes further."""

import numpy as np
import torch
from torch import Tensor, nn

KNOCK_CHANCE = 0.5
LOUDEST_KNOCK = 4.0  # times the window's level
KNOCK_WIDTHS = (0.01, 0.2)  # of the window
BANDS = 12
COLOUR = 0.2  # the standard deviation of a band's log gain


def augmented(windows: Tensor, rng: np.random.Generator) -> Tensor:
    """Windows (count, window, channels), some with a knock, and each through its own equaliser.

    A knock is a loud, brief part of another window, of any class. Without them, a network takes
    any transient for the one class that happened to have some.
    """
    count, window, _ = windows.shape
    signals = windows.mT
    chance, level, centre, width = windows.new_tensor(rng.random((4, count, 1, 1)))
    width = KNOCK_WIDTHS[0] * (KNOCK_WIDTHS[1] / KNOCK_WIDTHS[0]) ** width
    places = torch.linspace(0, 1, window, device=windows.device)
    bell = torch.exp(-0.5 * ((places - centre) / width) ** 2)
    others = signals[torch.from_numpy(rng.permutation(count))]
    knocks = (chance < KNOCK_CHANCE) * LOUDEST_KNOCK * level * bell * others

    bands = windows.new_tensor(rng.normal(0, COLOUR, (count, 1, BANDS)))
    gains = nn.functional.interpolate(bands, window // 2 + 1, mode="linear", align_corners=True)
    coloured = torch.fft.irfft(torch.fft.rfft(signals + knocks) * gains.exp(), window)
    return nn.functional.layer_norm(coloured, [window], eps=1e-12).mT.contiguous()
