"""Readings in pieces, so that a history of any size passes through a small memory.

A wide piece has `time` and a column per tag. A long one has `time`, `tag` and `value`. Null means
that nothing was logged, and NaN that what was logged is bad. Times count microseconds since 1970.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa

from data_contracts.parquet import Part

TIME, TAG, VALUE = LONG = ["time", "tag", "value"]
UTC = pa.timestamp("us", "UTC")
WINDOW_VALUES = 4_000_000
MARKS = 64
ALWAYS = (-(2**62), 2**62)

Series = tuple[np.ndarray, np.ndarray]
"""One tag's rising times, and its values."""


def ahead[T](items: Iterator[T]) -> Iterator[T]:
    """A second thread makes each item while the one before it is in use. None ends them."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def is_long(piece: pa.Table) -> bool:
    return piece.num_columns == 3 and pa.types.is_string(piece.schema[1].type)


def times_of(piece: pa.Table) -> np.ndarray:
    times: np.ndarray = piece[TIME].cast(pa.int64()).to_numpy()
    return times


def with_times(piece: pa.Table, times: np.ndarray) -> pa.Table:
    return piece.set_column(0, TIME, pa.array(times, UTC))


def tags_of(piece: pa.Table) -> list[str]:
    return list(piece[TAG].unique().to_pylist() if is_long(piece) else piece.column_names[1:])


def select(piece: pa.Table, columns: Sequence[str] | None) -> pa.Table:
    return piece if columns is None else piece.select(columns)


def as_long(piece: pa.Table) -> pa.Table:
    if is_long(piece):
        return piece
    tags = ((pa.repeat(tag, len(piece)), piece[tag]) for tag in tags_of(piece))
    return pa.concat_tables(pa.table([piece[TIME], *tag], LONG) for tag in tags).drop_null()


def windows(
    parts: Sequence[Part],
    row_values: int,
    columns: Sequence[str] | None = None,
    grid: tuple[int, int] = (1, 0),
    within: tuple[int, int] = ALWAYS,
) -> Iterator[list[pa.Table]]:
    """The parts' rows, one period after another, and within a period in the parts' order.

    A row counts as `row_values` values. Periods begin on the `grid`: a step, and an origin.
    Only rows from the first time of `within`, and before its second, are given.
    """
    spans, marks, weights = [], [], []
    for part in parts:
        times = np.sort(times_of(part([TIME])))
        if len(own := times[slice(*np.searchsorted(times, within))]):
            spans.append((part, times[0], times[-1]))
            marks.append(own[:: -(-len(own) // MARKS)].copy())
            weights.append(np.full(len(marks[-1]), len(own) * row_values / len(marks[-1])))
    if not marks:
        return
    order = np.argsort(everywhere := np.concatenate(marks))
    window = np.cumsum(np.concatenate(weights)[order]) // WINDOW_VALUES
    cuts = everywhere[order][1:][np.diff(window) > 0]
    cuts = np.unique(cuts - (cuts - grid[1]) % grid[0])
    for start, stop in pairwise([within[0], *cuts[cuts > within[0]], within[1]]):
        found = []
        for part, first, last in spans:
            if first < stop and last >= start:
                piece = part(columns)
                if first < start or last >= stop:
                    times = times_of(piece)
                    piece = piece.filter((times >= start) & (times < stop))
                found += [piece] if len(piece) else []
        if found:
            yield found


def row_times(window: Sequence[pa.Table]) -> np.ndarray:
    """Rising and distinct."""
    return distinct(np.sort(np.concatenate([times_of(piece) for piece in window]), kind="stable"))


def distinct(rising: np.ndarray) -> np.ndarray:
    return rising[np.append(True, rising[1:] != rising[:-1])] if len(rising) else rising


def series_in(window: Sequence[pa.Table]) -> dict[str, Series]:
    """Of readings at one time, the last that is not bad wins."""
    found: dict[str, list[Series]] = {}
    for _, alike in groupby(window, key=lambda piece: piece.schema):
        for tag, series in by_tag(pa.concat_tables(alike)):
            found.setdefault(tag, []).append(series)
    return {tag: _settled(each) for tag, each in found.items()}


def by_tag(piece: pa.Table) -> Iterator[tuple[str, Series]]:
    times = times_of(piece)
    if is_long(piece):
        tags, values = piece[TAG].combine_chunks().dictionary_encode(), piece[VALUE].to_numpy()
        order = np.argsort(codes := tags.indices.to_numpy(), kind="stable")
        each = np.split(order, np.cumsum(np.bincount(codes))[:-1])
        for tag, rows in zip(tags.dictionary.to_pylist(), each, strict=True):
            yield tag, (times[rows], values[rows])
        return
    for tag in tags_of(piece):
        logged = piece[tag].is_valid().to_numpy() if piece[tag].null_count else slice(None)
        yield tag, (times[logged], piece[tag].to_numpy()[logged])


def _settled(each: list[Series]) -> Series:
    times, values = each[0] if len(each) == 1 else map(np.concatenate, zip(*each, strict=True))
    if (times[1:] > times[:-1]).all():
        return times, values
    order = np.lexsort((~np.isnan(values), times))
    last = order[np.append(np.diff(times[order]) > 0, True)]
    return times[last], values[last]
