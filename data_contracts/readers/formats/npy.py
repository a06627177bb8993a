"""Recordings as NumPy files. Arrays of objects are pickles, and are never loaded."""

import math
import zipfile
from typing import IO

import numpy as np
from numpy.lib import format as npy

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.formats.arrays import MOST_ARRAYS, signals_among
from data_contracts.readers.recording.signals import Signals


def read(source: IO[bytes], size: int) -> Signals:
    if source.read(2) != b"PK":
        limits.check_unpacked(size, size)
        found = {"": _array(source, size)}
    else:
        archive = zipfile.ZipFile(source)
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.check(len(members), MOST_ARRAYS, "arrays")
        limits.check_unpacked(sum(member.file_size for member in members), size)
        found = {m.filename[:-4]: _array(archive.open(m), m.file_size) for m in members}
    if found and all(array is None for array in found.values()):
        raise DataError("it holds pickled Python objects, which can run code; save plain arrays")
    return signals_among({(name,): array for name, array in found.items() if array is not None})


def _array(source: IO[bytes], size: int) -> np.ndarray | None:
    source.seek(0)
    old = npy.read_magic(source) == (1, 0)
    shape, _, kind = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(source)
    if kind.hasobject:
        return None
    if math.prod(shape) * kind.itemsize > size:
        raise DataError("it is cut short")
    source.seek(0)
    return npy.read_array(source, allow_pickle=False)
