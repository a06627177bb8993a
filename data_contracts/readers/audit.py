"""What became of a table's rows, columns and cells: each is used, or left out for a cause."""

from collections import Counter, defaultdict
from typing import Any

from data_contracts.errors import DataError

IN, USED, EMPTY = "in", "used", "empty"


class Audit(defaultdict[str, Counter[str]]):
    """Counts by cause, of `rows`, `columns` and `cells`. The cells are those that can be values."""

    def __init__(self) -> None:
        super().__init__(Counter)

    def closed(self) -> dict[str, Any]:
        """As plain data. The counts are taken apart from each other, and must add up."""
        record = {}
        for what in (what for what in ("rows", "columns", "cells") if what in self):
            counts = self[what]
            causes = {k: int(n) for k, n in counts.most_common() if n and k not in (IN, USED)}
            if lost := counts[IN] - counts[USED] - sum(causes.values()):
                raise DataError(
                    f"{abs(lost):,} of its {what} are unaccounted for; state its layout"
                )
            record[what] = {IN: int(counts[IN]), USED: int(counts[USED]), "left_out": causes}
        return record


def worded(what: str, counts: dict[str, Any]) -> str:
    causes = "".join(f"; {count:,} {cause}" for cause, count in counts["left_out"].items())
    return f"{counts[USED]:,} of {counts[IN]:,} {what} used{causes}"
