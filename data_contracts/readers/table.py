"""What every reader of tables returns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.text.stated import Stated
from data_contracts.sources import filesystem

Block = list[pa.Array]
"""Some rows, column by column: numbers or times where all cells are, else text."""

HEAD_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Table:
    """`headings` has "" for a column without one. `decimal` is the mark in cells that are text.

    `read` streams the rows, and leaves the columns that it is given as text. `sample` streams the
    first of them more cheaply. `lines` finds those lines of some rising rows that are certain.
    """

    headings: list[str]
    units: list[str | None]
    read: Callable[[Collection[int]], Iterator[Block]]
    sample: Callable[[], Iterator[Block]]
    decimal: str = "."
    stated: Stated = field(default_factory=Stated)
    notes: list[str] = field(default_factory=list)
    sheet: str = ""
    lines: Callable[[Sequence[int]], dict[int, int]] | None = None

    def name(self, column: int) -> str:
        return self.headings[column] or str(column + 1)

    def places(self, rows: Sequence[int]) -> list[str]:
        """Where a person finds these rising rows, which count from 0. It may read them again."""
        with filesystem.opening():
            lines = self.lines(rows) if self.lines and rows else {row: row + 1 for row in rows}
        word = "line" if self.lines and not self.sheet else "row"
        return [f"{word} {lines[row]}" if row in lines else f"data row {row + 1}" for row in rows]

    def blocks(self, as_text: Collection[int] = ()) -> Iterator[Block]:
        values = 0
        with filesystem.opening():
            for block in self.read(as_text):
                values += len(block) * len(block[0])
                limits.check(values, limits.MOST_VALUES, "values or more")
                if len(block[0]):
                    yield block

    @cached_property
    def head(self) -> Block:
        """The first rows, from which the columns' roles are told."""
        with filesystem.opening():
            for block in self.sample():
                if len(block[0]):
                    return [column[:HEAD_ROWS] for column in block]
        raise DataError("it holds no rows")


def require_distinct(names: Collection[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f'several columns are called "{name}"; give each its own name')
