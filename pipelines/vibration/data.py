"""From the catalogue to the recordings that a model learns from and is tested on."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

from data_contracts.errors import DataError, listing
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import labelled
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE
from ml_core.vibration.dsp.quality import shorter_than_window
from ml_core.vibration.recording import Recording

Row = Mapping[str, Any]


def keys_of(catalogue: pd.DataFrame) -> pd.Series:
    """For each recording, the hash of all that its verdict rests on beside the model."""
    facts = catalogue[["signal", "rate_hz", "rpm", "machine", "unit"]]
    facts = facts.assign(reason=catalogue.reason.where(catalogue.label.isna()))
    return pd.util.hash_pandas_object(facts, index=False).astype("str")


def confirmed(catalogue: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """With the labels that people gave through `confirm`, where the manifest has none."""
    listed = labelled(catalogue)
    spelt = {label.casefold(): label for label in listed.label}
    given = catalogue.recording.map({r: spelt.get(v.casefold(), v) for r, v in labels.items()})
    fresh = given.notna() & ~catalogue.signal.isin(listed.signal)
    fresh &= ~catalogue.signal.where(fresh).duplicated()
    return catalogue.assign(label=catalogue.label.fillna(given.astype("str").where(fresh)))


def recording_of(store: RecordingStore, row: Row) -> Recording:
    samples = store.samples(row["signal"], row["length"])
    return Recording(
        samples,
        row["rate_hz"],
        row["rpm"],
        **{name: row.get(name) for name in ("machine", "label", "specimen", "load", "unit")},
    )


def too_short(sound: pd.DataFrame, window: int) -> list[str | None]:
    """Judged at the rate that training will use: the lowest among what it can learn from."""
    rate_hz = labelled(sound).query("length >= @window").rate_hz.min()

    @cache
    def reason(length: int, own_hz: float) -> str | None:
        used_hz = own_hz if pd.isna(rate_hz) else min(rate_hz, own_hz)
        return shorter_than_window(length, own_hz, window, used_hz)

    return list(map(reason, sound.length.tolist(), sound.rate_hz.tolist()))


def require_classes(catalogue: pd.DataFrame, alone: str | None) -> None:
    """Says why, if the catalogue leaves nothing to learn from. `alone` is a label that suffices."""
    labels = sorted(set(labelled(catalogue).label))
    if reserved := [label for label in labels if label.lower() in (UNKNOWN, UNUSABLE)]:
        raise DataError(
            f'"{reserved[0]}" is a verdict and cannot be a label. Leave the label empty to have '
            "a recording diagnosed."
        )
    if len(labels) > 1 or (labels and alone):
        return
    lost = catalogue.dropna(subset=["label", "failed_check"])
    if catalogue.empty:
        cause = "the manifest or `files` names no recording"
    elif labels:
        cause = f'every usable recording is labelled "{labels[0]}"; the model needs two labels'
        cause += ", or for the default model the healthy one"
    else:
        cause = (
            "every labelled recording was set aside" if len(lost) else "no recording has a label"
        )
    reasons = (
        f" Set aside: {listing(lost.file + ' (' + lost.reason + ')', 3)}." if len(lost) else ""
    )
    raise DataError(f"Nothing to learn from: {cause}.{reasons}")
