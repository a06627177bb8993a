"""What a vibration monitor registers: baselines and machine trains, around any classifier."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from ml_core import bundle
from ml_core.bundle import Arrays
from ml_core.vibration.condition.assessment import AT_REST, Assessment, assess
from ml_core.vibration.condition.baseline import Baseline
from ml_core.vibration.condition.indicators import indicators_of, steadied
from ml_core.vibration.diagnosis import UNUSABLE, Classifier, Diagnoser, Diagnosis, healthy_label
from ml_core.vibration.dsp import quality
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral import views
from ml_core.vibration.thresholds import DEFAULTS, Thresholds
from ml_core.vibration.train import Train
from ml_core.vibration.verdict import HEALTHY, Opinion, verdict_of

Place = tuple[str, str, str]
"""A machine, a point and a channel, each casefolded, and empty where it needs no name."""


def place_of(machine: str | None, point: str | None, channel: str | None = None) -> Place:
    return (machine or "").casefold(), (point or "").casefold(), (channel or "").casefold()


@dataclass(frozen=True)
class Plant:
    """All that is known of the machines without a classifier. `trains` are by casefolded name.

    `only_machine` is what a recording that names none is taken to be of. It is `self_taught` if
    the baselines' recordings stood in for a healthy label.
    """

    trains: dict[str, Train] = field(default_factory=dict)
    baselines: dict[Place, Baseline] = field(default_factory=dict)
    only_machine: str = ""
    unit: str | None = None
    healthy: str | None = None
    self_taught: bool = False

    def completed(self, recording: Recording) -> Recording:
        """With its machine casefolded, and a unit for each channel that lacks one."""
        units = [own or self.unit or "" for own in (recording.unit or "").split("+")]
        machine = (recording.machine or self.only_machine).casefold()
        return replace(recording, machine=machine or None, unit="+".join(units) or None)

    def train(self, machine: str | None) -> Train:
        return self.trains.get(machine or "", Train())

    def baseline(self, recording: Recording) -> Baseline:
        """Unnamed recordings may be of any machine or point. A named one speaks for no other."""
        machine, point, channel = place_of(recording.machine, recording.point, recording.channel)
        for place in product((machine, ""), (point, ""), (channel, "")):
            if place in self.baselines:
                return self.baselines[place]
        # One that does not say which sensor it is from is held to the loudest of its machine's.
        own = [b for (m, p, _), b in self.baselines.items() if m == machine and point in ("", p)]
        return Baseline([mode for baseline in own for mode in baseline.modes])

    def config(self) -> dict[str, Any]:
        baselines = [[place, asdict(baseline)] for place, baseline in self.baselines.items()]
        trains = {name: asdict(train) for name, train in self.trains.items()}
        return vars(self) | {"trains": trains, "baselines": baselines}

    @classmethod
    def restore(cls, config: dict[str, Any]) -> Self:
        trains = {name: Train.restore(train) for name, train in config["trains"].items()}
        baselines = {tuple(place): Baseline.restore(own) for place, own in config["baselines"]}
        parts: dict[str, Any] = {"trains": trains, "baselines": baselines}
        return cls(**config | parts)


@dataclass
class ConditionModel(Diagnoser):
    """`learned_from` is the hash of all that the classifier rests on."""

    family: ClassVar[str] = "condition"

    plant: Plant
    classifier: Classifier | None = None
    learned_from: str = ""
    thresholds: Thresholds = DEFAULTS

    def __post_init__(self) -> None:
        self.labels = self.classifier.labels if self.classifier else []
        self.channels = self.classifier.channels if self.classifier else 0
        named = self.plant.healthy
        self.healthy = healthy_label(self.labels, named) or named or HEALTHY

    def diagnose(self, recording: Recording) -> Diagnosis:
        if recording.rpm == 0:
            return Diagnosis(UNUSABLE, self.healthy, 0.0, AT_REST)
        recording = self.plant.completed(replace(recording, samples=recording.samples[:]))
        if reason := quality.flaw(recording.samples[:]):
            said = self.opinion(recording, recording).diagnosis
            return Diagnosis(UNUSABLE, said.best_guess if said else self.healthy, 0.0, reason)
        steady = steadied(recording)
        with ThreadPoolExecutor(1) as beside:  # their FFTs leave Python's lock to each other
            assessed = beside.submit(self.assessment, recording, steady)
            opinion, found = self.opinion(recording, steady), assessed.result()
        if not found.running and opinion.taught and opinion.familiar and opinion.diagnosis:
            # It is like what was recorded as it ran, so only the gain has fallen.
            return opinion.diagnosis
        return verdict_of(found, opinion, self.thresholds)

    def assessment(self, recording: Recording, steady: Recording) -> Assessment:
        train = self.plant.train(recording.machine)
        seen = indicators_of(recording, train, self.thresholds, steady)
        baseline = self.plant.baseline(recording)
        return assess(seen, baseline, train, recording.point, self.thresholds)[0]

    def opinion(self, recording: Recording, steady: Recording | None = None) -> Opinion:
        """The classifier's alone. Another machine may have another number of channels."""
        if not self.classifier:
            return Opinion(healthy=self.healthy)
        recording, seen = self.plant.completed(recording), self.classifier.machines_seen
        familiar = seen == [""] or (recording.machine or "") in seen
        foreign = recording.machine and recording.machine not in seen
        if foreign and recording.samples[:1].shape[1] != self.channels:
            return Opinion(healthy=self.healthy)
        if self.classifier.by_order:
            recording = self.plant.completed(steady or steadied(recording))
        said = Opinion.of(self.classifier.diagnose(recording), self.labels, self.healthy, familiar)
        return replace(said, self_taught=self.plant.self_taught)

    def clip_length(self, recording: Recording) -> int:
        return (self.classifier or views).clip_length(recording)

    def attended(self, recording: Recording) -> np.ndarray | None:
        fits = self.classifier and recording.samples[:1].shape[1] == self.channels
        return self.classifier.attended(recording) if fits and self.classifier else None

    def probe(self) -> np.ndarray:
        time = np.arange(8192)
        chirp = np.sin(time**2 / 8192) * (2 + np.sin(time / 30))
        seen = indicators_of(Recording(chirp[:, None], 8192, 1800), Train(), self.thresholds)
        levels = [np.log(value) for name, value in seen.channels[0].items() if "band" in name]
        return np.append(levels, self.classifier.probe() if self.classifier else [])

    def state(self) -> tuple[dict[str, Any], Arrays]:
        own, arrays = self.classifier.state() if self.classifier else ({}, {})
        config = {
            "settings": own.get("settings", {}),
            "thresholds": asdict(self.thresholds),
            "plant": self.plant.config(),
            "learned_from": self.learned_from,
            "classifier": self.classifier and {"family": self.classifier.family, "config": own},
        }
        return config, arrays

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        stored = config["classifier"]
        classifier: Any = stored and bundle.family(stored["family"]).restore(
            stored["config"], arrays
        )
        plant, thresholds = Plant.restore(config["plant"]), Thresholds.restore(config)
        return cls(plant, classifier, config["learned_from"], thresholds)
