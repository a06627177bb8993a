"""What every reader of tables returns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from data_contracts import limits
from data_contracts.errors import DataError, listing
from data_contracts.readers.layout import UNSTATED, Columns, Layout
from data_contracts.readers.text.headings import key_of, plain
from data_contracts.readers.text.numbers import as_array, as_numbers, as_text, is_number
from data_contracts.readers.text.stated import Stated
from data_contracts.sources import filesystem

Block = list[pa.Array]
"""Some rows, column by column: numbers or times where all cells are, else text."""

HEAD_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Table:
    """`headings` has "" for a column without one. `decimal` is the mark in cells that are text.

    `read` streams the rows, in small blocks if so told, and leaves the columns that it is given as
    text. `lines` finds those lines of some rising rows that are certain.
    `layout` is as the user stated it, and `found` has the settings that would state the rest.
    """

    headings: list[str]
    units: list[str | None]
    read: Callable[[Collection[int], bool], Iterator[Block]]
    decimal: str = "."
    stated: Stated = field(default_factory=Stated)
    notes: list[str] = field(default_factory=list)
    sheet: str = ""
    lines: Callable[[Sequence[int]], dict[int, int]] | None = None
    layout: Layout = UNSTATED
    found: dict[str, object] = field(default_factory=dict)

    def name(self, column: int) -> str:
        return self.headings[column] or str(column + 1)

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(heading) for heading in self.headings]

    def columns(self, stated: Columns) -> list[int] | None:
        if stated is None:
            return None
        known = {str(n + 1): n for n in range(len(self.headings))}
        known |= {name.casefold(): n for n, name in enumerate(self.headings)}
        known |= {name: n for n, name in enumerate(self.headings)}
        found = [known.get(plain(name), known.get(plain(name).casefold(), -1)) for name in stated]
        if -1 in found:
            names = listing(map(self.name, range(len(self.headings))))
            raise DataError(f'it has no column "{stated[found.index(-1)]}", only {names}')
        return list(dict.fromkeys(found))

    def texts(self, column: int, most: int = 60) -> list[str]:
        return list(as_text(self.head[column].drop_null()[:most]).drop_null().to_pylist())

    def is_empty(self, column: int) -> bool:
        cells = self.head[column]
        return (
            not self.texts(column) if pa.types.is_string(cells.type) else not len(cells.drop_null())
        )

    def is_text(self, column: int) -> bool:
        cells = self.texts(column, 500) if pa.types.is_string(self.head[column].type) else []
        return 10 * sum(map(is_number, cells)) < len(cells)

    def numbers(self, column: int) -> np.ndarray:
        values = as_array(as_numbers(self.head[column][:500], self.decimal))
        return values[np.isfinite(values)]

    def places(self, rows: Sequence[int]) -> list[str]:
        """Where a person finds these rising rows, which count from 0. It may read them again."""
        with filesystem.opening():
            lines = self.lines(rows) if self.lines and rows else {row: row + 1 for row in rows}
        word = "line" if self.lines and not self.sheet else "row"
        return [f"{word} {lines[row]}" if row in lines else f"data row {row + 1}" for row in rows]

    def blocks(self, as_text: Collection[int] = (), small: bool = False) -> Iterator[Block]:
        values = 0
        with filesystem.opening():
            for block in self.read(as_text, small):
                values += len(block) * len(block[0])
                limits.check(values, limits.MOST_VALUES, "values or more")
                if len(block[0]):
                    yield block

    @cached_property
    def head(self) -> Block:
        """The first rows, from which the columns' roles are told."""
        for block in self.blocks(small=True):
            return [column[:HEAD_ROWS] for column in block]
        raise DataError("it holds no rows")


def require_distinct(names: Collection[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f'several columns are called "{name}"; give each its own name')
