"""Tells a recording's channels from its counters and its clock, whatever the file format."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from data_contracts.errors import DataError, listing
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.text import headings
from data_contracts.readers.text.stated import Rate
from data_contracts.readers.text.times import DAY, SECOND, tick_of
from data_contracts.readers.text.units import PER_MINUTE, SECONDS_IN, split_unit
from data_contracts.samples import Samples, stretches

_UNITS = "|".join(SECONDS_IN)
CLOCK = re.compile(
    rf"(?:(?:t|time|times|time_?stamps?|zeit|temps|elapsed|x_value)[ _/]?)?({_UNITS})?"
)
SUFFIX = re.compile(rf".*[ _/]({_UNITS})")
FREQUENCY = re.compile(r"(f|freq|frequency|frequenz|fréquence)([ _]?(k?hz|cpm))?|k?hz|cpm|orders?")
PLAUSIBLE_HZ = (50, 10_000_000)
MOST_RATE_ERROR = 0.02
NOMINAL_ERROR = 0.05  # a MEMS logger states the rate that it was set to, and runs by its own clock
MOST_LOST = 0.002
HEAD = 65_536
SPECTRUM = "it holds a spectrum, not a recording; export the time waveform"


def as_signals(columns: dict[str, Channel], clocks: Collection[str] = ()) -> Signals:
    """No vibration only ever rises, so a column that does is a counter or a clock.

    `clocks` are the columns known to be times. A clock gives its rate to the channels of its length
    that follow it, and the first also to those before it.
    """
    channels: dict[str, Channel] = {}
    rates: dict[int, Rate] = {}
    notes, speeds = [], []
    for name, column in columns.items():
        length, head = len(column.samples), column.samples[:HEAD].astype(np.float64)
        if name in clocks or _counts(name, column.samples, head):
            rate, note = _clock_rate(name, column)
            rates |= {length: rate} if rate else {}
            notes.append(note)
            # Hours, minutes and seconds may stand before it, each in a column of its own.
            if 1 < len(channels) <= 3 and all(_is_clock_field(*each) for each in channels.items()):
                notes.append(f"{listing(channels)} are the time of day")
                channels = {}
            continue
        if (rpm := _steady_speed(name, column, head)) is not None:
            speeds.append(rpm)
            notes.append(f'"{name}" gives the speed')
        channels[name] = _timed(replace(column, is_speed=rpm is not None), rates.get(length), notes)
    speeds = [rpm for rpm in speeds if rpm] or speeds[:1]
    for name, channel in channels.items():
        rate = channel.rate or rates.get(len(channel.samples))
        rpm = channel.rpm or (speeds[0] if len(speeds) == 1 else channel.rpm)
        channels[name] = replace(channel, rate=rate, rpm=rpm)
    return Signals(channels, notes)


def _is_clock_field(name: str, column: Channel) -> bool:
    head = column.samples[:HEAD]
    named = re.fullmatch(r"\d|h|hh|hours?|m|mm|min(utes?)?|s|ss|sec(onds?)?", name.casefold())
    return bool(named and np.isin(head, range(61)).all() and np.mean(head[1:] != head[:-1]) < 0.02)


def _timed(channel: Channel, clock: Rate | None, notes: list[str]) -> Channel:
    stated = channel.rate
    if not (stated and clock):
        return replace(channel, rate=stated or clock)
    apart = abs(stated.hz / clock.hz - 1) - stated.error - clock.error
    both = f"it states a rate of {stated.hz:g} Hz, but its times give {clock.hz:g}"
    if apart > NOMINAL_ERROR:
        raise DataError(f"{both}; correct or remove the one that is wrong")
    if apart > MOST_LOST:
        notes.append(f"{both}, which is used")
        return replace(channel, rate=clock)
    return replace(channel, rate=min(stated, clock, key=lambda rate: rate.error))


def _stem(name: str) -> str:
    return split_unit(name)[0].casefold().rpartition(".")[2]


def _counts(name: str, samples: Samples, head: np.ndarray) -> bool:
    """Whether the column counts samples or time. Missing cells, and a few steps back, may occur."""
    stem = _stem(name)
    named = bool(stem and CLOCK.fullmatch(stem))
    with np.errstate(invalid="ignore"):
        steps = np.diff(head[np.isfinite(head)])
    if len(steps) < 7:
        return (named or bool(stem and headings.is_counter(name))) and all(steps > 0)
    if named and np.mean(steps <= 0) >= 0.99 and np.mean(steps < 0) > 0.5:
        raise DataError(f'"{name}" runs backwards; sort the rows by time')
    if np.mean(steps == 1) > 0.9 or (named and np.mean(steps >= 0) >= 0.99):
        return True
    wraps = steps.min() < 0 < head.min() + 1
    if np.mean(steps > 0) >= 0.99 and (wraps or headings.is_time(stem)):
        return True
    last = -np.inf
    for _, values in stretches(samples) if all(steps >= 0) else ():
        values = np.append(last, values[np.isfinite(values)])
        if (values[1:] < values[:-1]).any():
            return False
        last = values[-1]
    return bool(last > head[np.isfinite(head)][0])


def _steady_speed(name: str, column: Channel, head: np.ndarray) -> float | None:
    named = re.search(r"(^|[\W_])rpm$", _stem(name)) or (column.unit or "").casefold() in PER_MINUTE
    if not named or not np.isfinite(head).any():
        return None
    if not any(np.nan_to_num(values).any() for _, values in stretches(column.samples)):
        return 0.0
    low, middle, high = np.quantile(head[np.isfinite(head)], [0.05, 0.5, 0.95])
    return float(f"{middle:.5g}") if middle >= 10 and high - low < 0.2 * middle else None


def _clock_rate(name: str, column: Channel) -> tuple[Rate | None, str]:
    """The rate, unless the column is a mere counter, and a note on it."""
    stem, times = _stem(name), column.samples
    if FREQUENCY.fullmatch(stem) or (column.unit or "").casefold() in ("hz", "khz", "cpm"):
        raise DataError(SPECTRUM)
    suffix = CLOCK.fullmatch(stem) or (SUFFIX.fullmatch(stem) if headings.is_time(stem) else None)
    spelt = ((column.unit or "").casefold(), suffix and suffix[1])
    seconds = next((SECONDS_IN[unit] for unit in spelt if unit in SECONDS_IN), None)
    step, tick = _mean_step(times), tick_of(times[:100]) if headings.is_time(stem) else None
    if not seconds and tick and tick != DAY:  # times since 1970 show their unit by their size
        seconds = tick / SECOND
    if not seconds:
        may_be_time = headings.is_time(stem) or stem.isdigit() or stem == "x"
        if not (may_be_time and step > 0 and PLAUSIBLE_HZ[0] <= 1 / step <= PLAUSIBLE_HZ[1]):
            return None, f'"{name}" is a counter, or a time in an unknown unit, and no channel'
    error = _unevenness(name, times, step) if step > 0 else np.inf
    if error > MOST_RATE_ERROR:
        return None, f'"{name}" is a time, but too coarse to give the rate'
    assumed = "" if seconds else ", taken to be in seconds"
    return Rate.of_step(step * (seconds or 1), error), f'"{name}" is the time{assumed}'


def _mean_step(times: Samples) -> float:
    offset = max(0, len(times) - HEAD)
    head, tail = times[:HEAD], times[offset:]
    early, late = np.flatnonzero(np.isfinite(head)), np.flatnonzero(np.isfinite(tail))
    if not len(early) or not len(late) or offset + late[-1] <= early[0]:
        return 0.0
    return (float(tail[late[-1]]) - float(head[early[0]])) / int(offset + late[-1] - early[0])


def _unevenness(name: str, times: Samples, step: float) -> float:
    """The relative error that the times' rounding leaves in their mean step."""
    rows, values = np.empty(0, int), np.empty(0)
    origin, furthest = None, 0.0
    for start, stretch in stretches(times):
        known = np.flatnonzero(np.isfinite(stretch))
        rows, values = np.append(rows[-1:], start + known), np.append(values[-1:], stretch[known])
        if len(rows) < 2:
            continue
        origin = origin or (rows[0], values[0])
        steps = np.diff(values) / np.diff(rows)
        # Rounded times jump by their last digit: by more than a step if they repeat, else by two.
        tick = np.quantile(steps[steps > 0], 0.99, method="lower") if steps.max() > 0 else step
        wrong = (steps < 0) | (steps > 2.5 * max(tick, step))
        if wrong.any():
            raise DataError(
                f'"{name}" jumps after row {rows[wrong.argmax()] + 1}, so samples are missing or '
                "out of order; save each unbroken stretch as its own file"
            )
        # Steps of one and two last digits are rounding. Any other long one is a gap.
        usual = np.median(steps)
        rounded = usual <= 0 or abs(np.log10(usual) - np.log10(usual).round()) < 0.01
        gaps = steps > (2.5 if rounded else 1.75) * usual
        even = usual > 0 and np.mean(np.abs(steps / usual - 1) < 0.2) > 0.7
        lost = min((steps[gaps] - usual).sum(), (steps - usual).sum()) / steps.sum() if even else 0
        if lost > MOST_LOST:
            raise DataError(
                f'"{name}" has {gaps.sum()} gaps, in which {lost:.1%} of the samples are lost; '
                "record at a rate that the logger can keep up"
            )
        furthest = max(furthest, np.abs(values - origin[1] - step * (rows - origin[0])).max())
    return float(2 * furthest / (step * (len(times) - 1)))
