"""A table as a recording: a row per sample."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.audit import EMPTY, IN, USED, Audit
from data_contracts.readers.recording.columns import as_signals
from data_contracts.readers.recording.signals import FEWEST_VALUES, Channel, Signals
from data_contracts.readers.table import Block, Table, require_distinct
from data_contracts.readers.text import dates, headings, times
from data_contracts.readers.text.numbers import Scales, as_array, as_numbers, as_text
from data_contracts.samples import Spool

LONGEST_FOOTER = 30
NO_NUMBER = re.compile(r"[-+#]?(nan|inf|infinity|n/?a|null|over.*)", re.IGNORECASE)


def signals_of(tables: list[Table]) -> Signals:
    audit = Audit()
    signals = Signals.joined({table.sheet: _signals(table, audit) for table in tables})
    return replace(signals, audit=audit.closed(), found=tables[0].found)


def _signals(table: Table, audit: Audit) -> Signals:
    width = len(table.headings)
    limits.check(width, limits.MOST_CHANNELS, "columns", "it needs one row per sample")
    spool, clocks, scales = Spool(), {}, Scales()
    labels = deque[str | None](maxlen=LONGEST_FOOTER)
    numeric, filled = np.zeros((2, width), int)
    for whole in table.blocks():
        block = _without_empty_rows(whole)
        audit["rows"].update({IN: len(whole[0]), EMPTY: len(whole[0]) - len(block[0])})
        if not len(block[0]):
            continue
        if not len(spool):
            clocks = {n: clock for n, cells in enumerate(block) if (clock := _clock(cells))}
        columns = [
            clocks[n](cells) if n in clocks else as_array(as_numbers(cells, table.decimal))
            for n, cells in enumerate(block)
        ]
        for n, cells in enumerate(block):
            numeric[n] += np.count_nonzero(~np.isnan(columns[n]))
            filled[n] += len(cells) - cells.null_count
            scales.add(table.name(n), cells)
        labels += as_text(block[0][-LONGEST_FOOTER:]).to_pylist()
        spool.append(columns)
    kept = np.flatnonzero(2 * numeric > filled).tolist()
    if not kept and not table.sheet:
        raise DataError("it holds no column of numbers; check its `separator` and `decimal`")
    if len(spool) < FEWEST_VALUES and len(kept) > 4 * FEWEST_VALUES:
        raise DataError("its samples seem to run along the rows; it needs one row per sample")
    names = [table.name(number) for number in kept if number not in clocks]
    if any(headings.is_time(name) and names.count(name) > 1 for name in names):
        raise DataError("it has several pairs of time and value side by side; stack them in one")
    require_distinct(names)
    tails = {n: ~np.isnan(spool.column(n, len(spool))[-LONGEST_FOOTER:]) for n in kept}
    footer = _footer(tails, labels) if kept else 0
    rows, stated, notes = len(spool) - footer, table.stated, list(table.notes)
    channels = {
        table.name(number): Channel(
            spool.column(number, rows),
            stated.rate,
            "us" if number in clocks else table.units[number] or stated.unit,
            stated.rpm,
        )
        for number in kept
    }
    notes += [f"the last {footer} row(s) are a footer"] * bool(footer)
    texts = [n for n in np.flatnonzero(filled) if n not in kept]
    notes += [f'"{table.name(n)}" holds text, and is no channel' for n in texts]
    timed = [*clocks, *(table.columns(table.layout.time_column) or ())]
    signals = as_signals(channels, set(map(table.name, timed)))
    used = [n for n in kept if table.name(n) in signals.channels]
    audit["rows"].update({USED: rows, "a footer": footer})
    causes = {"a clock or a counter": len(kept) - len(used), "text": len(texts)}
    audit["columns"].update({IN: width, USED: len(used), EMPTY: sum(filled == 0), **causes})
    for n in used:
        values = numeric[n] - tails[n][::-1][:footer].sum()
        causes = {"in a footer": footer, "empty, or no number": rows - values}
        audit["cells"].update({IN: len(spool), USED: values, **causes})
    return Signals(signals.channels, notes + signals.notes)


def _without_empty_rows(block: Block) -> Block:
    if any(not column.null_count for column in block):
        return block
    filled = pa.array(np.any([as_array(column.is_valid()) for column in block], axis=0))
    return [column.filter(filled) for column in block]


def _clock(first: pa.Array) -> Callable[[pa.Array], np.ndarray] | None:
    """For a column of timestamps or of times of day: gives its cells in microseconds."""
    head = as_text(first[:50]).drop_null().to_pylist() if pa.types.is_string(first.type) else []
    if 2 * sum(map(dates.is_time_of_day, head)) > len(head):
        start = next(filter(np.isfinite, times.time_of_day(first[:50], ".")), 0)
        return lambda cells: (times.time_of_day(cells, ".") - start) % times.DAY
    dated = 2 * sum(bool(dates.date_in(cell)) and not cell.isdigit() for cell in head) > len(head)
    return times.stopwatch(first) if dated or pa.types.is_timestamp(first.type) else None


def _footer(tails: dict[int, np.ndarray], labels: Iterable[str | None]) -> int:
    """How many of the last rows have no number, or begin with a word such as `Total`.

    `tails` flags the numbers in each column of numbers, and `labels` are the first column's cells.
    """
    is_data = np.any(list(tails.values()), axis=0)
    if 0 in tails:
        is_data &= tails[0] | [not label or bool(NO_NUMBER.fullmatch(label)) for label in labels]
    return len(is_data) - len(np.trim_zeros(is_data, "b"))
