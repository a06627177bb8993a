"""What a kind of study hands to the job: its trials, how to run one, and what they show."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from data_contracts import fingerprints
from ml_core.evaluation import Evaluation
from ml_core.training.progress import OnEpoch
from pipelines.reports.pages import Block
from pipelines.roles import Dataset
from pipelines.site.monitor import Monitor


@dataclass(frozen=True)
class Size:
    """The papers' size unless `quick`. `width` and `epochs` override either, for their networks."""

    quick: bool = False
    width: int | None = None
    epochs: int | None = None

    @property
    def overrides(self) -> dict[str, int]:
        return {k: v for k, v in (("width", self.width), ("epochs", self.epochs)) if v}

    def __str__(self) -> str:
        changes = (f"{name} {value}" for name, value in self.overrides.items())
        return ", ".join(["quick" if self.quick else "the paper's", *changes])


@dataclass(frozen=True)
class Trial:
    """One fit and its scores. `settings` are the model's, and `details` say what data it gets.

    `name` is a word that Dagster can key a step by, and is unique within the study.
    """

    name: str
    experiment: str
    settings: Mapping[str, Any]
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return str(self.settings["model"])

    @property
    def parameters(self) -> dict[str, Any]:
        """All that shapes the result, apart from the data. The device does not."""
        settings = {k: v for k, v in self.settings.items() if k != "device"}
        return {"experiment": self.experiment, **settings, **self.details}


Results = list[tuple[Trial, Evaluation]]


class Study(ABC):
    """Built from the lake alone, so that any worker arrives at the same `trials`.

    `skipped` gives, by experiment, why the data cannot support it.
    """

    def __init__(self, monitor: Monitor, size: Size) -> None:
        self.monitor, self.size = monitor, size
        self.settings: Any = monitor.settings
        self.training = Dataset.of(monitor).training()
        self.data_fingerprint = self.training.data_fingerprint
        self.experiment = f"{monitor.name}.study"  # in MLflow; no monitor's name has a dot
        self.trials: list[Trial] = []
        self.skipped: dict[str, str] = {}
        self.design()

    @abstractmethod
    def design(self) -> None:
        """Fills `trials` and `skipped`."""

    @abstractmethod
    def run(self, trial: Trial, on_epoch: OnEpoch) -> Evaluation: ...

    @abstractmethod
    def seconds(self, trial: Trial) -> float:
        """How long the trial should take here if it does not stop early, by a short rehearsal."""

    @abstractmethod
    def findings(self, results: Results) -> list[Block]:
        """The report's body, from the trials that gave a result."""

    def fingerprint(self, trial: Trial) -> str:
        return fingerprints.fingerprint(
            self.data_fingerprint, self.training.algorithm, trial.parameters
        )
