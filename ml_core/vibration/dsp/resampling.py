"""Brings recordings to one sampling rate, so that the rate cannot give a label away."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from ml_core.vibration.recording import Recording, Samples

SHARED_BAND = 0.8  # of the Nyquist frequency: below where anti-alias filters roll off
HALF_LENGTH = 32  # of the filter, in samples at the lower rate


@dataclass(frozen=True)
class Timebase:
    """The rate that a model works at, and the share of its band that it keeps."""

    rate_hz: float
    band: float = 1.0

    @classmethod
    def shared_by(cls, rates_hz: Iterable[float]) -> "Timebase":
        """The lowest rate. Where rates differ, the top of the band goes too.

        The resampling filter's edge would otherwise mark the recordings that went through it.
        """
        rates = sorted(rates_hz)
        return cls(float(rates[0]), 1.0 if _ratio(rates[0], rates[-1]) == 1 else SHARED_BAND)

    def view(self, recording: Recording) -> Samples:
        ratio = _ratio(self.rate_hz, recording.rate_hz)
        if ratio == 1 and self.band == 1:
            return recording.samples
        return Resampled(recording.samples, ratio.numerator, ratio.denominator, self.band)


def _ratio(wanted_hz: float, given_hz: float) -> Fraction:
    return Fraction(wanted_hz / given_hz).limit_denominator(max(500, int(given_hz / wanted_hz)))


@lru_cache
def _low_pass(factor: int, band: float) -> np.ndarray:
    from scipy.signal import firwin

    return firwin(2 * HALF_LENGTH * factor + 1, band / factor, window=("kaiser", 8.0))


@dataclass(frozen=True)
class Resampled:
    """Samples at `up / down` times their rate. A slice reads only the part that it needs."""

    source: Samples
    up: int
    down: int
    band: float

    def __len__(self) -> int:
        return math.ceil(len(self.source) * self.up / self.down)

    def __getitem__(self, span: slice, /) -> np.ndarray:
        from scipy.signal import upfirdn  # half a second to import, and most sites never need it

        start, stop, _ = span.indices(len(self))
        kernel = _low_pass(max(self.up, self.down), self.band)
        # Whole blocks of `down` samples in, `up` samples out, keep every slice on one grid.
        margin = math.ceil(len(kernel) / 2 / self.up / self.down)
        first, last = start // self.up - margin, math.ceil(stop / self.up) + margin
        begin, end = first * self.down, last * self.down
        part = self.source[max(begin, 0) : end].astype(np.float64)
        padding = (max(-begin, 0), max(end - len(self.source), 0))
        part = np.pad(part, (padding, (0, 0)), mode="reflect")
        # Filtering a large offset would ripple, as the filter's phases differ slightly in gain.
        offset = part.mean(axis=0)
        lead = -(len(kernel) // 2) % self.down
        taps = np.pad(kernel * self.up, (lead, 0))
        filtered: np.ndarray = upfirdn(taps, part - offset, self.up, self.down, axis=0)
        skip = (len(kernel) // 2 + lead) // self.down + start - first * self.up
        return filtered[skip : skip + stop - start] + offset
