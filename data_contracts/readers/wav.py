"""Recordings as WAV files. Channels are numbered from 1, and integers are scaled to ±1."""

import warnings
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from data_contracts.errors import DataError
from data_contracts.readers.signals import Signals, check_size


def read(path: Path) -> Signals:
    check_size(path.stat().st_size // 4)
    with path.open("rb") as source, warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # about a recorder's own chunks
        warnings.filterwarnings("error", "Reached EOF prematurely")
        try:
            rate_hz, samples = wavfile.read(source)
        except Exception as error:  # on damaged input scipy raises whatever it runs into
            raise DataError(f"it is cut short or is no WAV file ({error})") from error
    if samples.dtype.kind in "iu":
        limits = np.iinfo(samples.dtype)
        half = (limits.max - limits.min + 1) / 2
        samples = samples.astype(np.float32) / half - (limits.min == 0)
    channels = np.atleast_2d(samples.T)
    return Signals({str(n): channel for n, channel in enumerate(channels, 1)}, rate_hz or None)
