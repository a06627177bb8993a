"""A long kernel's convolution by overlap-save, in a fifth of the multiplications.

The transforms are small matrices, and each complex product takes three real ones. So all of it is
matrix products, which torch differentiates by itself.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

STEP = 32  # outputs per block
LEAST_CHANNELS = 32  # with fewer, the transforms cost more than they save


def pays(maps: Tensor) -> bool:
    """A GPU and bfloat16 multiply too fast to gain by it."""
    return maps.is_cpu and maps.shape[2] >= LEAST_CHANNELS and not torch.is_autocast_enabled("cpu")


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """(batch, time, inputs) to (batch, time, outputs), as `conv1d` with `padding="same"`.

    `weight` is (outputs, inputs, kernel), and the kernel is odd.
    """
    (batch, time, inputs), kernel = maps.shape, weight.shape[2]
    of_block, of_kernel, back = (torch.tensor(m, dtype=maps.dtype) for m in _transforms(kernel))
    count = -(-time // STEP)
    ends = kernel // 2, (count + 1) * STEP - time - kernel // 2
    steps = nn.functional.pad(maps, (0, 0, *ends)).unflatten(1, (-1, STEP)).permute(2, 0, 1, 3)
    blocks = torch.cat([steps[:, :, :-1], steps[: kernel - 1, :, 1:]])
    spectra = (of_block @ blocks.flatten(1)).view(len(of_block), -1, inputs)
    gains = (of_kernel @ weight.flatten(0, 1).T).view(len(of_kernel), -1, inputs)
    outputs = (back @ (spectra @ gains.mT).flatten(1)).view(STEP, batch, count, -1)
    return outputs.permute(1, 2, 0, 3).flatten(1, 2)[:, :time]


@cache
def _transforms(kernel: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of a block and of the kernel to the real factors, and of their products back to outputs."""
    size = STEP + kernel - 1
    block = np.fft.rfft(np.eye(size), axis=0)
    taps = block[:, :kernel].conj()
    real, imaginary = (np.fft.irfft(np.eye(len(block)) * z, size, axis=0)[:STEP] for z in (1, 1j))
    inner = slice(1, -1)  # the first and last frequencies are real
    # (a + bi)(c + di) = c(a + b) (1 + i) + a(d − c) i − b(c + d)
    a, b, c, d = block.real, block.imag, taps.real, taps.imag
    return (
        np.vstack([a + b, a[inner], b[inner]]),
        np.vstack([c, (d - c)[inner], (c + d)[inner]]),
        np.hstack([real + imaginary, imaginary[:, inner], -real[:, inner]]),
    )
