"""Ingests recordings into the lake, and keeps the catalogue that says where each came from."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import lake, sources
from data_contracts.errors import DataError, listing
from data_contracts.manifest import Entry
from data_contracts.recordings import NO_RATE, Defaults, Rule, read_recording

READER_VERSION = 1  # raise it when a reader or a rule changes, to have files read again
CHECKS = {
    "readable": "The file is there, whole, in a known format, and has the channel asked for.",
    "rate_known": "The manifest, the file or the monitor gives a sampling rate.",
    "long_enough": "The recording holds at least one window.",
    "finite": "No sample is missing or infinite.",
    "not_dead": "The channel moves.",
    "not_clipped": "At most 1% of the samples sit at the limit of the range.",
    "same_channels": "The recording has as many channels as the others.",
    "one_label": "The same signal is not listed under two labels.",
    "distinct": "A labelled signal is used once, so that it cannot lie on both sides of a split.",
}
_READ = ("channel", "rate_hz", "rpm", "length", "channels", "signal")

TooShort = Callable[[pd.DataFrame], Sequence[str | None]]
"""Given the sound recordings, why each is too short for the model, if it is."""


@dataclass(frozen=True)
class RecordingStore:
    """One monitor's recordings in the lake."""

    folder: Path

    @property
    def catalogue_path(self) -> Path:
        return self.folder / "catalogue.parquet"

    def catalogue(self) -> pd.DataFrame:
        return lake.read_table(self.catalogue_path)

    def path_of(self, signal: str) -> Path:
        return self.folder / "recordings" / f"{signal}.parquet"

    def samples(self, signal: str, length: int) -> lake.StoredSamples:
        return lake.StoredSamples(self.path_of(signal), length)

    def ingest(
        self,
        root: Path,
        entries: Sequence[Entry],
        defaults: Defaults,
        rules: Mapping[str, Rule],
        too_short: TooShort,
    ) -> tuple[pd.DataFrame, int]:
        """The new catalogue, and how many files had to be read for it."""
        from data_contracts.schemas import CATALOGUE  # pandera is slow to import

        before = self.catalogue().to_dict("records") if self.catalogue_path.exists() else []
        hashes = {row["stamp"]: row["content_hash"] for row in before}
        # What was set aside on its own account is read again: it is rare, and may have been locked.
        stored = {
            row["reading"]: {key: row[key] for key in _READ}
            for row in before
            if pd.notna(row["signal"]) and self.path_of(row["signal"]).exists()
        }
        rows, read = [], 0
        for entry in entries:
            row: dict[str, Any] = vars(entry) | {"length": 0, "channels": 0}
            row["file"] = sources.name_in(root, entry.file)
            row["load"], row["machine"] = (
                entry.load or defaults.load,
                entry.machine or defaults.machine,
            )
            try:
                row["stamp"], row["content_hash"] = sources.identify(entry.file, hashes)
                asked = (
                    entry.file.suffix,
                    entry.channel,
                    entry.rate_hz,
                    entry.rpm,
                    astuple(defaults),
                )
                row["reading"] = lake.fingerprint(READER_VERSION, row["content_hash"], asked)
                if row["reading"] in stored:
                    row |= stored[row["reading"]]
                else:
                    row |= self._store(entry, defaults, rules)
                    read += "signal" in row
            except DataError as error:
                row |= {"failed_check": "readable", "reason": str(error)}
            rows.append(row)
        catalogue = CATALOGUE.validate(pd.DataFrame(rows, columns=list(CATALOGUE.columns)))
        _compare(catalogue, too_short)
        lake.write_table(catalogue, self.catalogue_path)
        return catalogue, read

    def _store(self, entry: Entry, defaults: Defaults, rules: Mapping[str, Rule]) -> dict[str, Any]:
        """Read, validate, and only then write."""
        from data_contracts.schemas import first_failure

        reading = read_recording(entry, defaults)
        length, channels = reading.samples.shape
        facts = {"channel": reading.channel, "rate_hz": reading.rate_hz, "rpm": reading.rpm}
        row: dict[str, Any] = facts | {"length": length, "channels": channels}
        if not reading.rate_hz:
            return row | {"failed_check": "rate_known", "reason": NO_RATE}
        if failure := first_failure(reading.samples, rules):
            return row | {"failed_check": failure[0], "reason": failure[1]}
        signal = f"{hashlib.sha256(reading.samples.tobytes()).hexdigest()[:24]}-{channels}"
        if not self.path_of(signal).exists():
            lake.write_samples(reading.samples, self.path_of(signal))
        return row | {"signal": signal}


def in_use(catalogue: pd.DataFrame) -> pd.DataFrame:
    return catalogue[catalogue.failed_check.isna()]


def labelled(catalogue: pd.DataFrame) -> pd.DataFrame:
    """The recordings to learn from."""
    return in_use(catalogue).dropna(subset="label")


def _compare(catalogue: pd.DataFrame, too_short: TooShort) -> None:
    """Set aside, in place, what is wrong only beside the other recordings."""

    def set_aside(rows: pd.Index, check: str, reason: str) -> None:
        catalogue.loc[rows, ["failed_check", "reason"]] = [check, reason]

    known = labelled(catalogue)
    for _, same in known[known.signal.duplicated(keep=False)].groupby("signal"):
        if same.label.nunique() > 1:
            listed = listing(same.file + " as " + same.label)
            set_aside(same.index, "one_label", f"the same signal has two labels: {listed}")
        else:
            set_aside(same.index[1:], "distinct", f"it repeats {same.file.iloc[0]}")

    if len(known := labelled(catalogue)):
        usual, sound = known.channels.mode()[0], in_use(catalogue)
        reason = f"the other recordings have {usual} channel(s), and this one does not"
        set_aside(sound.index[sound.channels != usual], "same_channels", reason)

    sound = in_use(catalogue)
    for index, short in zip(sound.index, too_short(sound), strict=True):
        if short:
            set_aside(pd.Index([index]), "long_enough", short)
