"""Brings a sensor monitor's files into the lake, and says what came of them."""

from pathlib import Path

import pandas as pd

from data_contracts import sources
from data_contracts.errors import listing
from data_contracts.history import HistoryStore
from ml_core.sensors import splits
from pipelines.monitors.base import Outcome
from pipelines.monitors.sensors.settings import SensorsSettings


def ingest(store: HistoryStore, root: Path, settings: SensorsSettings) -> Outcome:
    interval = pd.Timedelta(settings.interval) if settings.interval else None
    catalogue, read = store.ingest(
        root, sources.find(root, settings.files), settings.clock(), interval
    )
    history, aside = store.history(), catalogue.dropna(subset="reason")
    lines = [f"set aside {row.file}: {row.reason}" for row in aside.itertuples()]
    failures = {"readable": aside[["file", "reason"]]} if len(aside) else {}
    training = history[settings.trained_on(history.index)]
    if len(training) >= splits.FEWEST_ROWS and (idle := splits.idle_tags(training)):
        reasons = ["empty" if value is None else "constant or sparse" for value in idle.values()]
        failures["tags_vary"] = pd.DataFrame({"tag": list(idle), "reason": reasons})
        lines.append(f"set aside {len(idle)} constant or empty tags: {listing(idle, 30)}")
    headline = (
        f"{len(history)} rows of {history.shape[1]} tags from {len(catalogue) - len(aside)} "
        f"files ({read} newly read), {len(aside)} set aside"
    )
    tags = pd.DataFrame(
        {"missing": history.isna().mean(), "mean": history.mean(), "sd": history.std()}
    )
    return Outcome(
        [headline, *lines],
        {
            "dagster/row_count": len(history),
            "newly_read": read,
            "path": store.history_path,
        },
        {
            "exports": catalogue[["file", "rows", "tags", "start", "end", "reason"]],
            "tags": tags.reset_index(names="tag"),
        },
        failures=failures,
    )
