"""Symptoms of level: an indicator that has risen over its baseline, or is past a limit."""

from collections.abc import Iterator
from dataclasses import dataclass

from ml_core.vibration.condition.baseline import Reference
from ml_core.vibration.condition.indicators import VELOCITY, Indicators, Values, band_hz
from ml_core.vibration.thresholds import Thresholds
from ml_core.vibration.train import BEARING, Limit, Point, Train

WORDS = {
    VELOCITY: ("the velocity RMS", " mm/s"),
    "acceleration_rms_g": ("the acceleration RMS", " g"),
    "peak_g": ("the peak", " g"),
    "crest_factor": ("the crest factor", ""),
    "kurtosis": ("the kurtosis", ""),
    "median_kurtosis": ("the kurtosis", ""),
}
LEAST_TIMES = 1.3  # a baseline, to be worth saying
ANY_MACHINE = "the limit for any machine"


@dataclass(frozen=True)
class Symptom:
    """`excess` is 1 at the threshold. `faults` are the causes that it cannot tell apart.

    They are only a `guess` unless lines or tones show them. An `absolute` one needs no baseline.
    `amplitude` tells at which of a machine's points it is strongest. A line has an `order`,
    and its `clarity` ranks it.
    """

    excess: float
    words: str
    amplitude: float
    faults: tuple[str, ...] = ()
    guess: bool = False
    absolute: bool = False
    danger: bool = False
    proven: bool = False
    order: float | None = None
    clarity: float = 1.0


@dataclass(frozen=True)
class Channel:
    """One channel of a recording, beside all that it is judged by."""

    seen: Indicators
    number: int
    reference: Reference | None
    train: Train
    point: Point
    thresholds: Thresholds

    @property
    def values(self) -> Values:
        return self.seen.channels[self.number]

    @property
    def vouched(self) -> bool:
        """Whether a person has said that the baseline is healthy."""
        return bool(self.reference and self.reference.mode.origin in ("vouched", "dismissed"))

    def usual(self, name: str) -> float | None:
        return self.reference.usual(self.number, name) if self.reference else None

    def rise(self, name: str) -> tuple[float, float]:
        """In dB, and as a share of what makes a symptom. Without a baseline, there is none."""
        rise = self.reference and self.reference.rise(self.number, name)
        return (rise[0], rise[0] / rise[1]) if rise else (0.0, 0.0)

    def stated(self, subject: str, name: str, unit: str = "") -> str:
        """Such as "1× is 5.8 mm/s, 6.9 times its baseline"."""
        parts = [f"{_figure(self.values[name])}{unit}"] * (self.seen.calibrated and bool(unit))
        if (times := 10 ** (self.rise(name)[0] / 20)) > LEAST_TIMES:
            parts.append(f"{times:.{0 if times >= 10 else 1}f} times its baseline")
        return f"{subject} is {', '.join(parts) or 'strong'}"


def rises(channel: Channel) -> Iterator[Symptom]:
    """A rise, and never a fall, of the velocity, the kurtosis or the octave that has risen most."""
    values, thresholds = channel.values, channel.thresholds
    excess = channel.rise(VELOCITY)[1]
    large = channel.seen.calibrated and values[VELOCITY] >= thresholds.least_danger_mm_s
    danger = large and excess >= thresholds.danger_rise_db / thresholds.rise_db
    if not channel.seen.calibrated:
        danger = excess >= thresholds.uncalibrated_danger_db / thresholds.rise_db
    words = channel.stated(*_subject(VELOCITY))
    yield Symptom(excess, words, values[VELOCITY], danger=danger)

    name = max(filter(band_hz, values), key=lambda band: channel.rise(band)[1], default=None)
    if name and (hz := band_hz(name)):
        centre = f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
        high = hz >= thresholds.bearing_band_hz and not channel.train.meshes
        words = channel.stated(f"the {centre} octave", name)
        yield Symptom(channel.rise(name)[1], words, values[name], (BEARING,) * high, guess=True)

    if (kurtosis := values["median_kurtosis"]) > thresholds.impact_kurtosis:
        words = f"it has impacts, with a kurtosis of {_figure(kurtosis)}"
        faults = (BEARING,) * (not channel.train.meshes)
        yield Symptom(channel.rise("median_kurtosis")[1], words, values["peak_g"], faults, True)


def limits(channel: Channel) -> dict[str, Symptom]:
    """By indicator."""
    found = {}
    for limit in limits_of(channel):
        subject, name, unit = _subject(limit.indicator)
        if unit and not channel.seen.calibrated:
            continue
        value, first = channel.values[name], limit.alert or limit.danger
        danger = bool(limit.danger and value >= limit.danger)
        passed = limit.danger if danger else first
        if first and passed:
            side = "over" if value >= first else "near"
            words = f"{subject} is {_figure(value)}{unit}, {side} {passed:g} ({limit.source})"
            # An alert holds down to a tenth below its limit.
            edge = 1 + (value / first - 1) * (10 * (1 - channel.thresholds.raised_share))
            excess = value / first if value >= first else max(edge, 0)
            found[name] = Symptom(excess, words, value, absolute=True, danger=danger)
    return found


def limits_of(channel: Channel) -> list[Limit]:
    thresholds, found = channel.thresholds, []
    if zones := channel.train.zones_mm_s:
        zone = "D" if channel.values[VELOCITY] >= zones[2] else "C"
        found.append(Limit(VELOCITY, zones[1], zones[2], f"zone {zone} of ISO 20816-3"))
    elif not (channel.vouched and 2 * (channel.usual(VELOCITY) or 0) > thresholds.alert_mm_s):
        # A screen or a crusher shakes by design, and a person can say so.
        found.append(Limit(VELOCITY, thresholds.alert_mm_s, thresholds.danger_mm_s, ANY_MACHINE))
    found += [*channel.train.limits, *channel.point.limits]
    return list({limit.indicator: limit for limit in found}.values())


def _subject(name: str) -> tuple[str, str, str]:
    return WORDS[name][0], name, WORDS[name][1]


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
