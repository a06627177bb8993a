"""Recordings as HDF5 files, MATLAB's version 7.3 among them."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

import h5py
import numpy as np

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.formats.arrays import MOST_ARRAYS, Place, signals_among
from data_contracts.readers.recording.signals import Signals

MATLAB_NUMBER = re.compile(r"|double|single|u?int\d+")


def read(source: IO[bytes], size: int) -> Signals:
    found: dict[Place, object] = {}
    with h5py.File(source) as file:
        nodes = list(islice(_nodes((), file, set()), MOST_ARRAYS + 1))
        limits.check(len(nodes), MOST_ARRAYS, "arrays or more")
        filled = (n for _, n in nodes if isinstance(n, h5py.Dataset) and n.shape is not None)
        sizes = (max(n.size, math.prod(n.chunks or ())) * n.dtype.itemsize for n in filled)
        limits.check_unpacked(sum(sizes), size)
        for place, node in nodes:
            if "pandas_type" in node.attrs:
                raise DataError("it is a pandas store; save the table as Parquet or CSV")
            for name in (name for name in node.attrs if not name.startswith(("MATLAB_", "H5PATH"))):
                with suppress(OSError, TypeError):  # of a type that h5py does not know
                    if np.size(value := node.attrs[name]) == 1:
                        found[(*place, name)] = value
            if isinstance(node, h5py.Dataset):
                found[place] = _content(node)
    return signals_among(found)


def _nodes(
    place: Place, node: h5py.HLObject, seen: set[object]
) -> Iterator[tuple[Place, h5py.HLObject]]:
    """Links are not followed: they lead to what is found anyway, or into other files."""
    if node.id in seen:
        return
    seen.add(node.id)
    if isinstance(node, h5py.Group):
        yield place, node
        for name in () if "MATLAB_sparse" in node.attrs else node:
            if name[0] != "#" and isinstance(node.get(name, getlink=True), h5py.HardLink):
                yield from _nodes((*place, name), node[name], seen)
    elif isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype) is h5py.Reference:
        # MATLAB's cells, or one field of an array of structs, whose number goes before the field.
        limits.check(node.size or 0, MOST_ARRAYS, "arrays or more")
        for number, reference in enumerate(np.ravel(node[()]), 1):
            is_cell = "MATLAB_class" in node.attrs
            inner = (*place, str(number)) if is_cell else (*place[:-1], str(number), place[-1])
            yield from _nodes(inner, node.file[reference], seen) if reference else ()
    elif isinstance(node, h5py.Dataset) and not (node.external or node.is_virtual):
        yield place, node


def _content(dataset: h5py.Dataset) -> object:
    kind = dataset.attrs.get("MATLAB_class", "")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if dataset.shape is None or "MATLAB_empty" in dataset.attrs:
        return []
    if kind == "char":
        return "".join(map(chr, dataset[()].ravel()[:200]))
    if not MATLAB_NUMBER.fullmatch(kind) or (dataset.dtype.hasobject and dataset.size > 1):
        return []
    return dataset[()].T if kind else dataset[()]
