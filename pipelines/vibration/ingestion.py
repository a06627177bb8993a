"""Brings a vibration monitor's files into the lake, and says what came of them."""

from functools import partial
from pathlib import Path

from data_contracts.lake.recordings import RecordingStore, in_use
from ml_core.vibration.dsp.quality import RULES
from pipelines.roles import Outcome
from pipelines.vibration import data
from pipelines.vibration.settings import VibrationSettings


def ingest(store: RecordingStore, root: Path, settings: VibrationSettings) -> Outcome:
    too_short = partial(data.too_short, window=settings.window)
    entries = settings.entries(root)
    catalogue, read = store.ingest(root, entries, settings.defaults(), RULES, too_short)
    used, aside = in_use(catalogue), catalogue.dropna(subset="failed_check")
    return Outcome(
        [
            f"{len(used)} recordings in use ({read} newly read), {len(aside)} set aside",
            *(f"set aside {row.file}: {row.reason}" for row in aside.itertuples()),
        ],
        {
            "dagster/row_count": len(catalogue),
            "newly_read": read,
            "path": store.catalogue_path,
        },
        {
            "catalogue": catalogue[
                ["file", "label", "channel", "rate_hz", "rpm", "unit", "length", "reason"]
            ]
        },
        failures={
            str(check): rows[["file", "reason"]] for check, rows in aside.groupby("failed_check")
        },
    )
