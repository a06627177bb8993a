"""One trial of a sensor study, after Tran and Hoffmann: three test periods, and their scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.estimators.papers import EPOCHS, REFIT_SHARE
from ml_core.sensors.estimators.peer import PeerEstimator
from ml_core.sensors.evaluation.scores import EPISODE_DAYS, planted_faults, rows_for
from ml_core.sensors.evaluation.splits import idle_tags
from ml_core.sensors.fitting import MONTH_S
from ml_core.sensors.validator import SensorValidator
from ml_core.training.progress import OnEpoch
from ml_core.training.stopwatch import Stopwatch

TEST_PERIODS = {"before": (0.0, 0.1), "within": (0.4, 0.5), "after": (0.9, 1.0)}  # of the rows
# The other models are cheap, and always have their full size.
QUICK = {"darnn": {"width": 16, "epochs": 6}, "informer": {"width": 32, "epochs": 6}}
QUICK_TARGETS = 6
QUICK_WINDOW = 8
FAULTS = {False: 64, True: 16}  # in each test period, by `quick`
PLOTTED_ROWS = 432
PLOTTED_TAGS = 3
REHEARSED_ROWS = (300, 4000)
LONGEST_REHEARSAL_S = 40


@dataclass(frozen=True)
class Periods:
    """Figure 2. A fit keeps the end of `training` for its own validation."""

    training: pd.DataFrame
    tests: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, history: pd.DataFrame) -> Self:
        place = np.arange(len(history)) / len(history)
        flags = {k: (start <= place) & (place < stop) for k, (start, stop) in TEST_PERIODS.items()}
        tests = {name: history[chosen] for name, chosen in flags.items()}
        return cls(history[~np.any(list(flags.values()), axis=0)], tests)


def few_targets(tags: list[str]) -> list[str]:
    """Evenly spaced, for a quick study."""
    picks = ((np.arange(QUICK_TARGETS) + 0.5) * len(tags) / QUICK_TARGETS).astype(int)
    return [tags[pick] for pick in np.unique(picks)]


def fit(
    settings: Settings, training: pd.DataFrame, interval_s: float, on_epoch: OnEpoch
) -> SensorValidator:
    """The fit that a monitor would register, had it only `training` to learn from."""
    return SensorValidator.fit(training, interval_s, settings, on_epoch)[1]


def errors(model: SensorValidator, periods: Periods) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each target's MSE by period, in its variances; and a few targets' estimates, for Figure 3.

    A period's first window is not scored, nor one after a gap: there, a model has no past to read.
    """
    targets, squares, traces = model.settings.targets or model.tags, {}, []
    shown = targets[:: -(-len(targets) // PLOTTED_TAGS)]
    for name, readings in periods.tests.items():
        rows = rows_for(model, readings)
        measured = pd.DataFrame(rows.values, columns=model.tags, dtype=float)
        estimate = pd.DataFrame(model.estimator.estimate(rows)[0], columns=model.tags, dtype=float)
        logged = measured.notna().any(axis=1)
        scored = logged.rolling(model.settings.window + 1).min() == 1
        squares[name] = ((measured - estimate)[scored][targets] ** 2).mean()

        span = slice(start := max(0, (len(rows) - PLOTTED_ROWS) // 2), start + PLOTTED_ROWS)
        times = np.datetime_as_string(rows.times[span], "s")
        for tag in shown:
            mean, scale = (
                a[model.tags.index(tag)] for a in (model.profile.mean, model.profile.scale)
            )
            pair = {"measured": measured[tag], "estimate": estimate[tag].where(scored)}
            trace = pd.DataFrame(pair)[span] * scale + mean
            traces.append(trace.assign(period=name, tag=tag, time=times))
    return pd.DataFrame(squares).rename_axis("tag"), pd.concat(traces, ignore_index=True)


def detection(model: SensorValidator, periods: Periods, faults: int) -> tuple[pd.DataFrame, float]:
    """`faults` planted in each test period, and the alarms per tag and month with none planted."""
    targets, found, alarms, rows = model.settings.targets or model.tags, [], 0, 0
    for seed, (name, readings) in enumerate(periods.tests.items()):
        found.append(planted_faults(model, readings, targets, faults, seed).assign(period=name))
        alarms += sum(alarm.tag in targets for alarm in model.validate(readings).alarms)
        rows += len(readings)
    months = rows * model.interval_s / MONTH_S
    return pd.concat(found, ignore_index=True), alarms / len(targets) / months


def rehearse(settings: Settings, periods: Periods, interval_s: float, faults: int) -> float:
    """The seconds of a trial that does not stop early, from two epochs on a sample of the rows."""
    training = periods.training
    for rows in REHEARSED_ROWS:
        # From all over the period, so that the tags vary as they will, and laid end to end.
        part = training[:: max(1, len(training) // rows)]
        times = pd.date_range(part.index[0], periods=len(part), freq=pd.Timedelta(interval_s, "s"))
        part, watch = part.set_axis(times), Stopwatch()
        live = list(part.columns.difference(list(idle_tags(part))))
        brief = replace(settings, epochs=2, targets=live[: len(settings.targets or live)])
        model = fit(brief, part, interval_s, watch)
        seconds = watch.seconds
        if seconds * REHEARSED_ROWS[1] / rows > LONGEST_REHEARSAL_S:
            break
    if watch.laps:
        seconds += watch.laps[1] * (_epochs(settings, len(model.tags)) - len(watch.laps))

    episode, watch = part[-EPISODE_DAYS * model.day :], Stopwatch()
    model.validate(episode)
    tested = sum(2 * len(test) + (faults + 3) * len(episode) for test in periods.tests.values())
    return seconds * len(training) / len(part) + watch.seconds * tested / len(episode)


def _epochs(settings: Settings, tags: int) -> float:
    """Of a network's fit, its folds and its refit together."""
    if settings.model == Settings.model:
        return 3 * PeerEstimator(settings, tags, []).epochs
    return (settings.epochs or EPOCHS) * (2 + REFIT_SHARE)
