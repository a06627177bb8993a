"""The default vibration model: a signature that carries over between speeds, and fault lines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ml_core.bundle import Arrays
from ml_core.errors import ModelError
from ml_core.vibration.diagnosis import Classifier, Diagnosis, healthy_label
from ml_core.vibration.dsp import gears, quality
from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.dsp.spectra import TOP
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral import views
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.fitting import CLIPS_PER_CLASS, fit_parameters
from ml_core.vibration.spectral.parameters import Parameters
from ml_core.vibration.spectral.verdict import Observation, conclude
from ml_core.vibration.spectral.views import NO_SPEED_HZ, View
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

# Of the lowest rate in training, below where anti-alias filters roll off. The lower two bands
# serve recordings that are sampled more slowly.
TOPS = (TOP, 0.2, 0.095)
MOST_CLIPS_SCORED = 16
MOST_CHANNELS = 8
MOST_SPEEDS_TRIED = 12


@dataclass(frozen=True)
class Settings:
    model: str = "spectral"
    window: int = 2048
    seed: int = 0
    healthy: str | None = None
    machines: Mapping[str, Kinematics] = field(default_factory=dict)
    thresholds: Thresholds = DEFAULTS


@dataclass
class SpectralModel(Classifier):
    """`speeds_hz` are those seen in training, if any was given. `bands` are widest first."""

    family: ClassVar[str] = "spectral"
    by_order: ClassVar[bool] = True

    settings: Settings
    channels: int
    rate_hz: float
    speeds_hz: list[float]
    bands: list[Parameters]

    def __post_init__(self) -> None:
        self.labels, self.thresholds = self.bands[0].labels, self.settings.thresholds
        self.healthy = healthy_label(self.labels, self.settings.healthy)
        self.machines_seen: list[str] = sorted({machine for _, machine in self.bands[0].groups})

    @classmethod
    def fit(
        cls, recordings: Sequence[Recording], settings: Settings, bands: int = len(TOPS)
    ) -> Self:
        rng, channels = np.random.default_rng(settings.seed), recordings[0].samples[:1].shape[1]
        if channels > MOST_CHANNELS:
            raise ModelError(f"{channels} channels are given, and the limit is {MOST_CHANNELS}.")
        counts, rate_hz = Counter(r.label for r in recordings), min(r.rate_hz for r in recordings)
        chosen = [r for r in recordings if rng.random() * counts[r.label] < CLIPS_PER_CLASS]
        speeds = sorted({r.rpm / 60 for r in chosen if r.rpm})
        if speeds:  # a recording that gives none is taken to run at the usual speed
            chosen = [replace(r, rpm=r.rpm or 60 * float(np.median(speeds))) for r in chosen]
        healthy = healthy_label(sorted(map(str, counts)), settings.healthy)
        meshed = [m for r in chosen if (m := settings.machines.get(r.machine or "")) and m.mesh]
        gear_size = gears.gear_size(meshed[0]) if meshed else 0

        thresholds = settings.thresholds
        learned = [
            fit_parameters(
                chosen, top * rate_hz, gear_size, settings.machines, healthy, thresholds, rng
            )
            for top in TOPS[:bands]
        ]
        tried = sorted(set(speeds[:: 1 + len(speeds) // MOST_SPEEDS_TRIED] + speeds[-1:]))
        return cls(settings, channels, rate_hz, tried, learned)

    def _band_for(self, rate_hz: float) -> Parameters | None:
        return next((band for band in self.bands if band.top_hz <= 0.45 * rate_hz), None)

    def misfit(self, recording: Recording) -> str | None:
        rate_hz = recording.rate_hz
        if not self._band_for(rate_hz):
            return quality.too_slow(rate_hz, self.bands[-1].top_hz / 0.45)
        count, window = len(recording.samples), self.settings.window
        return quality.shorter_than_window(count, rate_hz, window, min(rate_hz, self.rate_hz))

    def clip_length(self, recording: Recording) -> int:
        return max(
            views.clip_length(recording),
            int(np.ceil(self.settings.window * recording.rate_hz / self.rate_hz)),
        )

    def judge(self, recording: Recording) -> Diagnosis:
        if self.misfit(recording):  # only a best guess is wanted, so make do
            filled = np.resize(
                recording.samples[:], (max(len(recording.samples), 2048), self.channels)
            )
            recording = replace(recording, samples=filled, rate_hz=self.rate_hz)
        band = self._band_for(recording.rate_hz) or self.bands[0]
        count = -(-len(recording.samples) // views.clip_length(recording))
        clips = list(views.clips_of(recording, min(count, MOST_CLIPS_SCORED)))
        return conclude(self.observe(recording, clips, band), band, self.healthy)

    def observe(
        self, recording: Recording, clips: list[np.ndarray], band: Parameters
    ) -> Observation:
        trained_on = self.machines_seen
        # A recording that names no machine is from the one machine, if there is just one.
        name = recording.machine or (trained_on[0] if len(trained_on) == 1 else "")
        machine = self.settings.machines.get(name, Kinematics())
        name = "" if trained_on == [""] else name
        seen = View.of_each(clips, recording, band.top_hz, machine, self.thresholds)

        def speeds(view: View) -> list[float]:
            """With no speed given, each that training saw is tried."""
            return (
                [view.shaft_hz]
                if view.shaft_hz and self.speeds_hz
                else self.speeds_hz or [NO_SPEED_HZ]
            )

        signatures = np.mean(
            [view.signatures(speeds(view), band.gear_size) for view in seen], axis=0
        )
        distances = band.by_label(band.discriminant.distances(signatures))
        best = int(distances.min(axis=1).argmin())

        found = [view.lines() for view in seen]
        lines = {
            fault: _median_line([each[fault] for each in found]) for fault in found[0] if all(found)
        }
        any_line = _median_line([view.any_line() for view in seen])
        log_kurtosis = float(np.median([view.log_kurtosis for view in seen]))
        return Observation(
            distances[best],
            band.discriminant.margin(signatures[best], np.array(band.groups)[:, 0]),
            lines,
            any_line,
            log_kurtosis,
            name,
            band.covering(name, recording.rpm, recording.load),
        )

    def probe(self) -> np.ndarray:
        time = np.arange(8192)
        chirp = np.sin(time**2 / 8192) * (2 + np.sin(time / 30))
        recording = Recording(np.tile(chirp[:, None], self.channels), self.rate_hz)
        return np.log(self.observe(recording, [recording.samples[:]], self.bands[0]).distances)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = asdict(self.settings)
        config = {
            "thresholds": settings.pop("thresholds"),
            "settings": settings,
            "channels": self.channels,
            "rate_hz": self.rate_hz,
            "speeds_hz": self.speeds_hz,
            "bands": [band.config() for band in self.bands],
        }
        arrays: Arrays = {}
        for n, band in enumerate(self.bands):
            arrays |= band.discriminant.arrays(f"band{n}")
        return config, arrays

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        thresholds = Thresholds.restore(config)
        machines = {name: Kinematics(**m) for name, m in config["settings"]["machines"].items()}
        bands = [
            Parameters.restore(band, Discriminant.restore(f"band{n}", arrays), thresholds)
            for n, band in enumerate(config["bands"])
        ]
        stored = config["settings"] | {"machines": machines}
        stored.pop("unit", None)  # which the first release kept here
        settings = Settings(**stored, thresholds=thresholds)
        return cls(settings, config["channels"], config["rate_hz"], config["speeds_hz"], bands)


def _median_line(lines: list[Line]) -> Line:
    return sorted(lines, key=lambda line: line.strength)[len(lines) // 2]
