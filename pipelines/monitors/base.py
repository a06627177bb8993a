"""What a kind of monitor hands to the assets, the registry and the commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from data_contracts import lake
from data_contracts.errors import DataError
from ml_core.bundle import Model
from ml_core.evaluation import Evaluation
from ml_core.history import OnEpoch
from pipelines.settings import Machine, MonitorSettings


@dataclass(frozen=True)
class Outcome:
    """What a step did. `lines` go to the terminal's summary, and all of it to Dagster's UI.

    `failures` lists, by check, what that check set aside and why.
    """

    lines: list[str]
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    plots: dict[str, bytes] = field(default_factory=dict)
    failures: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Champion:
    """`load` is slow, so it is called only when there is something to judge."""

    version: int
    run_id: str
    load: Callable[[], Model]


@dataclass(frozen=True)
class Column:
    """A column of the served model's input or output. `type` is MLflow's name, or `any`."""

    name: str
    type: str
    required: bool = True


@dataclass(frozen=True)
class ScoreRequest:
    """`facts` are what the command line says about the files, by the name of the setting."""

    files: Sequence[Path]
    manifest: Path | None = None
    out: Path | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Scored:
    """One file's result: `record` for `--json`, `text` for people."""

    record: dict[str, Any]
    text: str


class Monitor(ABC):
    """One `[monitors.*]` table. Its steps hand over through the lake, so each can run alone."""

    settings_type: ClassVar[type[MonitorSettings]]
    data_asset: ClassVar[str]
    descriptions: ClassVar[Mapping[str, str]]
    """Of the data asset, `windows` and `assessments`: what one row is."""
    checks: ClassVar[Mapping[str, str]]

    def __init__(
        self, name: str, root: Path, settings: MonitorSettings, machines: Mapping[str, Machine]
    ) -> None:
        self.name, self.root, self.settings, self.machines = name, root, settings, machines
        self.slug = name.replace("-", "_")
        self.folder = root / "state" / "lake" / name
        self.windows_path = self.folder / "windows.parquet"

    @abstractmethod
    def files(self) -> list[Path]:
        """The user's files that the monitor reads."""

    @abstractmethod
    def ingest(self) -> Outcome: ...

    @abstractmethod
    def split(self) -> Outcome: ...

    @abstractmethod
    def data_fingerprint(self) -> str:
        """Changes when, and only when, the data to learn from does."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The settings that shape the model, with the defaults filled in."""

    @abstractmethod
    def fit(self, on_epoch: OnEpoch) -> tuple[Model, Model]:
        """The held-out fit, which is measured, and the model to register."""

    @abstractmethod
    def evaluate(self, held_out_fit: Model) -> Evaluation: ...

    @abstractmethod
    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        """The columns that `model.predict` takes and returns."""

    @abstractmethod
    def assess(self, champion: Champion) -> Outcome: ...

    @abstractmethod
    def score(self, champion: Champion, request: ScoreRequest) -> Iterator[Scored | DataError]:
        """A result per file. One that cannot be read yields its error, and the rest go on."""

    def fingerprint(self) -> str:
        """Names a training. While it stays the same, there is nothing to train."""
        return lake.fingerprint(self.data_fingerprint(), self.parameters())
