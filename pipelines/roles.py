"""What a kind of monitor does, role by role. The steps and the API know nothing else about it.

Roles hand over through the lake, so each can be played alone. `Inbox.of(monitor)` imports only
that kind's module `inbox`, which keeps torch out of all that does not need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from data_contracts.errors import DataError
from data_contracts.lake.forgetting import Selection
from ml_core.bundle import Model
from ml_core.comparison import Comparison
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from pipelines.findings.conditions import Condition, Finding
from pipelines.registry.version import Column, Training, Version, Versions
from pipelines.reports.pages import Block, Draft, Page
from pipelines.reports.query import Query
from pipelines.site.kinds import part_of
from pipelines.site.monitor import Monitor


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
    conditions: list[Condition] = field(default_factory=list)


@dataclass(frozen=True)
class ScoreRequest:
    """Files, or `data` in the memory. `facts` are said of all of them, by the setting's name."""

    files: Sequence[Path] = ()
    data: Any = None
    manifest: Path | None = None
    out: Path | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Scored:
    """One file's result: `record` for `--json`, `text` for people, `exhibit` for `--report`."""

    record: dict[str, Any]
    text: str
    table: Callable[[], pd.DataFrame]
    exhibit: Callable[[], list[Block]]


class Role:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.folder = monitor, monitor.folder
        self.settings: Any = monitor.settings

    @classmethod
    def of(cls, monitor: Monitor) -> Self:
        player: Self = part_of(monitor.settings.kind, cls.__name__)(monitor)
        return player


class Inbox(Role, ABC):
    """From the user's files to the lake. `description` says what one row of the `asset` is."""

    asset: ClassVar[str]
    description: ClassVar[str]
    checks: ClassVar[Mapping[str, str]]

    @abstractmethod
    def files(self) -> list[Path]:
        """Those that it reads now, a manifest among them."""

    def news(self) -> list[object]:
        """For each server that it asks, a value that changes when there is something to fetch."""
        return []

    def listen(self, goes_on: Callable[[float], bool]) -> bool:
        """Keeps what a server only says once, for as long as `goes_on`, which waits some seconds.

        Returns whether there is any such thing.
        """
        return False

    @abstractmethod
    def ingest(self) -> Outcome: ...

    @abstractmethod
    def deliveries(self) -> dict[str, pd.Series]:
        """By what sends data, the UTC times that it has sent data for."""

    @abstractmethod
    def forget(self, selection: Selection, dry_run: bool) -> pd.DataFrame:
        """Returns a row for each recording or export that goes, whole or in part."""


class Dataset(Role, ABC):
    """What is learned from."""

    description: ClassVar[str]
    checks: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def split(self, champions: Callable[[], Sequence[Version]]) -> Outcome:
        """`champions` gives the former ones, and the present one last."""

    @abstractmethod
    def training(self) -> Training:
        """As `split` last left it."""

    @abstractmethod
    def accept(
        self, champion: Version, subject: str | None, since: pd.Timestamp | None, note: str
    ) -> tuple[str, str]:
        """Records a new baseline. Returns whose it is, and a sentence on what it is."""


class Trainer(Role, ABC):
    @abstractmethod
    def fit(self, on_epoch: OnEpoch, champion: Version | None) -> tuple[Model, Model]:
        """The held-out fit, which is measured, and the model to register."""

    @abstractmethod
    def explain(self, held_out_fit: Model) -> Outcome:
        """What a network attends to, as figures and pictures. Empty for other models."""

    @abstractmethod
    def evaluate(self, held_out_fit: Model) -> Evaluation: ...

    @abstractmethod
    def compare(self, challenger: Version, champion: Version) -> Comparison:
        """Their held-out fits, on what neither has seen. The challenger is of the present split."""

    @abstractmethod
    def signature(self, model: Model) -> tuple[list[Column], list[Column]]:
        """The columns that `model.predict` takes and returns."""


class Assessor(Role, ABC):
    """Judges what is new in the lake, and says which faults that shows."""

    description: ClassVar[str]

    @abstractmethod
    def assess(self, champion: Version, versions: Versions) -> Outcome: ...

    @abstractmethod
    def is_over(self, finding: Finding) -> bool:
        """Whether data shows health since a finding whose condition is no longer reported."""

    @abstractmethod
    def judge_again(self) -> None:
        """Has the next `assess` judge the past too."""

    @abstractmethod
    def latest(self) -> dict[str, pd.Timestamp]:
        """By machine or tag, where its data ends."""

    @abstractmethod
    def history(self) -> pd.DataFrame:
        """What has been said so far: a row per recording, or per alarm."""


class Scorer(Role, ABC):
    @abstractmethod
    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        """A result per file. One that cannot be read yields its error, and the rest go on."""


class Pages(Role, ABC):
    """A monitor's part of the report, from what the lake holds now."""

    @abstractmethod
    def overview(self) -> list[Block]:
        """For the monitor's own page, above its machines or groups of tags."""

    @abstractmethod
    def drafts(self, champion: Version) -> Iterator[Draft]:
        """It also brings the table `subjects` up to date."""

    @abstractmethod
    def page(self, subject: str) -> Page:
        """One machine's or tag's, from what `drafts` last stored."""


class Views(Role, ABC):
    """A monitor's pages in the app, from what `Pages.drafts` last stored. They need no model."""

    @abstractmethod
    def subject(self, name: str, query: Query, findings: list[Block]) -> list[Block]:
        """One machine's or tag's. `findings` list its own, for where they belong on it."""

    @abstractmethod
    def evidence(self, name: str, finding: Finding, brief: bool) -> list[Block]:
        """For one whose `page` is this machine's or tag's. `brief` is one chart."""
