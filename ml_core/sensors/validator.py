"""A sensor model: an estimator, each tag's profile and the alarm limits, with what they answer."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from ml_core.bundle import Arrays
from ml_core.errors import ModelError
from ml_core.sensors.angles import Angles
from ml_core.sensors.detection.alarms import Alarm, as_json
from ml_core.sensors.detection.detector import Detector
from ml_core.sensors.detection.sequential import Limits
from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.takeover import inherit
from ml_core.sensors.detection.window import Learned
from ml_core.sensors.estimators.base import Estimator, Rows, Settings
from ml_core.sensors.evaluation.splits import idle_tags
from ml_core.sensors.fitting import Fitting, estimator_for
from ml_core.sensors.grid import dense_rows, rows_per_day, times_of
from ml_core.sensors.modes import Modes
from ml_core.sensors.offsets import Offset
from ml_core.sensors.plant import Plant
from ml_core.sensors.profile import Profile
from ml_core.sensors.roles import Roles
from ml_core.sensors.tags import COUNTER, Declared
from ml_core.sensors.validation import Feed, Step, Validation
from ml_core.training.device import scoring_device
from ml_core.training.progress import OnEpoch, ignore
from ml_core.training.weights import set_weights, weights_of

DEFAULT_DETECTION = DetectionSettings()
NOTHING_DECLARED = Declared()
PLANT = {"profile": Profile, "roles": Roles, "modes": Modes, "angles": Angles}


@dataclass
class SensorValidator:
    """`tags` are those that it reads. `idle` gives the one value, if any, of those set aside.

    `types` has all of them.
    """

    family: ClassVar[str] = "sensor_validator"

    settings: Settings
    interval_s: float
    tags: list[str]
    idle: dict[str, float | None]
    plant: Plant
    estimator: Estimator
    limits: Limits
    types: dict[str, str] = field(default_factory=dict)
    offsets: list[Offset] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        history: pd.DataFrame,
        interval_s: float,
        settings: Settings,
        on_epoch: OnEpoch = ignore,
        detection: DetectionSettings = DEFAULT_DETECTION,
        declared: Declared = NOTHING_DECLARED,
    ) -> tuple[Self, Self]:
        """The held-out fit, and the refit on all of `history`, which is indexed by UTC time."""
        torch.manual_seed(settings.seed)
        types, idle = declared.types(history), idle_tags(history, declared.needed())
        # A counter's level says how old the plant is, and nothing else.
        idle |= {tag: None for tag in types if types[tag] == COUNTER}
        read = {tag: types[tag] for tag in types if tag not in idle}
        if len(read) < 2:
            raise ModelError(f"{len(read)} tags vary and are no counters, and two are needed.")
        fits = Fitting(read, interval_s, settings, declared, detection, on_epoch).run(history)
        held_out, final = (cls(settings, interval_s, list(read), idle, *fit, types) for fit in fits)
        return held_out, final

    @classmethod
    def around(cls, old: Any) -> Self:
        """Today's detection around what an earlier release's validator learned, and its network."""
        settings, plant = Settings(**vars(old.settings)), Plant.plain(Profile(**vars(old.profile)))
        limits = _released_limits(_arrays(old.limits))
        tags, offsets = (list(old.tags), dict(old.idle)), [Offset(**vars(o)) for o in old.offsets]
        return cls(settings, old.interval_s, *tags, plant, old.estimator, limits, offsets=offsets)

    def accepting(self, offsets: list[Offset]) -> Self:
        """With no twin to say that the sensor changed, a tag may also go back to where it was."""
        tolerated, scale = self.limits.tolerated.copy(), self.profile.scale
        for tag in np.flatnonzero(self.plant.roles.twins[:, 0] < 0):
            back = -sum(o.size for o in offsets if o.tag == self.tags[tag]) / scale[tag]
            tolerated[:, tag] = np.maximum(tolerated[:, tag], [back, -back])
        return replace(self, offsets=offsets, limits=replace(self.limits, tolerated=tolerated))

    @property
    def profile(self) -> Profile:
        return self.plant.profile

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
        inherit(feed.detector, standing)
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
        learned = Learned(self.tags, self.estimator, self.plant, self.limits, self.interval_s)
        state = State.empty(learned) if saved is None else State.from_bytes(saved, learned)
        counters = [tag for tag in self.idle if self.types.get(tag) == COUNTER]
        return Feed(Detector(learned, state), self.interval_s, self.idle, counters, self.offsets)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`time` and a column per tag, to a row per time and tag.

        `alarms` is a JSON list of those that end, so far, in that row of their first tag.
        """
        try:
            times = pd.to_datetime(frame["time"], utc=True, format="ISO8601").dt.as_unit("us")
            if pd.Timestamp(frame["time"].iloc[0]).tzinfo is None:
                local = times.dt.tz_localize(None).dt.tz_localize(self.settings.timezone, "infer")
                times = local.dt.tz_convert("UTC")
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise ModelError(f"`time` must hold timestamps or ISO 8601 text: {error}") from error
        known = frame.loc[:, frame.columns.isin([*self.tags, *self.idle])]
        readings = known.apply(pd.to_numeric, errors="coerce").astype(float).groupby(times).last()
        validation = self.validate(readings)
        ending: dict[int, list[dict[str, Any]]] = {}
        for alarm in validation.alarms:
            row = min(validation.times.searchsorted(alarm.end), len(validation.times) - 1)
            cell = row * len(validation.tags) + validation.tags.index(alarm.tags[0])
            ending.setdefault(cell, []).append(as_json(alarm))
        alarms = pd.Series({cell: json.dumps(own) for cell, own in ending.items()}, dtype="str")
        return validation.table().assign(alarms=alarms)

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
            "types": self.types,
            "offsets": [asdict(offset) for offset in self.offsets],
        }
        parts = {name: getattr(self.plant, name) for name in PLANT} | {"limits": self.limits}
        arrays = {f"{p}.{k}": v for p, own in parts.items() for k, v in _arrays(own).items()}
        return config, arrays | weights_of(self.estimator.network)

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        def part(name: str) -> Arrays:
            return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{name}.")}

        settings, tags = Settings(**config["settings"]), config["tags"]
        estimator = estimator_for(settings, tags)
        set_weights(estimator.network, arrays)
        estimator.network.to(scoring_device(settings.device))
        if "types" in config:
            plant = Plant(*(built(**part(name)) for name, built in PLANT.items()))
            limits = Limits(**part("limits"), settings=DetectionSettings(**config["detection"]))
        else:  # a released bundle
            plant, limits = (
                Plant.plain(Profile(**part("profile"))),
                _released_limits(part("limits")),
            )
        offsets = [Offset(**offset) for offset in config.get("offsets", [])]
        learned = plant, estimator, limits, config.get("types", {}), offsets
        return cls(settings, config["interval_s"], tags, config["idle"], *learned)


def _released_limits(arrays: Arrays) -> Limits:
    """Their floor is the only least deviation that they know."""
    floor = arrays["floor"]
    added = {"least": floor, "usual": arrays["allowance"][0] * floor}
    added |= {"sharp": np.full(len(floor), np.inf), "tolerated": np.zeros((2, len(floor)))}
    return Limits(**added | arrays, settings=DEFAULT_DETECTION)


def _arrays(learned: object) -> Arrays:
    return {name: value for name, value in vars(learned).items() if isinstance(value, np.ndarray)}
