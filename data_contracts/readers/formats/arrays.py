"""A recording among named arrays, as MAT, NumPy and HDF5 files hold it."""

from collections.abc import Iterator, Mapping

import numpy as np

from data_contracts import limits
from data_contracts.errors import DataError, listing
from data_contracts.readers.recording.columns import as_signals
from data_contracts.readers.recording.signals import FEWEST_VALUES, Channel, Signals
from data_contracts.readers.text.stated import Stated
from data_contracts.readers.text.units import split_unit

MOST_ARRAYS = 20_000

Place = tuple[str, ...]
"""An array's name, after those of the structs or groups that it lies in."""


def signals_among(found: Mapping[Place, object]) -> Signals:
    """A scalar, such as `fs`, speaks for the arrays beside and below it, the nearest first."""
    arrays = {p: a for place, value in found.items() for p, a in _plain(place, np.asarray(value))}
    scopes: dict[Place, dict[str, object]] = {}
    for place, array in arrays.items():
        if array.ndim == 0:
            value = array.item()
            text = value.decode(errors="replace") if isinstance(value, bytes) else value
            scopes.setdefault(place[:-1], {})[place[-1]] = text
    facts = {scope: Stated.among(values) for scope, values in scopes.items()}
    series = {place: array for place, array in arrays.items() if _is_series(array)}
    # A struct of settings, such as `header`, holds no series, and so speaks for its neighbours.
    enclosing = {place[:depth] for place in series for depth in range(len(place) + 1)}
    for scope in sorted(facts.keys() - enclosing, key=len):
        parent = max((scope[:n] for n in range(len(scope)) if scope[:n] in enclosing), default=())
        facts[parent] = facts.get(parent, Stated()).over(facts[scope])

    columns = {}
    for place, array in series.items():
        stated, name = Stated(), ".".join(place)
        for depth in range(len(place) + 1):
            stated = facts.get(place[:depth], Stated()).over(stated)
        by_channel = np.atleast_2d(array.T if array.shape[0] >= array.shape[-1] else array)
        for number, samples in enumerate(by_channel, 1):
            key = name if array.ndim == 1 else f"{name}.{number}"
            unit = split_unit(name)[1] or stated.unit
            columns[key.strip(".") or "1"] = Channel(samples, stated.rate, unit, stated.rpm)
    if not columns:
        held = listing(".".join(place) or f"an array {arrays[place].shape}" for place in arrays)
        raise DataError(f"it holds no signal, only: {held or 'nothing'}")
    return Signals.joined({"": as_signals(columns)})


def _plain(place: Place, array: np.ndarray) -> Iterator[tuple[Place, np.ndarray]]:
    """The fields of a record array are arrays of their own, except a complex number's."""
    if array.dtype.names and array.dtype.names != ("real", "imag"):
        for name in array.dtype.names:
            yield from _plain((*filter(None, place), name), array[name])
    else:
        yield place, array.squeeze()


def _is_series(array: np.ndarray) -> bool:
    return (
        array.dtype.kind in "iuf"
        and array.ndim in (1, 2)
        and array.size > 0
        and max(array.shape) >= FEWEST_VALUES
        and array.size // max(array.shape) <= limits.MOST_CHANNELS
    )
