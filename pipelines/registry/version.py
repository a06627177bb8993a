"""A training and a registered version, as the rest of plantwatch sees them. Free of MLflow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import parquet
from data_contracts.fingerprints import fingerprint
from ml_core import algorithms
from ml_core.bundle import Model
from ml_core.evaluation import Evaluation
from pipelines.errors import SiteError

CHAMPION, CHALLENGER = "champion", "challenger"  # the aliases
# Among a run's artifacts.
HELD_OUT_FIT, FINAL_FIT, MODEL, SPLIT = "held_out_fit", "final_fit", "model", "split"
BUNDLE, EVALUATION = f"{MODEL}/artifacts/{FINAL_FIT}", "evaluation"


@dataclass(frozen=True)
class Training:
    """What a monitor would train on now. `data_fingerprint` changes when, and only when, that does.

    `parameters` are the settings that shape the model, and `split` is the `windows` table.
    """

    kind: str
    data_fingerprint: str
    summary: str
    parameters: Mapping[str, Any]
    split: Path

    @property
    def algorithm(self) -> str:
        return algorithms.version_of(self.kind)

    @property
    def fingerprint(self) -> str:
        """While it stays the same, there is nothing to train."""
        return fingerprint(self.data_fingerprint, self.parameters, self.algorithm)


@dataclass(frozen=True)
class Version:
    """What is slow to fetch is a function, which fetches it once.

    `split` gives the `windows` table that it was trained on.
    """

    version: int
    run_id: str
    trained_at: pd.Timestamp
    load: Callable[[], Model]
    load_held_out: Callable[[], Model]
    evaluation: Callable[[], Evaluation]
    split: Callable[[], pd.DataFrame]


def evaluation_in(folder: Path) -> Evaluation:
    return Evaluation.from_json((folder / "evaluation.json").read_text(encoding="utf-8"))


def split_in(folder: Path) -> pd.DataFrame:
    return parquet.read_table(folder / "windows.parquet")


def no_champion(name: str) -> SiteError:
    return SiteError(f'The monitor "{name}" has no champion yet. Train one: plantwatch run {name}')


def rounded(score: float) -> float:
    """For Dagster's and MLflow's pages, which print every digit."""
    return float(f"{score:.6g}")


Versions = Callable[[int], Version | None]
"""A monitor's version by its number, if the registry has it."""


@dataclass(frozen=True)
class Column:
    """A column of the served model's input or output. `type` is MLflow's name, or `any`."""

    name: str
    type: str
    required: bool = True
