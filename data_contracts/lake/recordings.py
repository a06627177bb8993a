"""Ingests recordings into the lake, and keeps the catalogue that says where each came from."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import pandas as pd

from data_contracts import parquet
from data_contracts.errors import listing
from data_contracts.lake.ingestion import Ledger, Row, Source
from data_contracts.readers.recording.reading import NO_RATE, Defaults, Rule, open_recording
from data_contracts.sources.manifest import Entry

CHECKED_AT_ONCE = 2**23  # values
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
_UNREAD = dict.fromkeys(("channel", "rate_hz", "rpm", "unit", "signal")) | {
    "length": 0,
    "channels": 0,
}

TooShort = Callable[[pd.DataFrame], Sequence[str | None]]
"""Given the sound recordings, why each is too short for the model, if it is."""


@dataclass(frozen=True)
class RecordingStore:
    """One monitor's recordings in the lake."""

    folder: Path

    @property
    def catalogue_path(self) -> Path:
        return self.folder / "catalogue.parquet"

    @property
    def _ledger(self) -> Ledger:
        return Ledger(self.catalogue_path, self.folder / "recordings", "signal")

    def catalogue(self) -> pd.DataFrame:
        table = parquet.read_table(self.catalogue_path)
        return table if "unit" in table else table.assign(unit=pd.Series(dtype="str"))

    def path_of(self, signal: str) -> Path:
        return self._ledger.path_of(signal)

    def samples(self, signal: str, length: int) -> parquet.StoredSamples:
        return parquet.StoredSamples(self.path_of(signal), length)

    def ingest(
        self,
        root: Path,
        entries: Sequence[Entry],
        defaults: Defaults,
        rules: Mapping[str, Rule],
        too_short: TooShort,
    ) -> tuple[pd.DataFrame, int]:
        """The new catalogue, and how many files had to be read for it."""
        from data_contracts.tables import CATALOGUE

        settings = repr(replace(defaults, load=None, machine=None))
        listed = (
            Source(
                entry.file,
                vars(entry)
                | {"load": entry.load or defaults.load}
                | {"machine": entry.machine or defaults.machine},
                repr((entry.file.suffix, entry.channel, entry.rate_hz, entry.rpm, settings)),
                partial(self._store, entry, defaults, rules),
            )
            for entry in entries
        )
        compare = partial(_compare, too_short=too_short)
        refusal = {"failed_check": "readable"}
        return self._ledger.update(root, listed, CATALOGUE, _UNREAD, refusal, compare)

    def _store(
        self, entry: Entry, defaults: Defaults, rules: Mapping[str, Rule], file: Path, _: str
    ) -> Row:
        """Read, validate, and only then write."""
        from data_contracts.tables import first_failure

        reading = open_recording(replace(entry, file=file), defaults)
        length, channels = len(reading.samples), reading.samples[:1].shape[1]
        row = {name: getattr(reading, name) for name in ("channel", "rate_hz", "rpm", "unit")}
        row |= {"length": length, "channels": channels}
        if not reading.rate_hz:
            return row | {"failed_check": "rate_known", "reason": NO_RATE}
        digest, count = hashlib.sha256(), -(-length * channels // CHECKED_AT_ONCE) or 1
        for start, stop in pairwise(length * number // count for number in range(count + 1)):
            stretch = reading.samples[start:stop]
            if failure := first_failure(stretch, rules):
                where = f"counting from sample {start + 1:,} to {stop:,}, " * (count > 1)
                return row | {"failed_check": failure[0], "reason": where + failure[1]}
            digest.update(stretch.tobytes())
        signal = f"{digest.hexdigest()[:24]}-{channels}"
        if not self.path_of(signal).exists():
            parquet.write_samples(reading.samples, self.path_of(signal))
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
    reasons = pd.Series(too_short(sound), sound.index, dtype="str").dropna()
    for reason, short in reasons.groupby(reasons):
        set_aside(short.index, "long_enough", str(reason))
