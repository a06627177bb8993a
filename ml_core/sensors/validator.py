"""A sensor model: an estimator, each tag's profile and the alarm limits, with what they answer."""

import copy
import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from ml_core.bundle import Arrays
from ml_core.errors import ModelError
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.cleaning import cleaned
from ml_core.sensors.detection.alarms import Alarm
from ml_core.sensors.detection.detector import Detector
from ml_core.sensors.detection.screening import dropouts
from ml_core.sensors.detection.sequential import Limits, Residuals
from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.takeover import inherit
from ml_core.sensors.detection.window import Learned
from ml_core.sensors.estimators.base import Estimator, Rows, Settings
from ml_core.sensors.evaluation.splits import chronological, idle_tags
from ml_core.sensors.grid import Grid, dense_rows, rows_per_day, times_of
from ml_core.sensors.offsets import Offset
from ml_core.sensors.profile import Profile
from ml_core.sensors.validation import Feed, Step, Validation
from ml_core.training.device import pick_device, scoring_device
from ml_core.training.progress import OnEpoch, ignore
from ml_core.training.weights import set_weights, weights_of

MONTH_S = 30 * 86_400
DEFAULT_DETECTION = DetectionSettings()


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
        detection: DetectionSettings = DEFAULT_DETECTION,
    ) -> tuple[Self, Self]:
        """The held-out fit, and the refit on all of `history`, which is indexed by UTC time.

        Limits must come from residuals that a fit has not seen. The held-out fit's come from the
        validation period, and the refit's from the held-out fit on validation and test together.
        """
        torch.manual_seed(settings.seed)
        idle = idle_tags(history)
        tags = [tag for tag in history.columns if tag not in idle]
        estimator = _estimator(settings, tags)
        estimator.network.to(pick_device(settings.device))
        (profile, seen), (wider, rows), split = _sound_periods(history, tags, interval_s)

        def limits(sound: Rows) -> Limits:
            unseen = Residuals(sound.values[split:], *estimator.estimate(sound, split))
            budget = settings.false_alarms * interval_s / MONTH_S
            return Limits.learn(unseen, profile.resolution / profile.scale, budget, detection)

        estimator.fit(seen[:split], seen[split:], on_epoch)
        held_out = cls(settings, interval_s, tags, idle, profile, estimator, limits(seen))
        del seen
        final = cls(settings, interval_s, tags, idle, wider, copy.deepcopy(estimator), limits(rows))
        final.estimator.refit(rows, on_epoch)
        return held_out, final

    @classmethod
    def around(cls, old: Any) -> Self:
        """Today's detection around what an earlier release's validator learned, and its network."""
        settings, profile = Settings(**vars(old.settings)), Profile(**vars(old.profile))
        limits = Limits(**_arrays(old.limits), settings=DEFAULT_DETECTION)
        learned = profile, old.estimator, limits, [Offset(**vars(o)) for o in old.offsets]
        return cls(settings, old.interval_s, list(old.tags), dict(old.idle), *learned)

    @property
    def day(self) -> int:
        return rows_per_day(self.interval_s)

    def start(self, standing: Sequence[Alarm] = (), lead_in: pd.DataFrame | None = None) -> bytes:
        """The state before the first step.

        `standing` are an earlier model's ongoing alarms, which go on. `lead_in` is the readings
        just before: they warm the estimator and the screens, and are not judged.
        """
        feed = self._feed()
        if lead_in is not None:
            feed.warm(lead_in)
        inherit(feed.detector, standing, self.interval_s)
        return feed.detector.state.to_bytes()

    def step(
        self,
        state: bytes,
        readings: pd.DataFrame,
        following: pd.DataFrame | None = None,
        ended: Sequence[str | None] = (),
    ) -> Step:
        """Judges the next block of rows. How a history is cut into blocks changes nothing.

        `following` is the row after the block, which shows whether its last was a spike. `ended`
        are the tags, or None for the process, that a person put right just before the block.
        """
        feed = self._feed(state)
        detector = feed.detector
        for tag in ended:
            detector.final += detector.ledger.end(tag)
        validation = feed.judge(readings, following)
        return Step(detector.state.to_bytes(), validation, feed.by_start(detector.ledger.pending()))

    def validate(self, readings: pd.DataFrame) -> Validation:
        """`readings` is indexed by rising UTC times. A tag that it lacks has dropped out."""
        if not np.isfinite(readings.reindex(columns=self.tags).to_numpy(np.float64)).any():
            raise ModelError(f"it has no readings of the model's tags, such as {self.tags[0]}")
        dense_rows(times_of(readings), self.interval_s)
        feed = self._feed()
        validation = feed.judge(readings)
        alarms = [*validation.alarms, *feed.detector.ledger.pending()]
        return replace(validation, alarms=feed.by_start(alarms))

    def _feed(self, saved: bytes | None = None) -> Feed:
        learned = Learned(self.tags, self.estimator, self.profile, self.limits, self.day)
        state = State.empty(learned) if saved is None else State.from_bytes(saved, learned)
        return Feed(Detector(learned, state), self.interval_s, self.idle, self.offsets)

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
            "detection": asdict(self.limits.settings),
            "interval_s": self.interval_s,
            "tags": self.tags,
            "idle": self.idle,
            "offsets": [asdict(offset) for offset in self.offsets],
        }
        arrays = {
            f"{p}.{k}": v
            for p in ("profile", "limits")
            for k, v in _arrays(getattr(self, p)).items()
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
        detection = DetectionSettings(**config.get("detection", {}))
        profile, limits = Profile(**part("profile")), Limits(**part("limits"), settings=detection)
        offsets = [Offset(**offset) for offset in config.get("offsets", [])]
        learned = profile, estimator, limits, offsets
        return cls(settings, config["interval_s"], tags, config["idle"], *learned)


def _sound_periods(
    history: pd.DataFrame, tags: list[str], interval_s: float
) -> tuple[tuple[Profile, Rows], tuple[Profile, Rows], int]:
    """The profile and cleaned rows before the test period, those of all, and validation's first."""
    grid, day = Grid.of(history[tags], interval_s), rows_per_day(interval_s)
    split, end = grid.row_of[list(chronological(len(history)))]
    sound = cleaned(grid.values[:end], day)
    profile = Profile.learn(sound, dropouts(grid.values[:end]))
    seen = Rows(profile.standardised(sound), grid.times[:end])
    sound, missing, times = cleaned(grid.values, day), dropouts(grid.values), grid.times
    del grid
    # The network's scaling stays; what the tags have since shown of themselves is added.
    wider = replace(Profile.learn(sound, missing), mean=profile.mean, scale=profile.scale)
    return (profile, seen), (wider, Rows(profile.standardised(sound), times)), split


def _arrays(learned: object) -> Arrays:
    return {name: value for name, value in vars(learned).items() if isinstance(value, np.ndarray)}


def _estimator(settings: Settings, tags: list[str]) -> Estimator:
    targets = [tags.index(tag) for tag in settings.targets or tags]
    estimator: Estimator = pkgutil.resolve_name(ESTIMATORS[settings.model])(
        settings, len(tags), targets
    )
    return estimator
