"""Recordings as MATLAB files. Version 7.3 is HDF5."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import IO

import numpy as np
from scipy.io import loadmat, matlab, whosmat

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.formats.arrays import MOST_ARRAYS, Place, signals_among
from data_contracts.readers.recording.signals import Signals

HEADER_BYTES = 128
COMPRESSED = 15


def read(source: IO[bytes], size: int) -> Signals:
    version = matlab.matfile_version(source)[0]
    if version == 2:
        from data_contracts.readers.formats import hdf5

        return hdf5.read(source, size)
    if version == 1:
        _check_unpacked(source, size)
    with warnings.catch_warnings(action="ignore"):
        declared = (math.prod(shape) for _, shape, kind in whosmat(source) if kind != "sparse")
        limits.check_unpacked(sum(declared), size)
        variables = loadmat(source, simplify_cells=True)
    found = dict(_leaves((), {k: v for k, v in variables.items() if not k.startswith("__")}))
    limits.check(len(found), MOST_ARRAYS, "arrays")
    return signals_among(found)


def _check_unpacked(source: IO[bytes], size: int) -> None:
    """A struct does not declare how much it holds, so its bytes are counted."""
    source.seek(HEADER_BYTES - 2)
    order, unpacked = "<" if source.read(2) == b"IM" else ">", 0
    while len(tag := source.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        end = source.tell() + length
        if end > size:
            raise DataError("it is cut short")
        inflater = zlib.decompressobj()
        while kind == COMPRESSED and source.tell() < end:
            unpacked += len(inflater.decompress(source.read(min(2**14, end - source.tell()))))
            limits.check_unpacked(unpacked, size)
        source.seek(end)
    source.seek(0)


def _leaves(place: Place, value: object) -> Iterator[tuple[Place, object]]:
    if isinstance(value, matlab.mat_struct):
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves((*place, name), member)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, member in enumerate(value if isinstance(value, list) else value.flat, 1):
            yield from _leaves((*place, str(number)), member)
    else:
        yield place, value if isinstance(value, np.ndarray | np.number | int | float | str) else []
