"""Recordings as WAV files. Channels are numbered from 1, and integers are scaled to ±1."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from data_contracts import limits
from data_contracts.errors import DataError, parsing
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.text.stated import Rate
from data_contracts.samples import Lazy
from data_contracts.sources import filesystem


def read(path: Path) -> Signals:
    limits.check(filesystem.size_of(path), limits.MOST_LOADED_BYTES, "bytes")
    with path.open("rb") as source, parsing("WAV"), warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # about a recorder's own chunks
        warnings.filterwarnings("error", "Reached EOF prematurely")
        rate_hz, samples = wavfile.read(source)
    if not len(samples):
        raise DataError("it holds no samples")
    rate = Rate(float(rate_hz)) if rate_hz else None
    return Signals(
        {
            str(number): Channel(Lazy(len(samples), partial(_scaled, channel)), rate)
            for number, channel in enumerate(np.atleast_2d(samples.T), 1)
        }
    )


def _scaled(channel: np.ndarray, start: int, stop: int) -> np.ndarray:
    if channel.dtype.kind == "f":
        return channel[start:stop]
    span = np.iinfo(channel.dtype)
    return channel[start:stop].astype(np.float32) / ((span.max - span.min + 1) / 2) - (
        span.min == 0
    )
