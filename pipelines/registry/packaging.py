"""Wraps a bundle as an MLflow pyfunc model that carries its own code."""

import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from ml_core import algorithms, bundle
from pipelines.registry.version import Column

ENTRY = Path(__file__).with_name("served_model.py")
REQUIREMENTS = ("mlflow", "torch", "numpy", "scipy", "scikit-learn", "pandas", "safetensors")


Signature = Callable[[bundle.Model], tuple[list[Column], list[Column]]]


def package(signature: Signature, fit: Path, destination: Path) -> None:
    """The code gets a name of its own, so that any versions load side by side in one process."""
    takes, returns = signature(bundle.load(fit))
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="mlflow")  # advice on examples and type hints
        code, entry = algorithms.copied(Path(scratch), "plantwatch"), Path(scratch, ENTRY.name)
        text = ENTRY.read_text(encoding="utf-8").replace(algorithms.PACKAGE.name, code.name)
        entry.write_text(text, encoding="utf-8")
        mlflow.pyfunc.save_model(
            str(destination),
            python_model=str(entry),
            code_paths=[str(code)],
            artifacts={"bundle": str(fit)},
            signature=ModelSignature(_schema(takes), _schema(returns)),
            # Stated, as inferring them is slow and pins builds, such as +cpu, that PyPI lacks.
            pip_requirements=[
                f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS
            ],
        )


def _schema(columns: list[Column]) -> Schema:
    return Schema(
        [ColSpec(AnyType() if c.type == "any" else c.type, c.name, c.required) for c in columns]
    )
