"""Recordings as WAV files. Channels are numbered from 1, and integers are scaled to ±1."""

import warnings
from functools import partial
from typing import IO

import numpy as np
from scipy.io import wavfile

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.text.stated import Rate
from data_contracts.samples import Lazy


def read(source: IO[bytes], size: int) -> Signals:
    limits.check(size, limits.MOST_LOADED_BYTES, "bytes")
    # It warns of a recorder's own chunks.
    with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
        warnings.filterwarnings("error", "Reached EOF prematurely")
        rate_hz, samples = wavfile.read(source)
    if not len(samples):
        raise DataError("it holds no samples")
    rate = Rate(float(rate_hz)) if rate_hz else None
    scaled = (Lazy(len(own), partial(_scaled, own)) for own in np.atleast_2d(samples.T))
    return Signals({str(number): Channel(own, rate) for number, own in enumerate(scaled, 1)})


def _scaled(channel: np.ndarray, start: int, stop: int) -> np.ndarray:
    if channel.dtype.kind == "f":
        return channel[start:stop]
    shares = channel[start:stop].astype(np.float32) / 2.0 ** (8 * channel.itemsize - 1)
    return shares - 1 if channel.dtype.kind == "u" else shares
