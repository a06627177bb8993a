"""What people did, as a page lists it."""

import pandas as pd

from pipelines.findings.journal import Journal
from pipelines.reports.pages import Block, Heading, Table
from pipelines.site.monitor import Monitor

MOST_LISTED = 200
DEEDS = {
    "ack": "acknowledged",
    "dismiss": "dismissed",
    "confirm": "confirmed",
    "repaired": "repaired",
    "accept": "accepted",
    "forget": "forgot",
    "promote": "promoted",
    "rollback": "rolled back",
}
COLUMNS = {
    "at": "When",
    "who": "Who",
    "deed": "What",
    "subject": "Subject",
    "since": "From, in the data",
    "label": "Label",
    "note": "Note",
}


def about(monitor: Monitor, subject: str) -> pd.DataFrame:
    entries = Journal(monitor.folder).read()
    return entries[entries.subject == subject]


def listed(entries: pd.DataFrame, *left_out: str) -> list[Block]:
    """The latest first, and without the columns named. Nothing, if there are none."""
    shown = distinct(entries)[::-1].head(MOST_LISTED)[list(COLUMNS)].drop(columns=list(left_out))
    table = shown.dropna(axis=1, how="all").rename(columns=COLUMNS)
    return [Heading("Journal"), Table(table)] if len(table) else []


def distinct(entries: pd.DataFrame) -> pd.DataFrame:
    """A repair has an entry for each finding that it closed."""
    return entries.drop_duplicates(list(COLUMNS)).assign(deed=lambda e: e.deed.replace(DEEDS))
