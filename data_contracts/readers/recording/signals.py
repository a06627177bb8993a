"""What every reader of recordings returns."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from data_contracts import limits
from data_contracts.errors import DataError, listing
from data_contracts.readers.text.headings import plain
from data_contracts.readers.text.stated import Rate
from data_contracts.readers.text.units import split_unit
from data_contracts.samples import Samples

FEWEST_VALUES = 16  # a shorter array is a setting, not a signal


@dataclass(frozen=True)
class Channel:
    """One series, and what its file says of it."""

    samples: Samples
    rate: Rate | None = None
    unit: str | None = None
    rpm: float | None = None
    is_speed: bool = False


@dataclass(frozen=True)
class Signals:
    """A file's channels by name. `notes` say what was assumed, or left out.

    A table has an `audit`, and `found` has the settings that would state its layout.
    """

    channels: dict[str, Channel]
    notes: list[str] = field(default_factory=list)
    audit: dict[str, Any] | None = None
    found: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        limits.check(len(self.channels), limits.MOST_CHANNELS, "channels")

    @classmethod
    def joined(cls, groups: Mapping[str, Signals]) -> Signals:
        """The sheets or groups of one file. Where there are several, a name is `group/channel`."""
        filled = {group: part for group, part in groups.items() if part.channels}
        channels = {
            f"{group}/{name}" if len(filled) > 1 else name: channel
            for group, part in filled.items()
            for name, channel in part.channels.items()
        }
        if not channels:
            raise DataError("it holds no signal, only counters or times")
        return cls(channels, list(dict.fromkeys(n for g in groups.values() for n in g.notes)))

    @property
    def rate_hz(self) -> float | None:
        """If all channels share one."""
        return _shared(c.rate.hz if c.rate else None for c in self.channels.values())

    @property
    def rpm(self) -> float | None:
        return _shared(channel.rpm for channel in self.channels.values())

    @property
    def candidates(self) -> list[str]:
        """The channels that can be vibration."""
        return [n for n, c in self.channels.items() if not c.is_speed] or list(self.channels)

    def pick(self, wanted: str | None) -> dict[str, Channel]:
        """The channels that `wanted` names, joined by `+`; or the only one."""
        if wanted is None:
            if len(names := self.candidates) > 1:
                raise DataError(
                    f"it has several channels ({listing(names)}); choose one with `channel`"
                )
            return {name: self.channels[name] for name in names}
        parts = [wanted] if self._matches(wanted) else re.split(r"\s*[+,;]\s*", wanted)
        picked = {}
        for part in parts:
            matches = self._matches(part)
            if len(matches) != 1:
                found = "several channels match" if matches else "no channel is called"
                raise DataError(f'{found} "{part}"; it has {listing(matches or self.channels)}')
            picked[matches[0]] = self.channels[matches[0]]
        if len({len(channel.samples) for channel in picked.values()}) > 1:
            raise DataError(f"the channels {listing(picked)} differ in length")
        if len({channel.rate and channel.rate.hz for channel in picked.values()}) > 1:
            raise DataError(f"the channels {listing(picked)} differ in sampling rate")
        return picked

    def _matches(self, wanted: str) -> Sequence[str]:
        if wanted in self.channels:
            return [wanted]
        # Brackets hold units, not sets of characters.
        pattern = plain(wanted).casefold().replace("[", "[[]")
        return [
            name
            for name in self.channels
            for stem in [split_unit(name)[0]]
            if any(
                fnmatch.fnmatchcase(plain(form).casefold(), pattern)
                for form in (name, stem, stem.partition("/")[2] or stem)
            )
        ]


def _shared(values: Iterable[float | None]) -> float | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
