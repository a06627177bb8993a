"""Where a table's times are, and whether they come slowly enough for a history."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts import limits
from data_contracts.readers.table import Block, Table
from data_contracts.readers.text import dates, headings, times
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text

FASTEST_HISTORY_HZ = 20
FIELDS = {
    "year": "year|yr|yyyy|yy|jahr|année|año",
    "month": "month|mon?|mm|monat|mois|mes",
    "day": "day|dy|dd|tag|jour|día",
    "hour": "hours?|hr|hh?|stunde|heure|hora",
    "minute": "minutes?|min?|mn|mm|minuto",
    "second": "seconds?|sec|ss?|sekunde",
}


@dataclass(frozen=True)
class Stamp:
    """A time is in one column, in a date and a time of day, or in `FIELDS` from the year on.

    `tick` is for numbers, and `form` is a stated format.
    """

    columns: tuple[int, ...]
    tick: float | None = None
    form: str | None = None

    @property
    def of_day(self) -> int | None:
        return self.columns[1] if len(self.columns) == 2 and not self.form else None

    def text(self, block: Block) -> pa.Array:
        parts = (as_text(block[n]) for n in self.columns)
        return pc.binary_join_element_wise(*parts, " ", null_handling="replace")

    def cells(self, block: Block) -> pa.Array:
        """Without `of_day`."""
        if self.form:
            zoned, text = "%z" in self.form.lower(), self.text(block).to_pandas()
            return pa.array(pd.to_datetime(text, "coerce", utc=zoned, format=self.form))
        if len(self.columns) <= 2:
            return block[self.columns[0]]
        fields = (as_array(as_numbers(block[n], ".")) for n in self.columns)
        frame = pd.DataFrame(dict(zip(FIELDS, fields, strict=False)))
        return pa.array(pd.to_datetime(frame.where(frame.abs() < 1e4), "coerce"))

    def pace(self, table: Table) -> np.ndarray:
        """The first rows' times in microseconds, from any origin."""
        if self.of_day is not None:
            return times.time_of_day(table.head[self.of_day], table.decimal)
        cells = self.cells(table.head)
        if self.tick:
            return as_array(as_numbers(cells, table.decimal)) * self.tick
        return times.stopwatch(cells)(cells)


def _stamp(table: Table, column: int, stated: bool = False) -> Stamp | None:
    kind, heading = table.head[column].type, table.headings[column]
    named = stated or headings.is_time(heading) or not (heading or column)
    if pa.types.is_timestamp(kind):
        return Stamp((column,))
    if not (named or pa.types.is_string(kind)):
        return None
    cells = table.texts(column)
    dated = [cell for cell in cells if (named or not cell.isdigit()) and dates.date_in(cell)]
    if headings.TAG.fullmatch(table.keys[column]):  # a tag such as 10-11-12 is no date
        dated = [cell for cell in dated if ":" in cell]
    if 2 * len(dated) > len(cells):
        return Stamp((column,))
    if not named or not (tick := times.tick_of(values := table.numbers(column))):
        return None
    strays = min(len(values) // 4, max(limits.FEW_ROWS, len(values) // 10))
    low, high = np.sort(values)[[strays, -1 - strays]]
    return Stamp((column,), tick) if low > 0.5 * high else None


def _is_time_of_day(table: Table, column: int) -> bool:
    cells = table.texts(column)
    if pa.types.is_string(table.head[column].type):
        return 2 * sum(map(dates.is_time_of_day, cells)) > len(cells)
    named = table.keys[column] in ("time", "zeit", "uhrzeit", "heure", "hora", "timeofday")
    return named and bool(cells) and all(0 <= value <= 1 for value in table.numbers(column))


def stamps_of(table: Table) -> list[Stamp]:
    """A date takes its time of day from a neighbour."""
    width, stated, stamps = len(table.headings), table.columns(table.layout.time_column), []
    form = None if dates.order_in(table.layout.time_format) else table.layout.time_format
    if stated and (form or len(stated) > 1):
        first = None if form or len(stated) > 2 else _stamp(table, stated[0], True)
        return [Stamp(tuple(stated), first.tick if first else None, form)]
    for column in range(width) if stated is None else stated:
        if stamp := _stamp(table, column, bool(stated)):
            beside = (n for n in (column + 1, column - 1) if 0 <= n < width)
            of_day = [n for n in beside if _is_time_of_day(table, n)][:1]
            stamps.append(Stamp((column, *of_day), stamp.tick, form))
    fields: list[int] = []
    for names in FIELDS.values():
        own = [n for n, k in enumerate(table.keys) if n not in fields and re.fullmatch(names, k)]
        if not own:
            break
        fields.append(own[0])
    unfound = [Stamp(tuple(fields))] if len(fields) > 2 else [Stamp((0,), form=form)] * bool(form)
    return stamps or (unfound if stated is None else [])


def is_history(table: Table) -> bool:
    """Whether the table has dates, and its rows come too slowly to be samples of vibration."""
    if not (stamps := stamps_of(table)):
        return bool(table.layout.tag_column or table.layout.value_column)
    taken = {n for each in stamps for n in each.columns}
    for n in (n for n in range(len(table.headings)) if n not in taken and table.is_text(n)):
        if len(set(table.texts(n))) > (1 if headings.TAG.fullmatch(table.keys[n]) else 10):
            return True
    for seconds in (stamp.pace(table) / times.SECOND for stamp in stamps):
        known = seconds[np.isfinite(seconds)]
        if not len(known) or len(known) <= FASTEST_HISTORY_HZ * max(np.ptp(known), 1):
            return True
    return bool(table.layout.tag_column)
