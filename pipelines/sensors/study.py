"""Which trials a sensor study has, and what each one measures."""

import pandas as pd

from data_contracts.readers.historian.cadence import seconds_between
from ml_core.evaluation import Evaluation
from ml_core.research.sensors import experiments, redundancy
from ml_core.research.sensors.attention import Attention
from ml_core.research.sensors.experiments import FAULTS, QUICK, QUICK_WINDOW, Periods
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.evaluation import splits
from ml_core.training.progress import OnEpoch
from pipelines.reports.pages import Block
from pipelines.sensors.dataset import SensorsDataset
from pipelines.sensors.settings import SensorsSettings
from pipelines.sensors.study_report import SUBJECT, findings
from pipelines.study.base import Results, Study, Trial

SPLIT = "by time: test periods before, within and after the training period"


class SensorsStudy(Study):
    settings: SensorsSettings

    def design(self) -> None:
        history, own = SensorsDataset(self.monitor).readings(), self.settings
        self.interval_s = seconds_between(history.index)
        training = Periods.of(history).training
        live = [tag for tag in history.columns if tag not in splits.idle_tags(training)]
        self.history, self.periods = history[live], Periods.of(history[live])
        targets = [tag for tag in own.targets or live if tag in live]
        window = min(own.window, QUICK_WINDOW) if self.size.quick else own.window
        fewest = max(splits.FEWEST_ROWS, 10 * window)
        shortest = min(len(test.dropna(how="all")) for test in self.periods.tests.values())
        if len(training) < fewest or shortest < 2 * window or len(live) < 2 or not targets:
            self.skipped["all"] = (
                f"beside three test periods of {2 * window} rows or more, it needs {fewest} "
                "rows to train on, in which two tags vary, a target among them"
            )
            return
        if self.size.quick and not own.targets:
            targets = experiments.few_targets(live)

        shared = own.model_dump(include={"time_features", "false_alarms", "seed", "device"})
        shared["window"] = window
        for model in ESTIMATORS:
            settings = shared | {"model": model, "targets": targets}
            if model in QUICK:
                settings |= (QUICK[model] if self.size.quick else {}) | self.size.overrides
            faults = {"faults": FAULTS[self.size.quick]}
            self.trials.append(Trial(f"periods_{model}", "periods", settings, faults))
            if model == SUBJECT:
                copied = {"copied": redundancy.loneliest(self.periods.training, targets)}
                self.trials.append(Trial(f"duplicates_{model}", "duplicates", settings, copied))

    def _periods(self, trial: Trial) -> Periods:
        if "copied" not in trial.details:
            return self.periods
        tag = trial.details["copied"]
        names = redundancy.copy_names(tag, self.history.shape[1])
        noise = redundancy.COPY_NOISE * self.periods.training[tag].std()
        return Periods.of(redundancy.with_copies(self.history, tag, names, noise))

    def run(self, trial: Trial, on_epoch: OnEpoch) -> Evaluation:
        periods = self._periods(trial)
        model = experiments.fit(
            Settings(**trial.settings), periods.training, self.interval_s, on_epoch
        )
        squares, traces = experiments.errors(model, periods)
        figures = {f"median_mse_{name}": mse for name, mse in squares.median().dropna().items()}
        tables = {"mse": squares}
        if faults := trial.details.get("faults"):
            planted, figures["alarms_per_tag_month"] = experiments.detection(model, periods, faults)
            tables |= {"traces": traces, "faults": planted}
            if len(planted):
                figures["faults_isolated"] = planted.isolated.mean()
        if trial.model == SUBJECT:
            attention = Attention.of(model, pd.concat(periods.tests.values()))
            tables |= {"input_attention": attention.inputs, "temporal_attention": attention.lags}
        return Evaluation(SPLIT, figures, tables)

    def seconds(self, trial: Trial) -> float:
        settings, faults = Settings(**trial.settings), trial.details.get("faults", 0)
        return experiments.rehearse(settings, self._periods(trial), self.interval_s, faults)

    def findings(self, results: Results) -> list[Block]:
        return findings(results, self.periods)
