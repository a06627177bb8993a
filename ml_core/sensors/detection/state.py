"""All that detection carries from one block of rows to the next, and its form as bytes."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ml_core.errors import ModelError
from ml_core.sensors.detection.cusums import Cusums
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.evidence import Evidence
from ml_core.sensors.detection.screening import Screens
from ml_core.sensors.detection.window import Learned, Window
from ml_core.sensors.grid import Clock

VERSION = 2
PARTS = ("clock", "screens", "window", "cusums", "evidence")


@dataclass
class State:
    """`episodes` are those of the alarms that are not final.

    `unwatched` are an earlier model's alarms on tags that this one does not read.
    """

    tags: list[str]
    clock: Clock
    screens: Screens
    window: Window
    cusums: Cusums
    evidence: Evidence
    episodes: list[Episode] = field(default_factory=list)
    unwatched: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def empty(cls, learned: Learned) -> Self:
        count = len(learned.tags)
        screens = Screens.empty(count, learned.limits.settings)
        rest = Window.empty(count), Cusums.empty(count), Evidence.empty(count)
        return cls(learned.tags, Clock(), screens, *rest)

    def to_bytes(self) -> bytes:
        plain = {name: value for name, value in vars(self).items() if name not in PARTS}
        plain |= {"version": VERSION, "episodes": [vars(e) for e in self.episodes]}
        arrays = {}
        for part in PARTS:
            for name, value in vars(getattr(self, part)).items():
                if isinstance(value, np.ndarray):
                    arrays[f"{part}.{name}"], plain[f"{part}.{name}"] = _packed(value), value.shape
                else:
                    plain[f"{part}.{name}"] = value
        text = json.dumps(plain, sort_keys=True, separators=(",", ":"))
        return save(arrays | {"json": np.frombuffer(text.encode(), np.uint8)})

    @classmethod
    def from_bytes(cls, saved: bytes, learned: Learned) -> Self:
        try:
            arrays = load(saved)
            plain = json.loads(arrays["json"].tobytes())
        except (SafetensorError, KeyError, ValueError) as error:
            raise ModelError(f"the saved state of its alarms is damaged: {error}") from error
        if plain["version"] != VERSION or plain["tags"] != learned.tags:
            raise ModelError("the saved state of its alarms is another model's")
        state = cls.empty(learned)
        for part in PARTS:
            for name, empty in vars(getattr(state, part)).items():
                value = plain[key := f"{part}.{name}"]
                if key in arrays:
                    value = _unpacked(arrays[key], empty.dtype, value)
                setattr(getattr(state, part), name, value)
        state.episodes = [Episode(**episode) for episode in plain["episodes"]]
        state.unwatched = plain["unwatched"]
        return state


def _packed(array: np.ndarray) -> np.ndarray:
    """safetensors has no bits, times or records, so these go as bytes."""
    if array.dtype.kind == "b":
        return np.packbits(array)
    if array.dtype.kind == "f":  # NaN has many encodings
        array = np.where(np.isnan(array), np.nan, array)
    array = np.ascontiguousarray(array)
    return array.view(np.uint8) if array.dtype.kind in "MV" else array


def _unpacked(array: np.ndarray, dtype: np.dtype, shape: list[int]) -> np.ndarray:
    if dtype.kind == "b":
        array = np.unpackbits(array, count=int(np.prod(shape)))
    return array.view(dtype).reshape(shape).copy()
