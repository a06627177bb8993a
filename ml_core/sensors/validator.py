"""A sensor model: an estimator, each tag's profile and the alarm limits, with what they answer."""

import copy
import pkgutil
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from ml_core.bundle import Arrays
from ml_core.errors import ModelError
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.cleaning import cleaned
from ml_core.sensors.detection import alarms
from ml_core.sensors.detection.screening import dropouts
from ml_core.sensors.detection.sequential import Limits, Residuals
from ml_core.sensors.detection.watch import FAULTY, STATUSES, UNMONITORED, Watch
from ml_core.sensors.estimators.base import Estimator, Rows, Settings
from ml_core.sensors.evaluation.splits import chronological, idle_tags
from ml_core.sensors.grid import Grid, rows_per_day
from ml_core.sensors.offsets import Offset, shifts
from ml_core.sensors.profile import Profile
from ml_core.training.device import pick_device, scoring_device
from ml_core.training.progress import OnEpoch, ignore
from ml_core.training.weights import set_weights, weights_of

MONTH_S = 30 * 86_400


@dataclass(frozen=True)
class Alarm:
    """`tag` is None for the process. `size` is in the tag's units; `also` cannot be ruled out."""

    tag: str | None
    kind: str
    start: pd.Timestamp
    end: pd.Timestamp
    size: float | None
    also: list[str]
    ongoing: bool


@dataclass(frozen=True)
class Findings:
    """`columns` are (times, tags): measured, estimate, low, high, and the status as a code."""

    times: pd.DatetimeIndex
    tags: list[str]
    columns: dict[str, np.ndarray]
    alarms: list[Alarm]

    def table(self) -> pd.DataFrame:
        """A row per time and tag."""
        tags = pd.array(self.tags, "str").take(np.tile(np.arange(len(self.tags)), len(self.times)))
        columns = {name: values.ravel() for name, values in self.columns.items()}
        columns["status"] = pd.array(STATUSES, "str").take(columns["status"])
        return pd.DataFrame({"time": self.times.repeat(len(self.tags)), "tag": tags, **columns})


@dataclass
class SensorValidator:
    """`tags` are those that it reads. `idle` gives the one value, if any, of those set aside."""

    family: ClassVar[str] = "sensor_validator"

    settings: Settings
    interval_s: float
    tags: list[str]
    idle: dict[str, float | None]
    profile: Profile
    estimator: Estimator
    limits: Limits
    offsets: list[Offset] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        history: pd.DataFrame,
        interval_s: float,
        settings: Settings,
        on_epoch: OnEpoch = ignore,
    ) -> tuple[Self, Self]:
        """The held-out fit, and the refit on all of `history`, which is indexed by UTC time.

        Limits must come from residuals that a fit has not seen. The held-out fit's come from the
        validation period, and the refit's from the held-out fit on validation and test together.
        """
        torch.manual_seed(settings.seed)
        validation_from, test_from = chronological(len(history))
        idle = idle_tags(history)
        tags = [tag for tag in history.columns if tag not in idle]
        grid, day = Grid.of(history[tags], interval_s), rows_per_day(interval_s)
        split, end = grid.row_of[validation_from], grid.row_of[test_from]
        estimator = _estimator(settings, tags)
        estimator.network.to(pick_device(settings.device))

        def limits(sound: np.ndarray) -> Limits:
            rows = Rows(profile.standardised(sound), grid.times[: len(sound)])
            unseen = Residuals(rows.values[split:], *estimator.estimate(rows, split))
            budget = settings.false_alarms * interval_s / MONTH_S
            return Limits.learn(unseen, profile.resolution / profile.scale, budget)

        early, sound = cleaned(grid.values[:end], day), cleaned(grid.values, day)
        profile = Profile.learn(early, dropouts(grid.values[:end]))
        rows = Rows(profile.standardised(sound), grid.times)
        seen = Rows(profile.standardised(early), grid.times[:end])
        estimator.fit(seen[:split], seen[split:], on_epoch)
        held_out = cls(settings, interval_s, tags, idle, profile, estimator, limits(early))

        # The network's scaling stays; what the tags have since shown of themselves is added.
        wider = replace(
            Profile.learn(sound, dropouts(grid.values)), mean=profile.mean, scale=profile.scale
        )
        final = cls(
            settings, interval_s, tags, idle, wider, copy.deepcopy(estimator), limits(sound)
        )
        final.estimator.refit(rows, on_epoch)
        return held_out, final

    @property
    def day(self) -> int:
        return rows_per_day(self.interval_s)

    def validate(self, readings: pd.DataFrame) -> Findings:
        """`readings` is indexed by rising UTC times. A tag that it lacks has dropped out."""
        everything = [*self.tags, *self.idle]
        measured = readings.reindex(columns=everything).to_numpy(np.float64)
        measured = np.where(np.isfinite(measured), measured, np.nan)
        read = pd.DataFrame(measured[:, : len(self.tags)], readings.index, self.tags)
        if np.isnan(read.to_numpy()).all():
            raise ModelError(f"it has no readings of the model's tags, such as {self.tags[0]}")
        shift = shifts(read, self.offsets)
        grid, profile = Grid.of(read - shift, self.interval_s), self.profile
        watch = Watch(self.estimator, self.limits, profile, grid, self.day).run()

        estimate = watch.residuals.estimate * profile.scale + profile.mean
        margin = watch.residuals.spread * self.limits.widening * profile.scale
        status = np.where(np.isnan(estimate) & (watch.status != FAULTY), UNMONITORED, watch.status)
        constants = np.array(list(self.idle.values()), dtype=float)

        def column(modelled: np.ndarray, idle: np.ndarray | int) -> np.ndarray:
            return np.hstack([modelled, np.broadcast_to(idle, (len(readings), len(self.idle)))])

        centre, margin = estimate[grid.row_of] + shift, margin[grid.row_of]
        columns = {
            "measured": measured,
            "estimate": column(centre, constants),
            "low": column(centre - margin, constants),
            "high": column(centre + margin, constants),
            "status": column(status[grid.row_of], UNMONITORED),
        }
        return Findings(readings.index, everything, columns, self._alarms(watch, grid, estimate))

    def _alarms(self, watch: Watch, grid: Grid, estimate: np.ndarray) -> list[Alarm]:
        unit, found = self.limits.unit(watch.residuals.spread), []
        still_on = [alarm.episode for alarm in (*watch.open, watch.process) if alarm]
        for episode in alarms.merged(watch.episodes, self.day):
            tag, kind, start, size = episode.tag, "process", episode.start, None
            if tag is not None:
                values = grid.values[:, tag]
                kind, start, size = alarms.characterise(
                    episode, values, values - estimate[:, tag], unit[:, tag]
                )
            ongoing = episode.stop == len(estimate) or any(
                e.tag == tag and e.start < episode.stop
                for e in still_on
                if e.start >= episode.start
            )
            first, last = (
                pd.Timestamp(grid.times[row], tz="UTC") for row in (start, episode.stop - 1)
            )
            name, also = (
                None if tag is None else self.tags[tag],
                [self.tags[t] for t in episode.also],
            )
            found.append(
                Alarm(name, kind, first, last, size and float(f"{size:.4g}"), also, bool(ongoing))
            )
        return found

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`time` and a column per tag, to a row per time and tag."""
        try:
            times = pd.to_datetime(frame["time"], utc=True, format="ISO8601").dt.as_unit("us")
            if pd.Timestamp(frame["time"].iloc[0]).tzinfo is None:
                local = times.dt.tz_localize(None).dt.tz_localize(self.settings.timezone, "infer")
                times = local.dt.tz_convert("UTC")
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise ModelError(f"`time` must hold timestamps or ISO 8601 text: {error}") from error
        known = frame.loc[:, frame.columns.isin([*self.tags, *self.idle])]
        readings = known.apply(pd.to_numeric, errors="coerce").astype(float).groupby(times).last()
        return self.validate(readings).table()

    def probe(self) -> np.ndarray:
        values = np.sin(np.arange(8 * len(self.tags), dtype=np.float32)).reshape(8, -1)
        times = np.arange(8).astype("datetime64[h]").astype("datetime64[us]")
        return np.nan_to_num(self.estimator.estimate(Rows(values, times), 7)[0])

    def state(self) -> tuple[dict[str, Any], Arrays]:
        config = {
            "settings": asdict(self.settings),
            "interval_s": self.interval_s,
            "tags": self.tags,
            "idle": self.idle,
            "offsets": [asdict(offset) for offset in self.offsets],
        }
        arrays = {
            f"{p}.{k}": v for p in ("profile", "limits") for k, v in vars(getattr(self, p)).items()
        }
        return config, arrays | weights_of(self.estimator.network)

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        def part(name: str) -> Arrays:
            return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{name}.")}

        settings, tags = Settings(**config["settings"]), config["tags"]
        estimator = _estimator(settings, tags)
        set_weights(estimator.network, arrays)
        estimator.network.to(scoring_device(settings.device))
        profile, limits = Profile(**part("profile")), Limits(**part("limits"))
        offsets = [Offset(**offset) for offset in config.get("offsets", [])]
        learned = profile, estimator, limits, offsets
        return cls(settings, config["interval_s"], tags, config["idle"], *learned)


def _estimator(settings: Settings, tags: list[str]) -> Estimator:
    targets = [tags.index(tag) for tag in settings.targets or tags]
    estimator: Estimator = pkgutil.resolve_name(ESTIMATORS[settings.model])(
        settings, len(tags), targets
    )
    return estimator
