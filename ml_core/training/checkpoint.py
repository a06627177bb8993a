"""A training's state on disk, from which it goes on as if it had never stopped."""

import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ml_core.training.progress import KEEPING

FORMAT_VERSION = "1"


@dataclass
class Progress:
    """Each epoch's figures so far, and the weights that validated best."""

    epochs: list[dict[str, float]] = field(default_factory=list)
    best_loss: float = math.inf
    best: dict[str, Tensor] | None = None
    last_gain: int = 0
    finished: bool = False


class Checkpoint:
    """Of `parts`, each with a `state_dict`. Outside `checkpoints_in` it does nothing."""

    def __init__(self, parts: dict[str, Any], device: torch.device) -> None:
        self.parts, self.device, self.keeping = parts, device, KEEPING.get()
        self.randomness: list[Tensor] = []
        if self.keeping:
            self.keeping.started += 1
            name = f"{self.keeping.started}-{device.type}-v{FORMAT_VERSION}.safetensors"
            self.path = self.keeping.folder / name

    def load(self) -> Progress:
        """With none, or one that a power cut has spoilt, training starts from the beginning."""
        with suppress(FileNotFoundError, SafetensorError):
            if self.keeping:
                with safe_open(self.path, "pt") as stored:
                    state = _joined(json.loads(stored.metadata()["state"]), stored)
                for name, part in self.parts.items():
                    part.load_state_dict(state[name])
                self.randomness = state["randomness"]
                return Progress(**state["progress"])
        return Progress()

    def restore_randomness(self) -> None:
        if self.randomness:
            torch.set_rng_state(self.randomness[0])
            if self.device.type == "cuda":
                torch.cuda.set_rng_state(self.randomness[1], self.device)

    def save(self, progress: Progress) -> None:
        """When it is due; and at the end of a long training, so that the next can follow on."""
        if not self.keeping:
            return
        due = time.monotonic() - self.keeping.saved_at >= self.keeping.every_s
        if not due and not (progress.finished and self.path.exists()):
            return
        randomness = [torch.get_rng_state()]
        if self.device.type == "cuda":
            randomness.append(torch.cuda.get_rng_state(self.device))
        state = {name: part.state_dict() for name, part in self.parts.items()}
        tensors: dict[str, Tensor] = {}
        outline = _parted(state | {"progress": vars(progress), "randomness": randomness}, tensors)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(SafetensorError):  # a full disk need not end a training
            save_file(tensors, self.path.with_suffix(".partial"), {"state": json.dumps(outline)})
            self.path.with_suffix(".partial").replace(self.path)
            if self.keeping.on_saved:
                self.keeping.on_saved(self.path)
        self.keeping.saved_at = time.monotonic()


def _parted(value: Any, tensors: dict[str, Tensor]) -> Any:
    """JSON in which each tensor is its name in `tensors`. As pairs, keys keep their type."""
    if isinstance(value, Tensor):
        tensors[name := str(len(tensors))] = value.detach().cpu().contiguous().clone()
        return {"tensor": name}
    if isinstance(value, dict):
        return {"pairs": [[key, _parted(item, tensors)] for key, item in value.items()]}
    return [_parted(item, tensors) for item in value] if isinstance(value, list | tuple) else value


def _joined(value: Any, stored: Any) -> Any:
    if isinstance(value, dict):
        if "tensor" in value:
            return stored.get_tensor(value["tensor"]).clone()
        return {key: _joined(item, stored) for key, item in value["pairs"]}
    return [_joined(item, stored) for item in value] if isinstance(value, list) else value
