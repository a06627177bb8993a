"""Where a network runs, and at which precision."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from ml_core.errors import ModelError

DATA_SHARE = 0.5  # of a GPU's free memory; the rest is for the network and its activations
_SCORING = threading.RLock()  # cuDNN's flags are those of all threads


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


def free_bytes(device: torch.device) -> float:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else math.inf


def placed(device: torch.device, *data: Tensor) -> list[Tensor]:
    """All on `device` if they fit there. If not they stay, and batches are sent as they are cut."""
    fits = sum(part.nbytes for part in data) <= DATA_SHARE * free_bytes(device)
    return [part.to(device) if fits else part for part in data]


def sent(device: torch.device, *batch: Tensor) -> list[Tensor]:
    """On `device`, without waiting for the work that is queued there."""
    return [part.to(device, non_blocking=True) for part in batch]


@contextmanager
def repeatable() -> Iterator[None]:
    """Some of cuDNN's kernels add up in any order, and a seed would then not decide the model."""
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        yield


@contextmanager
def exact_inference() -> Iterator[None]:
    """Score in true float32. A GPU's default, TF32, would answer differently from a CPU."""
    flags = torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
    with _SCORING, torch.inference_mode(), flags:
        yield
