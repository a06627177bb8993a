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

CLIP_TURNS = 24
CLIP_SAMPLES = (2048, 2**20)
SPEED_ERROR = 1 / 0.95 - 1  # a nominal speed can be 5% off
REFINED_ERROR = 0.01
FEWEST_TURNS = 6  # with fewer, neighbouring faults' lines run together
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

    channels: list[Spectra]
    machine: Kinematics
    shaft_hz: float | None
    refined: bool
    seconds: float

    @classmethod
    def of(
        cls, clip: np.ndarray, recording: Recording, top_hz: float, machine: Kinematics
    ) -> "View":
        return cls.of_each([clip], recording, top_hz, machine)[0]

    @classmethod
    def of_each(
        cls, clips: Sequence[np.ndarray], recording: Recording, top_hz: float, machine: Kinematics
    ) -> list["View"]:
        """Of clips that have one length. That is faster than one by one."""
        rate_hz, (length, count) = recording.rate_hz, clips[0].shape
        spectra = Spectra.of_each([own for clip in clips for own in clip.T], rate_hz, top_hz)
        nominal, refined, seen = recording.rpm and recording.rpm / 60, None, []
        for first in range(0, len(spectra), count):
            if nominal and machine.mesh:
                refined = gears.refined_speed(spectra[first], nominal, machine.mesh, SPEED_ERROR)
            channels = spectra[first : first + count]
            seen.append(cls(channels, machine, refined or nominal, bool(refined), length / rate_hz))
        return seen

    def signatures(self, speeds_hz: Sequence[float], gear_size: int) -> np.ndarray:
        """A row per supposed speed. Gear features are NaN unless this machine's mesh gives them."""
        parts = []
        for spectra in self.channels:
            of_gears = np.full(gear_size, np.nan)
            if self.refined and self.shaft_hz and gears.gear_size(self.machine) == gear_size:
                of_gears = gears.gear_features(spectra, self.shaft_hz, self.machine)
            parts.append([np.append(signature(spectra, speed), of_gears) for speed in speeds_hz])
        return np.hstack(parts)

    def lines(self) -> dict[str, Line]:
        """Each fault's line, in the channel that shows it best."""
        if not self.shaft_hz or self.shaft_hz * self.seconds < FEWEST_TURNS:
            return {}
        error = REFINED_ERROR if self.refined else SPEED_ERROR
        found = [find_lines(s, self.shaft_hz, self.machine.faults, error) for s in self.channels]
        return {
            f: max((lines[f] for lines in found), key=lambda line: line.strength) for f in found[0]
        }

    def any_line(self) -> Line:
        found = (strongest_line(spectra, self.shaft_hz or NO_SPEED_HZ) for spectra in self.channels)
        return max(found, key=lambda line: line.strength)

    @property
    def log_kurtosis(self) -> float:
        """Of the most impulsive envelope: 0.7 for noise."""
        return max(float(spectra.log_kurtosis.max()) for spectra in self.channels)
