"""Cuts a recording into clips of so many shaft turns, and takes the default model's view of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ml_core.vibration.dsp import gears
from ml_core.vibration.dsp.lines import Line, find_lines, strongest_line
from ml_core.vibration.dsp.spectra import Spectra
from ml_core.vibration.dsp.windows import evenly_spaced
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.signature import signature
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

CLIP_TURNS = 24
CLIP_SAMPLES = (2048, 2**20)
NO_SPEED_HZ = 30.0  # stands in where there is no speed: orders are then frequencies in disguise


def clip_length(recording: Recording) -> int:
    shaft_hz = recording.rpm / 60 if recording.rpm else NO_SPEED_HZ
    return int(
        min(max(CLIP_TURNS / shaft_hz * recording.rate_hz, CLIP_SAMPLES[0]), CLIP_SAMPLES[1])
    )


def clips_of(recording: Recording, count: int) -> Iterator[np.ndarray]:
    """Evenly spaced from end to end. A recording shorter than a clip is one."""
    length = min(clip_length(recording), len(recording.samples))
    starts = evenly_spaced(len(recording.samples) - length, count)
    return (recording.samples[start : start + length] for start in starts)


@dataclass(frozen=True)
class View:
    """One clip's spectra, channel by channel, and its speed: refined, if a gear mesh shows it."""

    clip: np.ndarray
    rate_hz: float
    channels: list[Spectra]
    machine: Kinematics
    shaft_hz: float | None
    refined: bool
    thresholds: Thresholds

    @classmethod
    def of(
        cls,
        clip: np.ndarray,
        recording: Recording,
        top_hz: float,
        machine: Kinematics,
        thresholds: Thresholds = DEFAULTS,
    ) -> "View":
        return cls.of_each([clip], recording, top_hz, machine, thresholds)[0]

    @classmethod
    def of_each(
        cls,
        clips: Sequence[np.ndarray],
        recording: Recording,
        top_hz: float,
        machine: Kinematics,
        thresholds: Thresholds = DEFAULTS,
    ) -> list["View"]:
        """Of clips that have one length. That is faster than one by one."""
        rate_hz, count = recording.rate_hz, clips[0].shape[1]
        spectra = Spectra.of_each([own for clip in clips for own in clip.T], rate_hz, top_hz)
        nominal, refined, seen = recording.rpm and recording.rpm / 60, None, []
        for clip, first in zip(clips, range(0, len(spectra), count), strict=True):
            if nominal and machine.mesh:
                refined = gears.refined_speed(
                    spectra[first], nominal, machine.mesh, thresholds.speed_error, thresholds
                )
            channels, shaft_hz = spectra[first : first + count], refined or nominal
            seen.append(cls(clip, rate_hz, channels, machine, shaft_hz, bool(refined), thresholds))
        return seen

    @property
    def seconds(self) -> float:
        return len(self.clip) / self.rate_hz

    def signatures(self, speeds_hz: Sequence[float], gear_size: int) -> np.ndarray:
        """A row per supposed speed. Gear features are NaN unless this machine's mesh gives them."""
        parts = []
        for spectra, samples in zip(self.channels, self.clip.T, strict=True):
            of_gears = np.full(gear_size, np.nan)
            if self.refined and self.shaft_hz and gears.gear_size(self.machine) == gear_size:
                of_gears = gears.gear_features(samples, self.rate_hz, self.shaft_hz, self.machine)
            parts.append([np.append(signature(spectra, speed), of_gears) for speed in speeds_hz])
        return np.hstack(parts)

    def lines(self) -> dict[str, Line]:
        """Each fault's line, in the channel that shows it best."""
        thresholds = self.thresholds
        # A cage's order modulates the other faults too, and a clip has too few turns to place it.
        orders = {fault: order for fault, order in self.machine.faults.items() if fault != "cage"}
        if not self.shaft_hz or self.shaft_hz * self.seconds < thresholds.fewest_turns:
            return {}
        error = thresholds.refined_speed_error if self.refined else thresholds.speed_error
        found = [find_lines(s, self.shaft_hz, orders, error, thresholds) for s in self.channels]
        return {
            f: max((lines[f] for lines in found), key=lambda line: line.strength) for f in found[0]
        }

    def any_line(self) -> Line:
        shaft_hz = self.shaft_hz or NO_SPEED_HZ
        found = (strongest_line(spectra, shaft_hz, self.thresholds) for spectra in self.channels)
        return max(found, key=lambda line: line.strength)

    @property
    def log_kurtosis(self) -> float:
        """Of the most impulsive envelope: 0.7 for noise."""
        return max(float(spectra.log_kurtosis.max()) for spectra in self.channels)
