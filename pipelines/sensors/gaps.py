"""Says where a server could not fill in the history."""

import numpy as np
import pandas as pd

from data_contracts.lake.history import History
from pipelines.findings.conditions import INFO, Condition
from pipelines.site.monitor import Monitor

RECENT = pd.Timedelta(days=7)  # of readings, for which a gap stays a finding
LEAST_ROWS = 10
ACTION = (
    "If the historian gets them later, move `since` by a second to have the past fetched again."
)


def recent_gaps(monitor: Monitor, history: History, known_to: pd.Timestamp) -> list[Condition]:
    """One for them all. `known_to` is where the history ended before this fetch, or NaT."""
    if history.periods.empty:
        return []
    last = history.periods["last"].max()
    first = min(last - RECENT, last if pd.isna(known_to) else known_to)
    periods = history.periods[max(0, np.searchsorted(history.periods["last"], first) - 1) :]
    times = pd.concat([history.period(start, []) for start in periods.start]).index
    ends = np.flatnonzero((times.diff() > (LEAST_ROWS + 1) * history.step) & (times > first))
    if not len(ends):
        return []
    start, end = times[[ends[-1] - 1, ends[-1]]].tz_convert(monitor.zone)
    sentence = (
        f"Its source has no readings between {start:%Y-%m-%d %H:%M} and {end:%Y-%m-%d %H:%M %Z}, "
        "so that time was not judged."
    )
    sentence += f" It is the latest of {len(ends)} such gaps." * (len(ends) > 1)
    return [Condition("set_aside", "gaps", monitor.name, sentence, ACTION, INFO)]
