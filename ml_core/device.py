"""Where a network runs, and at which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ml_core.errors import ModelError


def pick_device(wanted: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one, else the CPU."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ModelError('device = "cuda", but torch finds no CUDA GPU. Set device = "auto".')
    return torch.device(wanted)


def scoring_device(trained_with: str) -> torch.device:
    """A model that asked for a GPU must still answer where there is none."""
    return pick_device("cpu" if trained_with == "cpu" else "auto")


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is in the hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@contextmanager
def exact_inference() -> Iterator[None]:
    """Score in true float32. A GPU's default, TF32, would answer differently from a CPU."""
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
