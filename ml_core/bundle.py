"""A model on disk: JSON and safetensors, with a format version and a known answer."""

import json
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from ml_core import algorithms
from ml_core.errors import ModelError

FORMAT_VERSION = 1
Arrays = dict[str, np.ndarray]

FAMILIES = {
    "condition": "ml_core.vibration.condition_model:ConditionModel",
    "spectral": "ml_core.vibration.spectral.model:SpectralModel",
    "window_classifier": "ml_core.vibration.networks.classifier:WindowClassifier",
    "sensor_validator": "ml_core.sensors.validator:SensorValidator",
}


class Model(Protocol):
    """A trained model, with all that scoring needs."""

    family: ClassVar[str]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """What `restore` needs: JSON, and arrays."""

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self: ...

    def probe(self) -> np.ndarray:
        """The answer to a fixed input, which must be the same after loading."""

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame: ...


def save(model: Model, folder: Path, data_fingerprint: str = "") -> None:
    config, arrays = model.state()
    description = {
        "format_version": FORMAT_VERSION,
        "family": model.family,
        "algorithm": _algorithm_of(model.family),
        "data_fingerprint": data_fingerprint,
        "config": config,
        "known_answer": model.probe().tolist(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(
        {k: np.ascontiguousarray(v) for k, v in arrays.items()}, folder / "weights.safetensors"
    )
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")


def load(folder: Path, stored_code: Callable[[], Path] | None = None) -> Model:
    """A model that other code trained answers through that code, as its version carries it.

    `stored_code` fetches the folder that holds it. By default it lies as in an MLflow model.
    """
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        arrays = load_file(folder / "weights.safetensors")
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"The model in {folder} is damaged: {error}. Restore it.") from error
    if description["format_version"] > FORMAT_VERSION or description["family"] not in FAMILIES:
        raise ModelError(f"The model in {folder} is from a newer plantwatch. Upgrade plantwatch.")
    is_todays = description.get("algorithm") == _algorithm_of(description["family"])
    if is_todays and (model := _restored(description, arrays)):
        return model
    if not algorithms.is_copy():
        code = stored_code() if stored_code else folder.parent.parent / "code"
        if package := next(code.glob("*/bundle.py"), None):
            carried: Model = algorithms.imported(package.parent, "bundle").load(folder)
            return carried
    if not is_todays and (model := _restored(description, arrays)):
        return model
    raise ModelError(f"The model in {folder} no longer gives its known answer. Restore it.")


def family(name: str) -> type[Model]:
    found: type[Model] = pkgutil.resolve_name(FAMILIES[name])
    return found


def _restored(description: dict[str, Any], arrays: Arrays) -> Model | None:
    """By this code, if that gives the known answer."""
    model = family(description["family"]).restore(description["config"], arrays)
    known = np.allclose(model.probe(), description["known_answer"], rtol=1e-2, atol=1e-2)
    return model if known else None


def _algorithm_of(name: str) -> str:
    return algorithms.version_of(FAMILIES[name].split(".")[1])
