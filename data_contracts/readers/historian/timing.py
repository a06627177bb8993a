"""Reads an export's times block after block, with one order of the dates and one zone."""

import datetime as dt
import re
from collections import Counter
from functools import partial
from zoneinfo import available_timezones

import numpy as np
import pyarrow.compute as pc

from data_contracts.errors import DataError, SettingNeededError
from data_contracts.readers.historian.stamps import Stamp
from data_contracts.readers.table import Block, Table
from data_contracts.readers.text import dates, times
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text

FIRST = {"d": "day", "m": "month", "y": "year"}
SETTINGS: dict[dates.Order, dict[str, object]] = {
    "dmy": {"day_first": True},
    "mdy": {"day_first": False},
    "ymd": {"time_format": "%y/%m/%d"},
}


class Timing:
    """It adds to `notes` and `found`. Times that are not `in_utc` are in `zone`."""

    def __init__(
        self, table: Table, clock: times.Clock, notes: list[str], found: dict[str, object]
    ) -> None:
        self._table, self._clock, self._notes, self._found = table, clock, notes, found
        self._orders: dict[int, dates.Order] = {}
        self.in_utc: dict[Stamp, bool] = {}
        self.zone = _zone(table.stated.zone, clock.timezone)

    def _date_order(self, column: int) -> dates.Order:
        if known := self._orders.get(column) or dates.order_in(self._table.layout.time_format):
            return known
        found = dates.without_strays(times.dates_in(self._table.head[column]))
        if dates.shown_order(found) is None or len(found) < 3:
            cells = (block[column] for block in self._table.blocks([column]))
            found = dates.without_strays(sum(map(times.dates_in, cells), Counter()))
        order = dates.shown_order(found) or dates.asked_order(found, self._clock.day_first)
        if any(dates.to_date(date, "dmy") != dates.to_date(date, "mdy") for date in found):
            self._notes.append(f"dates have the {FIRST[order[0]]} first")
            self._found |= SETTINGS[order]
        return self._orders.setdefault(column, order)

    def moments(self, block: Block, stamp: Stamp) -> np.ndarray:
        cells, decimal = stamp.cells(block), self._table.decimal
        if stamp.of_day is not None and not stamp.tick and self._has_offset(stamp.of_day):
            cells = stamp.text(block)
        if stamp.tick:
            moments = times.from_numbers(as_array(as_numbers(cells, decimal)), stamp.tick)
            zoned = np.full(len(moments), stamp.tick != times.DAY)
        else:
            order = partial(self._date_order, stamp.columns[0])
            moments, zoned = times.from_text(cells, order, self._clock.timezone)
        if stamp.of_day is not None and not zoned.any():
            within = times.as_times(times.time_of_day(block[stamp.of_day], decimal))
            moments = moments.astype("datetime64[D]") + (within - np.datetime64(0, "us"))
        if not (stamp.tick or stamp.form):
            _require_noon(moments)
        zoned, heading = zoned[~np.isnat(moments)], self._table.headings[stamp.columns[0]].upper()
        if not zoned.any() and (zone := re.search(r"(UTC|GMT)( ?[+-]\d\d?(:?\d\d)?)?", heading)):
            moments = moments - np.timedelta64(dates.minutes_ahead(zone[0]) or 0, "m")
            zoned[:] = True
        if len(zoned) and (zoned != self.in_utc.setdefault(stamp, bool(zoned[0]))).any():
            raise DataError("some of its times have no UTC offset, while others have one")
        return moments

    def _has_offset(self, column: int) -> bool:
        cells = as_text(self._table.head[column][:50])
        return bool(pc.match_substring_regex(cells, r":.*(Z|[+-][\d:]+|[A-Z]{3})$").true_count)


def _zone(stated: str | None, given: str) -> str:
    """The one that the preamble states, unless that leaves summer time open."""
    if not stated:
        return given
    if re.fullmatch(r"(UTC|GMT)? ?([+-](0?\d|1[0-4])(:?[034][05])?)?", stated):
        return str(dt.timezone(dt.timedelta(minutes=dates.minutes_ahead(stated) or 0)))
    if "/" in stated and stated in available_timezones():
        return stated
    if given == "UTC":
        raise SettingNeededError(f'its times are in "{stated}"; set `timezone`', "timezone")
    return given


def _require_noon(moments: np.ndarray) -> None:
    days = moments.astype("datetime64[D]")
    hours = np.floor((moments - days) / np.timedelta64(1, "h"))
    if not ((np.abs(np.diff(hours)) == 11) & (days[1:] == days[:-1])).any():
        return
    if len(seen := set(hours[np.isfinite(hours)])) > 2 and seen <= set(range(1, 13)):
        raise DataError(
            "its times look like a 12-hour clock without AM or PM; export them with either, or "
            "from 0 to 23 hours"
        )
