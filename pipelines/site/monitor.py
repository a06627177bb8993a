"""What a kind of monitor hands to the assets, the registry and the commands."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd

from data_contracts import fingerprints
from data_contracts.errors import DataError
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from pipelines.reports.findings import Finding
from pipelines.reports.pages import Block, Draft
from pipelines.runtime import locks
from pipelines.site.settings import Machine, MonitorSettings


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
class Version:
    """A registered model. What is slow to fetch is a function, which fetches it once.

    `split` gives the `windows` table that it was trained on, where that was recorded.
    """

    version: int
    run_id: str
    trained_at: pd.Timestamp
    load: Callable[[], Model]
    load_held_out: Callable[[], Model]
    evaluation: Callable[[], Evaluation]
    split: Callable[[], pd.DataFrame | None]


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
    """One file's result: `record` for `--json`, `text` for people, `exhibit` for `--report`."""

    record: dict[str, Any]
    text: str
    exhibit: Callable[[], list[Block]]


class Reporter(ABC):
    """A monitor's part of the report, from what the lake holds now."""

    @abstractmethod
    def feeds(self) -> dict[str, pd.Series]:
        """By what sends data, the UTC times of its deliveries."""

    @abstractmethod
    def findings(self) -> Iterator[Finding]: ...

    @abstractmethod
    def overview(self) -> list[Block]:
        """For the monitor's own page: leads to the others."""

    @abstractmethod
    def drafts(self, champion: Version) -> Iterator[Draft]: ...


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

    def manifests(self) -> list[Path]:
        """The user's files that say what the others are."""
        return []

    @abstractmethod
    def ingest(self) -> Outcome: ...

    @abstractmethod
    def screen(self, champions: Sequence[Version]) -> None:
        """Decide what `split` must keep out of training. The present champion is the last."""

    @abstractmethod
    def split(self) -> Outcome: ...

    @abstractmethod
    def data_summary(self) -> str:
        """The data to learn from, in a few words."""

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
    def held_out(self) -> Any:
        """The data that the held-out fit has not seen."""

    @abstractmethod
    def evaluate(self, held_out_fit: Model) -> Evaluation: ...

    @abstractmethod
    def compare(self, challenger: Version, champion: Version) -> Comparison:
        """Their held-out fits, on what neither has seen. The challenger is of the present split."""

    @abstractmethod
    def accept(
        self, champion: Version, subject: str | None, since: dt.datetime | None, note: str
    ) -> str:
        """Record a new baseline for a tag or machine, and say what it is."""

    @abstractmethod
    def reporter(self) -> Reporter: ...

    @abstractmethod
    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        """The columns that `model.predict` takes and returns."""

    @abstractmethod
    def assess(self, champion: Version) -> Outcome: ...

    @abstractmethod
    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        """A result per file. One that cannot be read yields its error, and the rest go on."""

    def lock(self, side: Literal["learning", "judging", "alias"]) -> AbstractContextManager[bool]:
        """Steps on one side take turns. New files are judged while a model trains."""
        return locks.held(self.root, f"{side}-{self.slug}")

    def fingerprint(self) -> str:
        """Names a training. While it stays the same, there is nothing to train."""
        return fingerprints.fingerprint(self.data_fingerprint(), self.parameters())
