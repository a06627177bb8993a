"""Which trials a vibration study has, and the recordings that each one gets."""

from typing import Any

import pandas as pd

from ml_core.evaluation import Evaluation
from ml_core.research.vibration import experiments, partitions
from ml_core.research.vibration.conditions import Conditions
from ml_core.research.vibration.experiments import CLIPS_PER_CLASS, PAPER, QUICK
from ml_core.research.vibration.partitions import FOLDS, Partition, Window, labels_of
from ml_core.training.progress import OnEpoch
from ml_core.vibration.models import DEFAULT_MODEL
from ml_core.vibration.networks import ABLATIONS, NETWORKS
from pipelines.errors import SiteError
from pipelines.reports.pages import Block
from pipelines.study.base import Results, Study, Trial
from pipelines.vibration.dataset import VibrationDataset
from pipelines.vibration.settings import VibrationSettings
from pipelines.vibration.study_report import SUBJECT, WINDOWS, findings

MODELS = (*NETWORKS, DEFAULT_MODEL)
QUICK_FOLDS = 3  # of the five, for the ablations and the leak
SPLITS = {
    "folds": "by time within each recording",
    "ablation": "by time within each recording",
    "leak": "at random among overlapping windows, which leaks",
    "condition": "by time: the first 30% of one condition's recordings trains",
}


class VibrationStudy(Study):
    settings: VibrationSettings

    def design(self) -> None:
        self.recordings = VibrationDataset(self.monitor).recordings()
        if not self.recordings:
            raise SiteError("The experiments tell classes apart, so they need labelled recordings.")
        self.conditions = Conditions.of(self.recordings)
        self.rate_hz = min(recording.rate_hz for recording in self.recordings)
        self.window, self.clips = self.settings.window, CLIPS_PER_CLASS[self.size.quick]
        self.rehearsed: dict[tuple[str, int], tuple[float, float]] = {}
        if len(labels_of(self.recordings)) < 2:
            self.skipped["all"] = "the experiments tell classes apart, and there is only one label"
            return
        self._design_folds()
        self._design_conditions()

    def _design_folds(self) -> None:
        benchmark, window = self.conditions.benchmark, Window(self.window, self.rate_hz)
        folds = (partitions.fold_by_time(benchmark, window, fold) for fold in range(FOLDS))
        if not all(parts.covers(benchmark) for parts in folds):
            self.skipped["five folds, ablations and the leak"] = (
                f"each class needs a recording of five windows ({FOLDS * self.window} samples), "
                "or five recordings"
            )
            return
        few = QUICK_FOLDS if self.size.quick else FOLDS
        plans = ("folds", MODELS, FOLDS), ("ablation", ABLATIONS, few), ("leak", [SUBJECT], few)
        for experiment, names, count in plans:
            for model in names:
                for fold in range(1, count + 1):
                    name = f"{experiment}_{model}_{fold}"
                    self._add(name, experiment, model, self.window, fold=fold)

    def _design_conditions(self) -> None:
        """One fit per condition and window serves Table 5, and is the source of Tables 6 and 7."""
        for factor, other in (("load", "speed"), ("speed", "load")):
            if not self.conditions.varied[factor]:
                self.skipped[f"{factor} transfer"] = (
                    f"it needs two {factor}s{' more than 5% apart' * (factor == 'speed')} "
                    f"at one {other}, each with two classes or more"
                )
        for number, (condition, group) in enumerate(self.conditions.groups.items(), start=1):
            rivals = MODELS if self.conditions.others(condition) else ()
            for window in sorted({*WINDOWS, self.window}):
                if not partitions.head_and_rest(group, Window(window, self.rate_hz)).covers(group):
                    self.skipped[f"windows of {window} at {condition}"] = (
                        "each class needs a recording of two windows, or two recordings of one"
                    )
                    continue
                for model in dict.fromkeys([SUBJECT, *(rivals if window == self.window else ())]):
                    name = f"condition_{number}_{model}_{window}"
                    self._add(name, "condition", model, window, condition=condition)

    def _add(self, name: str, experiment: str, model: str, window: int, **details: Any) -> None:
        own = self.settings.model_copy(update={"model": model, "window": window})
        if model == DEFAULT_MODEL:
            settings = own.parameters(self.monitor.machines)
        else:
            settings = own.model_dump(include={"model", "window", "seed", "device"})
            settings |= (QUICK if self.size.quick else PAPER) | self.size.overrides
        self.trials.append(Trial(name, experiment, settings, details | {"clips": self.clips}))

    def _partition(self, trial: Trial) -> Partition:
        window, details = Window(trial.settings["window"], self.rate_hz), trial.details
        if trial.experiment == "condition":
            return partitions.head_and_rest(self.conditions.groups[details["condition"]], window)
        benchmark, fold = self.conditions.benchmark, details["fold"] - 1
        if trial.experiment == "leak":
            return partitions.leaky_fold(benchmark, window, fold, trial.settings["seed"])
        return partitions.fold_by_time(benchmark, window, fold)

    def _others(self, trial: Trial) -> list[str]:
        return self.conditions.others(trial.details.get("condition", ""))

    def run(self, trial: Trial, on_epoch: OnEpoch) -> Evaluation:
        parts = self._partition(trial)
        model = experiments.fit(trial.settings, parts.training, self.recordings, on_epoch)
        classes = experiments.recalls(model, parts.test, self.clips)
        figures, tables = {"accuracy": classes.accuracy.mean()}, {"per_class": classes}
        groups = {name: self.conditions.groups[name] for name in self._others(trial)}
        elsewhere = {
            name: experiments.recalls(model, group, self.clips).accuracy.mean()
            for name, group in groups.items()
            if labels_of(group) & set(model.labels)
        }
        if elsewhere:
            tables["transfer"] = pd.Series(elsewhere).to_frame("transfer_accuracy")
            figures["transfer_accuracy"] = tables["transfer"].transfer_accuracy.mean()
        itemised = {name: table.columns[0] for name, table in tables.items()}
        return Evaluation(SPLITS[trial.experiment], figures, tables, itemised)

    def seconds(self, trial: Trial) -> float:
        # An ablation costs about what the whole network does.
        alike = SUBJECT if trial.model in ABLATIONS else trial.model, trial.settings["window"]
        if alike not in self.rehearsed:
            training = self._partition(trial).training
            self.rehearsed[alike] = experiments.rehearse(trial.settings, training, self.clips)
        fitting, scoring = self.rehearsed[alike]
        return fitting + scoring * (1 + len(self._others(trial)))

    def findings(self, results: Results) -> list[Block]:
        return findings(results, self.conditions, self.window)
