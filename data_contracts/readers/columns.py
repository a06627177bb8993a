"""Tells a recording's channels from its counters and its clock, whatever the file format."""

import re

import numpy as np

from data_contracts.errors import DataError
from data_contracts.readers.signals import Signals, split_unit

SECONDS_IN = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
CLOCK = re.compile(
    rf"(?:t|time|times|timestamp|seconds|zeit|temps)(?:[ _/]({'|'.join(SECONDS_IN)}))?"
)
PLAUSIBLE_HZ = (50, 10_000_000)


def as_signals(columns: dict[str, np.ndarray]) -> Signals:
    """No vibration only ever rises, so a column that does is a counter or a clock."""
    channels: dict[str, np.ndarray] = {}
    rate_hz, rate_error = None, 0.0
    for name, values in columns.items():
        if len(values) < 8 or not values[-1] > values[0] or not _rises(values, name):
            channels[name] = values
        elif (seconds := _seconds_per_unit(name, values)) and rate_hz is None:
            rate_hz, rate_error = _rate(name, values, seconds)
    if not channels:
        raise DataError("it holds no signal, only counters or times")
    return Signals(channels, rate_hz, rate_error=rate_error)


def _clock(name: str) -> re.Match[str] | None:
    return CLOCK.fullmatch(split_unit(name)[0].casefold())


def _rises(values: np.ndarray, name: str) -> bool:
    # A clock that steps back now and then is still a clock, and `_rate` says what is wrong with it.
    return bool(np.mean(values[1:] >= values[:-1]) >= (0.99 if _clock(name) else 1))


def _seconds_per_unit(name: str, values: np.ndarray) -> float | None:
    """None for a counter. Times with no unit are seconds, if that gives a rate for vibration."""
    clock = _clock(name)
    unit = (split_unit(name)[1] or (clock and clock[1]) or "").casefold()
    if unit:
        return SECONDS_IN.get(unit)
    rate_hz = (len(values) - 1) / float(values[-1] - values[0])
    return 1.0 if PLAUSIBLE_HZ[0] <= rate_hz <= PLAUSIBLE_HZ[1] else None


def _rate(name: str, times: np.ndarray, seconds: float) -> tuple[float, float]:
    """The rate, and the relative error that the times' rounding leaves in it."""
    elapsed = (times - times[0]).astype(np.float64) * seconds
    step = elapsed[-1] / (len(times) - 1)
    steps = np.diff(elapsed)
    # Rounded times jump by their last digit: by more than a step if they repeat, else by up to two.
    tick = np.quantile(steps[steps > 0], 0.99)
    wrong = ~((steps >= 0) & (steps <= 2.5 * max(tick, step)))
    if wrong.any():
        raise DataError(
            f'"{name}" jumps after row {wrong.argmax() + 1}, so samples are missing or out of '
            "order; save each unbroken stretch as its own file"
        )
    error = float(np.abs(elapsed - step * np.arange(len(times))).max() * 2 / elapsed[-1])
    # The roundest figure that the times allow: 12000, not 11999.97.
    rounded = (float(f"{1 / step:.{digits}g}") for digits in range(2, 18))
    return next(rate for rate in rounded if abs(rate * step - 1) <= error + 1e-9), error
