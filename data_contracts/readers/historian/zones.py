"""Local times as UTC, across both clock changes."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts.errors import DataError
from data_contracts.readers.audit import Audit
from data_contracts.readers.historian.pieces import TAG, TIME, is_long, times_of, with_times
from data_contracts.readers.text.numbers import as_array

SHUFFLED = "in the hour that autumn repeats, out of order"


class SkippedHourError(DataError):
    """A local time lies in the hour that spring skips."""


def in_utc(pieces: Iterable[pa.Table], timezone: str, audit: Audit) -> Iterator[pa.Table]:
    """Rows in the hour that autumn repeats come last, when their order can tell them apart."""
    doubtful, direction, earliest = [], 0, np.iinfo(np.int64).max
    for piece in pieces:
        if piece[TIME].type.tz or timezone == "UTC":
            yield with_times(piece, times_of(piece))
            continue
        local = pd.DatetimeIndex(as_array(piece[TIME]))
        summer, winter = (_localised(local, timezone, dst) for dst in (True, False))
        direction += int(np.sign(np.diff(local.asi8)).sum())
        sure = summer == winter
        earliest = summer[sure].min(initial=earliest)
        if sure.all():
            yield with_times(piece, summer)
        else:
            doubtful.append(piece.filter(~sure))
            yield with_times(piece.filter(sure), summer[sure])
    if doubtful:
        piece = pa.concat_tables(doubtful)
        yield _told_apart(piece[::-1] if direction < 0 else piece, timezone, earliest, audit)


def _localised(local: pd.DatetimeIndex, timezone: str, summer: bool) -> np.ndarray:
    times = local.tz_localize(timezone, ambiguous=np.full(len(local), summer), nonexistent="NaT")
    if times.hasnans:
        raise SkippedHourError(
            f"{local[times.isna()][0]} does not exist in {timezone}, as the clocks went "
            'forward; if the times ignore summer time, set a fixed `timezone` such as "Etc/GMT-1"'
        )
    return np.asarray(times.asi8)


def _told_apart(piece: pa.Table, timezone: str, earliest: int, audit: Audit) -> pa.Table:
    local = pd.DatetimeIndex(as_array(piece[TIME]))
    first, second = np.sort([_localised(local, timezone, dst) for dst in (True, False)], axis=0)
    tags = as_array(piece[TAG]) if is_long(piece) else ""
    keys = pd.DataFrame({"tag": tags, "day": local.normalize()})
    later, lost = np.zeros(len(piece), bool), np.zeros(len(piece), bool)
    for rows in keys.groupby(["tag", "day"]).indices.values():
        steps_back = np.cumsum(np.diff(first[rows], prepend=first[rows[0]]) < 0)
        repeated = pd.Series(first[rows]).duplicated().to_numpy()
        halves = np.array_split(first[rows], 2)
        listed_twice = steps_back[-1] == 3 and np.array_equal(halves[0], halves[1])
        if steps_back[-1] == 1 or listed_twice:
            later[rows] = steps_back % 2
        elif steps_back[-1]:
            lost[rows] = True
        elif repeated.any():  # sorted by local time, or logged once an hour
            later[rows] = repeated
        else:  # one pass only: the second, if the export begins with it
            later[rows] = first[rows[-1]] < earliest < np.iinfo(np.int64).max
    values = (as_array(column)[lost] for column in piece.columns[1 + is_long(piece) :])
    audit["cells"][SHUFFLED] += sum(np.isfinite(own).sum() for own in values)
    return with_times(piece, first + later * (second - first)).filter(~lost)
