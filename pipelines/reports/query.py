"""What a page of the app is asked for, and links to the same page with something changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import pandas as pd

from pipelines.reports.pages import Block, Field, Link, Row
from pipelines.site.settings import moment

PAGE_ROWS = 50


@dataclass(frozen=True)
class Query:
    """Times in it are in `zone`, unless they have an offset."""

    values: Mapping[str, str]
    zone: str = "UTC"

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def time(self, name: str, whole_day: bool = False) -> pd.Timestamp | None:
        return moment(self[name] or None, whole_day, self.zone)

    def typed(self, time: pd.Timestamp) -> str:
        """As a field for a time holds it."""
        return f"{time.tz_convert(self.zone):%Y-%m-%dT%H:%M}"

    def field(self, name: str, label: str, options: Mapping[str, str] | None = None) -> Field:
        return Field(name, label, self[name], options=options)

    def link(self, text: str, **changed: object) -> Link:
        return Link(
            text, "?" + urlencode({k: v for k, v in {**self.values, **changed}.items() if v})
        )

    def matching(self, rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        """Those that have every word of `search` somewhere in these columns."""
        for word in self["search"].split():
            hits = [rows[name].str.contains(word, case=False, regex=False) for name in columns]
            rows = rows[pd.concat(hits, axis=1).any(axis=1)]
        return rows

    def paged(self, rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[Block]]:
        """The rows from the one that `name` numbers, and the links to the rest."""
        asked = self[name][:9]
        first = int(asked) if asked.isdecimal() and int(asked) < len(rows) else 0
        stop = min(first + PAGE_ROWS, len(rows))
        if not first and stop == len(rows):
            return rows, []
        around: list[object] = [f"{first + 1:,} to {stop:,} of {len(rows):,}"]
        around += [self.link("Previous", **{name: max(first - PAGE_ROWS, 0)})] * bool(first)
        around += [self.link("Next", **{name: stop})] * (stop < len(rows))
        return rows.iloc[first:stop], [Row(around)]
