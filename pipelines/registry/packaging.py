"""Wraps a bundle as an MLflow pyfunc model that carries its own code."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

import ml_core
from ml_core import bundle
from pipelines.site.monitor import Column, Monitor

REQUIREMENTS = ("mlflow", "torch", "numpy", "scipy", "scikit-learn", "pandas", "safetensors")


def package(monitor: Monitor, fit: Path, destination: Path) -> None:
    takes, returns = monitor.signature(bundle.load(fit))
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="mlflow")  # advice on examples and type hints
        code = Path(scratch, "ml_core")
        shutil.copytree(
            Path(ml_core.__file__).parent, code, ignore=shutil.ignore_patterns("__pycache__")
        )
        mlflow.pyfunc.save_model(
            str(destination),
            python_model=str(Path(__file__).with_name("served_model.py")),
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
