"""What every reader of recordings returns."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from data_contracts.errors import DataError, listing

MOST_VALUES = 500_000_000  # in one file: 2.7 hours of one channel at 51.2 kHz


@dataclass(frozen=True)
class Signals:
    """A file's channels by name, and the rate and speed if it states them."""

    channels: dict[str, np.ndarray]
    rate_hz: float | None = None
    rpm: float | None = None
    rate_error: float = 0.0  # relative; of a rate worked out from rounded times

    def pick(self, wanted: str | None) -> dict[str, np.ndarray]:
        """The channels that `wanted` names, joined by `+`; or the only one."""
        if wanted is None:
            if len(self.channels) > 1:
                raise DataError(
                    f"it has several channels ({listing(self.channels)}); choose one with `channel`"
                )
            return self.channels
        parts = [wanted] if self._matches(wanted) else re.split(r"\s*[+,;]\s*", wanted)
        picked = {}
        for part in parts:
            matches = self._matches(part)
            if len(matches) != 1:
                found = "several channels match" if matches else "no channel is called"
                raise DataError(f'{found} "{part}"; it has {listing(matches or self.channels)}')
            picked[matches[0]] = self.channels[matches[0]]
        if len({len(channel) for channel in picked.values()}) > 1:
            raise DataError(f"the channels {listing(picked)} differ in length")
        return picked

    def _matches(self, wanted: str) -> Sequence[str]:
        if wanted in self.channels:
            return [wanted]
        pattern = wanted.casefold().replace("[", "[[]")  # brackets hold units, not character sets
        return [
            name
            for name in self.channels
            if fnmatch.fnmatchcase(name.casefold(), pattern)
            or fnmatch.fnmatchcase(split_unit(name)[0].casefold(), pattern)
        ]


def split_unit(name: str) -> tuple[str, str | None]:
    """`Time [ms]` and `Time (ms)` are `Time` in `ms`."""
    match = re.fullmatch(r"(.+?)\s*[\[(]([^\[\]()]*)[\])]", name)
    return (match[1], match[2].strip()) if match else (name, None)


def check_size(values: int) -> None:
    if values > MOST_VALUES:
        raise DataError(f"it holds {values:,} values, and the limit is {MOST_VALUES:,}; split it")
