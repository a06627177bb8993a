"""Brings a sensor monitor's files into the lake, and says what came of them."""

from pathlib import Path

import pandas as pd

from data_contracts.errors import listing
from data_contracts.lake.history import HistoryStore
from data_contracts.sources import filesystem
from ml_core.sensors.evaluation import splits
from pipelines.sensors.settings import SensorsSettings
from pipelines.roles import Outcome

MOST_VALUES = 10_000_000  # in memory at once


def ingest(store: HistoryStore, root: Path, settings: SensorsSettings) -> Outcome:
    catalogue, read = store.ingest(root, filesystem.find(root, settings.files), settings.clock())
    (rows, tags), aside = store.summary(), catalogue.dropna(subset="reason")
    lines = [f"set aside {row.file}: {row.reason}" for row in aside.itertuples()]
    failures = {"readable": aside[["file", "reason"]]} if len(aside) else {}
    if idle := _idle_tags(store, settings):
        reasons = ["empty" if value is None else "constant or sparse" for value in idle.values()]
        failures["tags_vary"] = pd.DataFrame({"tag": list(idle), "reason": reasons})
        lines.append(f"set aside {len(idle)} constant or empty tags: {listing(idle, 30)}")
    headline = (
        f"{rows} rows of {len(tags)} tags from {len(catalogue) - len(aside)} "
        f"files ({read} newly read), {len(aside)} set aside"
    )
    return Outcome(
        [headline, *lines],
        {
            "dagster/row_count": rows,
            "newly_read": read,
            "path": store.history_path,
        },
        {
            "exports": catalogue[["file", "rows", "tags", "start", "end", "reason"]],
            "tags": tags,
        },
        failures=failures,
    )


def _idle_tags(store: HistoryStore, settings: SensorsSettings) -> dict[str, float | None]:
    """A tag that varies in the first period is not idle, so only the others are read further."""

    def training(period: pd.DataFrame) -> pd.DataFrame:
        return period[settings.trained_on(period.index)]

    first = training(next(store.periods(), pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC"))))
    suspects, idle = list(splits.idle_tags(first.iloc[:2000])), dict[str, float | None]()
    at_once = max(1, MOST_VALUES // max(store.summary()[0], 1))
    for start in range(0, len(suspects), at_once):
        periods = store.periods(suspects[start : start + at_once])
        whole = pd.concat(training(period).reset_index(drop=True) for period in periods)
        idle |= splits.idle_tags(whole) if len(whole) >= splits.FEWEST_ROWS else {}
    return idle
