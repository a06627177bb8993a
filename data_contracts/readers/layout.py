"""What a user can state of a table. Whatever is None is found from the file."""

from dataclasses import dataclass

Columns = tuple[str, ...] | None


@dataclass(frozen=True)
class Layout:
    """Columns go by their heading or their number from 1. An empty tuple is none."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    time_column: Columns = None
    tag_column: Columns = None
    value_column: Columns = None
    quality_column: Columns = None
    time_format: str | None = None


UNSTATED = Layout()
