"""What needs a person's attention, in one form for all kinds of monitor."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from data_contracts import parquet
from pipelines.reports.pages import Badge, Link

# In the order of their rank: the words on the badge, and its tone.
CATEGORIES = {
    "machine_fault": ("machine fault", "bad"),
    "unknown_condition": ("unlike anything known", "bad"),
    "sensor_fault": ("sensor fault", "bad"),
    "process_change": ("process change", "warn"),
    "failed": ("not up to date", "warn"),
    "quiet_feed": ("feed quiet", "warn"),
    "set_aside": ("not judged", "warn"),
    "model": ("model", "plain"),
    "ended": ("ended", "plain"),
}
TIME = "datetime64[us, UTC]"


@dataclass(frozen=True)
class Finding:
    """`weight` ranks it within its category, and `page` is in the monitor's report, or empty.

    It is the same finding as an earlier one of the same `identity`, unless both have times and
    those do not overlap.
    """

    category: str
    subject: str
    sentence: str
    identity: str
    weight: float = 0.0
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None
    page: str = "index.html"
    file: str | None = None


def set_aside(file: str, reason: str) -> Finding:
    return Finding("set_aside", file, f"It was set aside: {reason}.", f"aside {file}", file=file)


def table_of(findings: Iterable[Finding]) -> pd.DataFrame:
    types = dict.fromkeys(Finding.__dataclass_fields__, "str")
    types |= {"weight": "float64", "start": TIME, "end": TIME}
    return ranked(parquet.typed(map(vars, findings), types))


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    rank = table.category.map({name: number for number, name in enumerate(CATEGORIES)})
    order = table.assign(rank=rank).sort_values(["rank", "weight"], ascending=[True, False]).index
    return table.loc[order].reset_index(drop=True)


def listed(table: pd.DataFrame) -> pd.DataFrame:
    """As a page shows them."""
    return pd.DataFrame(
        {
            "": [Badge(*CATEGORIES[name]) for name in table.category],
            "What": [
                Link(subject, page) if page else subject
                for subject, page in zip(table.subject, table.page, strict=True)
            ],
            "Why": table.sentence.to_numpy(),
        }
    )
