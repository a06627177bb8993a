"""Recordings as HDF5 files, MATLAB's version 7.3 among them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from data_contracts import limits
from data_contracts.errors import DataError, parsing
from data_contracts.readers.formats.arrays import MOST_ARRAYS, Place, signals_among
from data_contracts.readers.recording.signals import Signals
from data_contracts.sources import filesystem

MATLAB_NUMBERS = (
    "",
    "double",
    "single",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
)


def read(path: Path) -> Signals:
    size, unpacked = filesystem.size_of(path), 0
    found: dict[Place, object] = {}
    with path.open("rb") as source, parsing("HDF5"), h5py.File(source) as file:
        nodes = []
        for place, node in _nodes((), file, set()):
            nodes.append((place, node))
            limits.check(len(nodes), MOST_ARRAYS, "arrays or more")
            if isinstance(node, h5py.Dataset) and node.shape is not None:
                unpacked += max(node.nbytes, int(np.prod(node.chunks or 0)) * node.dtype.itemsize)
                limits.check_unpacked(unpacked, size)
        for place, node in nodes:
            if "pandas_type" in node.attrs:
                raise DataError("it is a pandas store; save the table as Parquet or CSV")
            for name in node.attrs:
                with suppress(OSError, TypeError):  # of a type that h5py does not know
                    if np.size(value := node.attrs[name]) == 1 and not name.startswith(
                        ("MATLAB_", "H5PATH")
                    ):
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
    if kind not in MATLAB_NUMBERS or (dataset.dtype.hasobject and dataset.size > 1):
        return []
    return dataset[()].T if kind else dataset[()]
