"""What is normal at one measuring point: a mode for each speed and load that it has run at."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from ml_core.vibration.condition.indicators import VELOCITY, Indicators, Values, band_hz
from ml_core.vibration.recording import load_number
from ml_core.vibration.thresholds import Thresholds

MOST_MODES = 64
DAY_S = 86_400
LEVELS = ("_g", "_mm_s")
# `first`: its first running recordings. `suspect`: the same, but they showed a fault.
# `vouched`: labelled healthy, or accepted. `dismissed`: those of a false alarm.
Origin = Literal["first", "suspect", "vouched", "dismissed"]


def decibels(value: float, reference: float) -> float:
    return 20 * math.log10(max(value, 1e-30) / max(reference, 1e-30))


@dataclass(frozen=True)
class Mode:
    """`usual` has the median of each indicator, and `scatter_db` how far above it they reach.

    `members` are kept only while the mode still takes in more. `since_s` is its first one's time.
    """

    origin: Origin
    usual: Indicators
    scatter_db: list[Values]
    recordings: list[str]
    since_s: float = 0.0
    members: list[list[Values]] = field(default_factory=list)

    @classmethod
    def of(cls, origin: Origin, members: Mapping[str, Indicators], thresholds: Thresholds) -> Self:
        """Closed, from recordings of one operating condition, by their ids."""
        first = next(iter(members.values()))
        summary = _summary([each.channels for each in members.values()], thresholds)
        return cls(origin, replace(first, channels=summary[0]), summary[1], list(members))

    def grown(self, recording: str, seen: Indicators, at_s: float, thresholds: Thresholds) -> Self:
        old = at_s - self.since_s > thresholds.baseline_days * DAY_S
        if not self.members or (old and not self.is_young(thresholds)):
            return replace(self, members=[])
        members = [*self.members, seen.channels]
        usual, scatter_db = _summary(members, thresholds)
        return replace(
            self,
            usual=replace(self.usual, channels=usual),
            scatter_db=scatter_db,
            recordings=[*self.recordings, recording],
            members=members * (len(members) < thresholds.baseline_recordings),
        )

    def is_young(self, thresholds: Thresholds) -> bool:
        return bool(self.members) and len(self.members) < thresholds.least_baseline_recordings


def _summary(
    members: Sequence[list[Values]], thresholds: Thresholds
) -> tuple[list[Values], list[Values]]:
    usual, scatter_db = [], []
    for channel in zip(*members, strict=True):
        names = list(dict.fromkeys(name for values in channel for name in values))
        # What only a few of them have, such as a measured speed, is not usual.
        names = [name for name in names if 2 * sum(name in own for own in channel) >= len(channel)]
        table = np.sort([[values.get(name, np.nan) for name in names] for values in channel], 0)
        last, columns = np.isfinite(table).sum(axis=0) - 1, np.arange(len(names))
        middle = (table[last // 2, columns] + table[(last + 1) // 2, columns]) / 2
        high = table[np.rint(last * thresholds.scatter_quantile).astype(int), columns]
        usual.append({name: float(f"{m:.4g}") for name, m in zip(names, middle, strict=True)})
        above = zip(names, map(decibels, high, middle), strict=True)
        scatter_db.append({name: round(db, 1) for name, db in above if db > 1})
    return usual, scatter_db


@dataclass(frozen=True)
class Reference:
    """A mode as it bears on one recording. It is `exact` if it is of the same speed and load.

    `gain_db` is what the speed should add, and `doubt_db` what that, or its youth, leaves open.
    """

    mode: Mode
    seen: Indicators
    exact: bool
    gain_db: float
    doubt_db: float
    other_load_db: float
    thresholds: Thresholds

    def usual(self, channel: int, name: str) -> float | None:
        """None where the two cannot be compared."""
        values, rates = (
            self.mode.usual.channels[channel],
            (self.mode.usual.rate_hz, self.seen.rate_hz),
        )
        if name not in values:
            return None
        if not math.isclose(*rates, rel_tol=0.02):
            wide = "envelope" in name or "kurtosis" in name or name == "acceleration_rms_g"
            if wide or (band_hz(name) or 1000 * (name == VELOCITY)) > min(rates) / 4:
                return None
        return values[name] * (10 ** (self.gain_db / 20) if name.endswith(LEVELS) else 1)

    def rise(self, channel: int, name: str) -> tuple[float, float] | None:
        """The dB above the baseline, and how many make a symptom."""
        value, usual = self.seen.channels[channel].get(name), self.usual(channel, name)
        if value is None or usual is None:
            return None
        scatter_db = self.mode.scatter_db[channel].get(name, 0) + self.thresholds.above_scatter_db
        least_db = self.thresholds.octave_rise_db if band_hz(name) else self.thresholds.rise_db
        allowed = max(least_db, scatter_db)
        if not name.endswith(LEVELS):  # no speed or load makes a smooth machine strike
            return decibels(value, usual), allowed
        allowed += self.doubt_db
        # No load makes an unbalance, or a defect's line.
        allowed += self.other_load_db * (name != "1x_mm_s" and "envelope" not in name)
        if (hz := band_hz(name)) and self.gain_db:  # tones move with the speed, into other bands
            allowed += max(0.0, decibels(self._moved(channel, hz), usual))
        elif name.endswith("_mm_s") and (velocity := self.usual(channel, VELOCITY)):
            # A tone that was faint comes and goes, and at a new speed any may meet a resonance.
            allowed += max(0.0, decibels(velocity / (1 if self.gain_db else 2), usual))
        return decibels(value, usual), allowed

    def bands(self, channel: int) -> dict[str, float]:
        """The usual level of each octave that both have."""
        shared = [name for name in self.seen.channels[channel] if band_hz(name)]
        return {name: usual for name in shared if (usual := self.usual(channel, name))}

    def octave_rises(self, channels: Sequence[int]) -> list[float]:
        """In dB, of each octave that both have in these channels."""
        rises = (self.rise(channel, name) for channel in channels for name in self.bands(channel))
        return [rise[0] for rise in rises if rise]

    def overall_db(self) -> float:
        """The rise of all octaves together, in the channel where that is most."""
        rises = [
            decibels(math.hypot(*(values[name] for name in bands)), math.hypot(*bands.values()))
            for channel, values in enumerate(self.seen.channels)
            if (bands := self.bands(channel))
        ]
        return max(rises, default=0.0)

    def _moved(self, channel: int, hz: float) -> float:
        """The usual level of the loudest octave that the change of speed brings to `hz`."""
        ratio = 10 ** (self.gain_db / self.thresholds.speed_slope_db)
        names = [n for n in self.mode.usual.channels[channel] if band_hz(n)]
        near = [n for n in names if abs(math.log2((band_hz(n) or 1) * ratio / hz)) < 0.9]
        return max((self.usual(channel, name) or 0.0 for name in near), default=0.0)


@dataclass(frozen=True)
class Baseline:
    """`renewed` says that a person has accepted it in the place of an earlier one."""

    modes: list[Mode] = field(default_factory=list)
    renewed: bool = False

    def reference(self, seen: Indicators, thresholds: Thresholds) -> Reference | None:
        """The nearest mode: of exact ones the loudest, and else the oldest.

        A dismissed one serves only a recording that resembles it.
        """
        comparable = [mode for mode in self.modes if _comparable(mode.usual, seen)]
        for mode in (mode for mode in comparable if mode.origin == "dismissed"):
            if _resembles(found := _reference(mode, seen, thresholds)):
                return found

        def distance(mode: Mode) -> tuple[float, float]:
            apart = _distance(mode.usual, seen, thresholds)
            return apart, 0 if apart else -mode.usual.highest("acceleration_rms_g")

        nearest = min(
            (m for m in comparable if m.origin != "dismissed"), key=distance, default=None
        )
        return _reference(nearest, seen, thresholds) if nearest else None

    def at_same_speed(self, seen: Indicators, thresholds: Thresholds) -> Reference | None:
        """The nearest mode at this speed, whatever its load."""
        modes = [mode for mode in self.modes if not _decades(mode.usual, seen, thresholds)]
        return replace(self, modes=modes).reference(seen, thresholds)

    def with_modes(
        self, origin: Origin, members: Mapping[str, Indicators], thresholds: Thresholds
    ) -> Self:
        """Adds a closed mode for each operating condition among the recordings."""
        groups: list[dict[str, Indicators]] = []
        for recording, seen in members.items():
            for group in groups:
                first = next(iter(group.values()))
                if _comparable(first, seen) and not _distance(first, seen, thresholds):
                    group[recording] = seen
                    break
            else:
                groups.append({recording: seen})
        added = [Mode.of(origin, group, thresholds) for group in groups]
        return replace(self, modes=[*self.modes, *added])

    def begun(
        self, origin: Origin, recording: str, seen: Indicators, at_s: float, thresholds: Thresholds
    ) -> Self:
        """With a new mode, which will take in more."""
        mode = Mode.of(origin, {recording: seen}, thresholds)
        mode = replace(mode, since_s=at_s, members=[seen.channels])
        return replace(self, modes=[*self.modes, mode]) if len(self.modes) < MOST_MODES else self

    def replacing(self, old: Mode, new: Mode | None) -> Self:
        modes = (new if mode is old else mode for mode in self.modes)
        return replace(self, modes=[mode for mode in modes if mode])

    @classmethod
    def restore(cls, stored: dict) -> Self:
        """From `dataclasses.asdict`."""
        modes = [Mode(**mode | {"usual": Indicators(**mode["usual"])}) for mode in stored["modes"]]
        return cls(modes, stored["renewed"])


def _comparable(one: Indicators, other: Indicators) -> bool:
    return one.calibrated == other.calibrated and len(one.channels) == len(other.channels)


def _decades(usual: Indicators, seen: Indicators, thresholds: Thresholds) -> float:
    """Of speed. 0 where they count as the same, or either is not known."""
    ratio = seen.rpm / usual.rpm if seen.rpm and usual.rpm else 1
    return math.log10(ratio) if abs(math.log(ratio)) > thresholds.mode_speed else 0.0


def _same_load(one: str | None, other: str | None, thresholds: Thresholds) -> bool:
    """Loads that are numbers, such as `73%`, need only be near."""
    if not one or not other or one.casefold() == other.casefold():
        return True
    values = [number for number in map(load_number, (one, other)) if number is not None]
    return len(values) == 2 and math.isclose(*values, rel_tol=thresholds.mode_load)


def _distance(usual: Indicators, seen: Indicators, thresholds: Thresholds) -> float:
    """0 for the same operating condition and sampling rate."""
    other_load = not _same_load(usual.load, seen.load, thresholds)
    other_rate = not math.isclose(usual.rate_hz, seen.rate_hz, rel_tol=0.02)
    load_decades = thresholds.new_load_db / thresholds.speed_slope_db
    return abs(_decades(usual, seen, thresholds)) + load_decades * other_load + 0.001 * other_rate


def _reference(mode: Mode, seen: Indicators, thresholds: Thresholds) -> Reference:
    gain_db = thresholds.speed_slope_db * _decades(mode.usual, seen, thresholds)
    doubt_db = abs(gain_db) + thresholds.new_speed_db * bool(gain_db)
    doubt_db += thresholds.young_baseline_db * mode.is_young(thresholds)
    load_db = thresholds.new_load_db * (not _same_load(mode.usual.load, seen.load, thresholds))
    exact = not _distance(mode.usual, seen, thresholds)
    return Reference(mode, seen, exact, gain_db, doubt_db, load_db, thresholds)


def _resembles(reference: Reference) -> bool:
    """No octave is much louder or much quieter, so a false alarm excuses only its like."""
    return reference.exact and all(
        abs(decibels(values[name], usual)) - reference.mode.scatter_db[channel].get(name, 0)
        < reference.thresholds.resemblance_db
        for channel, values in enumerate(reference.seen.channels)
        for name, usual in reference.bands(channel).items()
    )
