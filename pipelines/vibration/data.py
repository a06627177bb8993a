"""From the catalogue to the recordings that a model learns from and is tested on."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts.errors import DataError, listing
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import foreign, in_use, labelled
from ml_core.vibration.condition_model import Plant
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, healthy_label
from ml_core.vibration.dsp.quality import shorter_than_window
from ml_core.vibration.recording import Recording
from pipelines.site.monitor import Monitor

Row = Mapping[str, Any]
NAMED = ("machine", "point", "channel", "label", "specimen", "load", "unit")
OF_LABELS = [
    "machine",
    "label",
    "kept",
    "rpm",
    "failed_check",
    "replaced",
]  # as `only_machine` needs


def numbers_of(facts: pd.DataFrame | pd.Series) -> np.ndarray:
    """A hash for each row."""
    return np.asarray(pd.util.hash_pandas_object(facts, index=False)).view(np.int64)


def hashes_of(facts: pd.DataFrame) -> pd.Series:
    return pd.Series(pa.array(numbers_of(facts)).cast(pa.string()), facts.index, "str")


def keys_of(catalogue: pd.DataFrame) -> pd.Series:
    """For each recording, the hash of all that a classifier's opinion rests on beside the model."""
    facts = catalogue[["signal", "rate_hz", "rpm", "machine", "unit"]]
    return hashes_of(facts.assign(reason=catalogue.reason.where(catalogue.label.isna())))


def healthy_in(rows: pd.DataFrame, named: str | None) -> pd.Series:
    return rows.label == healthy_label(list(rows.label.dropna().unique()), named)


def only_machine(catalogue: pd.DataFrame) -> str:
    """Where all labels are of one machine, so is a recording that names none."""
    names = labelled(catalogue).machine.fillna("").unique()
    return str(names[0]) if len(names) == 1 else ""


def plant_of(monitor: Monitor, catalogue: pd.DataFrame) -> Plant:
    """Without baselines."""
    settings: Any = monitor.settings
    trains = {name.casefold(): machine.train() for name, machine in monitor.machines.items()}
    return Plant(trains, {}, only_machine(catalogue), settings.unit, settings.healthy)


def confirmed(catalogue: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """With the labels that people gave through `confirm`, where the manifest has none."""
    listed = labelled(catalogue)
    spelt = {label.casefold(): label for label in listed.label}
    given = catalogue.recording.map({r: spelt.get(v.casefold(), v) for r, v in labels.items()})
    fresh = given.notna() & ~catalogue.signal.isin(listed.signal)
    fresh &= ~catalogue.signal.where(fresh).duplicated()
    return catalogue.assign(label=catalogue.label.fillna(given.astype("str").where(fresh)))


def recording_of(store: RecordingStore, row: Row) -> Recording:
    samples = store.samples(row["signal"], int(row["length"]))
    return Recording(
        samples,
        row["rate_hz"],
        row["rpm"],
        **{name: row.get(name) for name in NAMED},
        speeds=json.loads(row.get("speeds") or "null"),
    )


def too_short(sound: pd.DataFrame, window: int) -> list[str | None]:
    """Judged at the rate that training will use: the lowest among what it can learn from."""
    rate_hz = labelled(sound).query("length >= @window").rate_hz.min()

    @cache
    def reason(length: int, own_hz: float, alone: bool) -> str | None:
        used_hz = own_hz if pd.isna(rate_hz) or alone else min(rate_hz, own_hz)
        return shorter_than_window(length, own_hz, window, used_hz)

    return list(
        map(
            reason,
            sound.length.tolist(),
            sound.rate_hz.tolist(),
            foreign(sound).tolist(),
            strict=False,
        )
    )


def require_recordings(catalogue: pd.DataFrame) -> None:
    """Says why, if the catalogue leaves nothing to work with."""
    labels = sorted(set(labelled(catalogue).label))
    if reserved := [label for label in labels if label.lower() in (UNKNOWN, UNUSABLE)]:
        raise DataError(
            f'"{reserved[0]}" is a verdict and cannot be a label. Leave the label empty to have '
            "a recording diagnosed."
        )
    if len(in_use(catalogue)):
        return
    lost = catalogue.dropna(subset="failed_check")
    if lost.empty:
        raise DataError("Nothing to learn from: the manifest or `files` names no recording.")
    reasons = listing(lost.file + " (" + lost.reason + ")", 3)
    raise DataError(f"Nothing to learn from: every recording was set aside: {reasons}.")
