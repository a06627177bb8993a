"""A table as a recording: a row per sample."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
NO_NUMBER = r"^[-+#]?(nan|inf|infinity|n/?a|null|over.*)$"


def signals_of(tables: list[Table]) -> Signals:
    audit = Audit()
    signals = Signals.joined({table.sheet: _signals(table, audit) for table in tables})
    return replace(signals, audit=audit.closed(), found=tables[0].found)


def _signals(table: Table, audit: Audit) -> Signals:
    limits.check(
        len(table.headings), limits.MOST_CHANNELS, "columns", "it needs one row per sample"
    )
    spool, stopwatches, footer = Spool(), {}, 0
    numeric, filled, scales = Counter[int](), Counter[int](), Scales()
    for whole in table.blocks():
        block = _without_empty_rows(whole)
        audit["rows"].update({IN: len(whole[0]), EMPTY: len(whole[0]) - len(block[0])})
        if not len(block[0]):
            continue
        if not len(spool):
            stopwatches = {n: watch for n, c in enumerate(block) if (watch := _stopwatch(c))}
        columns = [
            stopwatches[n].seconds(c)
            if n in stopwatches
            else as_array(as_numbers(c, table.decimal))
            for n, c in enumerate(block)
        ]
        for number, values in enumerate(columns):
            numeric[number] += int(np.count_nonzero(~np.isnan(values)))
            scales.add(table.name(number), block[number])
            filled[number] += len(values) - block[number].null_count
        kept = [number for number in numeric if 2 * numeric[number] > filled[number]]
        ending = _footer(block, columns, kept)
        footer = ending + (footer if ending == len(block[0]) else 0)
        spool.append(columns)
    kept = [number for number in numeric if 2 * numeric[number] > filled[number]]
    if not kept and not table.sheet:
        raise DataError("it holds no column of numbers; check its `separator` and `decimal`")
    if len(spool) < FEWEST_VALUES and len(kept) > 4 * FEWEST_VALUES:
        raise DataError("its samples seem to run along the rows; it needs one row per sample")
    names = [table.name(number) for number in kept if number not in stopwatches]
    if any(headings.is_time(name) and names.count(name) > 1 for name in names):
        raise DataError("it has several pairs of time and value side by side; stack them in one")
    require_distinct(names)
    stated, notes = table.stated, list(table.notes)
    channels = {
        table.name(number): Channel(
            spool.column(number, len(spool) - footer),
            stated.rate,
            "s" if number in stopwatches else table.units[number] or stated.unit,
            stated.rpm,
        )
        for number in kept
    }
    notes += [f"the last {footer} row(s) are a footer"] * bool(footer)
    notes += [f'"{table.name(n)}" holds text, and is no channel' for n in +filled if n not in kept]
    clocks = [*stopwatches, *(table.columns(table.layout.time_column) or ())]
    signals = as_signals(channels, set(map(table.name, clocks)))
    rows, used = len(spool) - footer, [n for n in kept if table.name(n) in signals.channels]
    audit["rows"].update({USED: rows, "a footer": footer})
    audit["columns"].update({IN: len(table.headings), USED: len(used)})
    audit["columns"].update(
        "a clock or a counter" if n in kept else "text" if filled[n] else EMPTY
        for n in range(len(table.headings))
        if n not in used
    )
    for n in used:
        last = int(np.count_nonzero(~np.isnan(spool.column(n, len(spool))[rows:])))
        audit["cells"].update({IN: len(spool), USED: numeric[n] - last, "in a footer": footer})
        audit["cells"]["empty, or no number"] += rows - numeric[n] + last
    return Signals(signals.channels, notes + signals.notes)


def _without_empty_rows(block: Block) -> Block:
    if any(not column.null_count for column in block):
        return block
    filled = pa.array(np.any([as_array(column.is_valid()) for column in block], axis=0))
    return [column.filter(filled) for column in block]


def _stopwatch(cells: pa.Array) -> times.Stopwatch | None:
    """For a column of timestamps or of times of day."""
    if pa.types.is_timestamp(cells.type):
        return times.Stopwatch(dated=True)
    if pa.types.is_string(cells.type):
        head = as_text(cells[:50]).drop_null().to_pylist()
        if 2 * sum(map(dates.is_time_of_day, head)) > len(head):
            return times.Stopwatch(dated=False)
        if 2 * sum(bool(dates.date_in(cell)) and not cell.isdigit() for cell in head) > len(head):
            return times.Stopwatch(dated=True)
    return None


def _footer(block: Block, columns: list[np.ndarray], kept: list[int]) -> int:
    """How many of the last rows have no number, or begin with a word such as `Total`."""
    if not kept:
        return 0
    is_footer = np.all([np.isnan(columns[number][-LONGEST_FOOTER:]) for number in kept], axis=0)
    if pa.types.is_string(block[0].type):
        first = as_text(block[0][-LONGEST_FOOTER:])
        word = pc.invert(pc.match_substring_regex(first, NO_NUMBER, ignore_case=True))
        if kept[0] == 0:
            is_footer |= as_array(word.fill_null(False)) & np.isnan(columns[0][-LONGEST_FOOTER:])
    return len(is_footer) if is_footer.all() else int(np.argmin(is_footer[::-1]))
