"""Brings the catalogue in line with a list of recordings, reading only the files that are new."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.errors import DataError, UnavailableError
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.forgetting import Forgotten
from data_contracts.lake.waveforms import Waveforms
from data_contracts.readers.layout import UNSTATED
from data_contracts.readers.recording.reading import NO_RATE, Defaults, Rule, open_recording
from data_contracts.sources.arrivals import Arrival, Look
from data_contracts.sources.filesystem import Status, name_in
from data_contracts.sources.manifest import Entry

READER_VERSION = 3  # raise it when a reader or a rule changes, to have files read again
CHECKED_AT_ONCE = 2**23  # values
UNREAD = dict.fromkeys(
    ("channel", "rate_hz", "rpm", "unit", "speeds", "signal", "failed_check", "reason")
) | {
    "length": 0,
    "channels": 0,
    "kept": False,
}
WHILE_RUNNING = ("not_dead", "not_clipped")  # at rest, a signal may keep to a level or two
Row = dict[str, Any]


class Intake:
    """A row with a `signal` is for good. One without says why its file is no use, while it is."""

    def __init__(
        self,
        catalogue: pd.DataFrame,
        waveforms: Waveforms,
        forgotten: Forgotten,
        defaults: Defaults,
        rules: Mapping[str, Rule],
    ) -> None:
        lost = catalogue.kept & ~tables.among(catalogue.signal, waveforms.signals())
        self._before = catalogue.assign(
            kept=catalogue.kept & ~lost, listing=catalogue.listing.mask(lost)
        )
        self._waveforms, self._forgotten = waveforms, forgotten
        self._defaults, self._rules, self._now = defaults, rules, tables.now()
        self._layout = repr(defaults.layout) * (defaults.layout != UNSTATED)
        self._settings = repr(replace(defaults, load=None, machine=None)) + self._layout
        self._rows: dict[str, list[Row]] = {}
        self._departed: dict[str, list[int]] = {}  # places in the catalogue, by content
        self._look, self._numbers, self.read = Look(), count(), 0

    def take(self, root: Path, entries: Sequence[Entry]) -> tuple[pd.DataFrame, Look]:
        listed: dict[str, list[Entry]] = {}
        for entry in entries:
            listed.setdefault(name_in(root, entry.file), []).append(entry)
        self._look = look = Look.at((name, own[0].file) for name, own in listed.items())
        due, before = self._due(listed), self._before
        present, touched = (tables.among(before.file, own) for own in (look.present, due))
        for row in tables.records(before[touched]):
            self._rows.setdefault(row["file"], []).append(row)
        left = before.content_hash[~present & ~touched]
        for place, content in zip(left.index, left.tolist(), strict=True) if due else ():
            self._departed.setdefault(content, []).append(place)
        for name, listing in due.items():
            own = self._rows.setdefault(name, [])
            try:
                if name in look.present:
                    self._take_file(name, listed[name], listing, look.present[name])
                elif name in look.missing and any(row["signal"] for row in own):
                    self._follow(listed[name], listing, own)
                else:
                    raise DataError(look.missing.get(name) or look.refused[name])
            except DataError as error:  # not the content's fault, and so not remembered
                self._refuse(name, listed[name], str(error))

        changed = tables.CATALOGUE.of([row for own in self._rows.values() for row in own])
        # What is no use goes with its file, unless its machine's whole source is away.
        machines = before.machine.fillna("")
        gone = before.signal.isna() & ~tables.among(before.file, listed)
        gone &= tables.among(machines, machines[present])
        stale = touched | tables.among(before.recording, changed.recording) | gone
        place = pd.Index(before.recording).get_indexer(changed.recording)
        changed.index = np.where(place < 0, len(before) + np.arange(len(changed)), place)
        return pd.concat([before[~stale], changed]).sort_index().reset_index(drop=True), look

    def _due(self, listed: Mapping[str, list[Entry]]) -> dict[str, str]:
        """The files that have changed, or of which something else is said, with their listings."""
        columns = (self._before[name].tolist() for name in ("file", "listing", "stamp"))
        taken = set(zip(*columns, strict=True))
        followed, due = {row[:2] for row in taken}, {}
        settings = f"{READER_VERSION} {self._defaults} {self._defaults.point}{self._layout}"
        for name, entries in listed.items():
            said = repr([settings, *(tuple(vars(entry).values())[1:] for entry in entries)])
            listing = hashlib.blake2b(said.encode(errors="replace"), digest_size=8).hexdigest()
            if status := self._look.present.get(name):
                done = (name, listing, status.stamp) in taken
                done = done or (name, status.stamp) in self._forgotten.stamps
            else:
                done = name in self._look.missing and (
                    (name, listing) in followed or name in self._forgotten.files
                )
            if not done:
                due[name] = listing
        return due

    def _take_file(self, name: str, entries: list[Entry], listing: str, status: Status) -> None:
        own = self._rows[name]
        hashes = {row["stamp"]: row["content_hash"] for row in own}
        latest = max(own, key=lambda row: row["arrived_at"], default={}).get("content_hash")
        with Arrival(entries[0].file, status.stamp, hashes) as arrival:
            content = arrival.content_hash
            if (name, content) in self._forgotten.contents:
                return
            entries = self._for_this_content(entries, own, content)
            keys = [self._key(entry, content) for entry in entries]
            same = [row for row in own if row["content_hash"] == content]
            matches = _paired(entries, keys, same or self._moved(content, entries))
            outcomes = [
                self._read(entry, arrival.local) if _needs_reading(row, key, entry) else {}
                for entry, key, row in zip(entries, keys, matches, strict=True)
            ]
        kept = [row for row in own if row["signal"]]
        for earlier in same:
            earlier["listing"] = None
        for entry, key, row, outcome in zip(entries, keys, matches, outcomes, strict=True):
            if row and row["signal"] and outcome and not outcome["signal"]:
                row = None  # a setting that spoils the reading must not cost what was read
            row = row or self._grown(kept, outcome, latest) or self._new(name)
            if content != latest:
                row["arrived_at"] = self._now
            if row["content_hash"] != content:
                row["saved_at"] = pd.Timestamp(round(status.modified_s * 1e6), unit="us", tz="UTC")
            row |= outcome | self._facts(entry, row) | {"file": name, "reading": key}
            row |= {"content_hash": content, "stamp": status.stamp, "listing": listing}
            if not any(row is each for each in kept):
                kept.append(row)
        self._rows[name] = kept

    def _for_this_content(self, entries: list[Entry], own: list[Row], content: str) -> list[Entry]:
        """A manifest may gain a row each time that a logger overwrites its one file."""
        earlier = {r["recorded_at"]: r for r in own if r["signal"] and r["content_hash"] != content}
        if len({entry.recorded_at for entry in entries}) < 2:
            return entries
        past = [e for e in entries if e.recorded_at and e.recorded_at in earlier]
        if len(past) == len(entries):
            past = [entry for entry in past if entry.recorded_at != entries[-1].recorded_at]
        for entry in past:
            earlier[entry.recorded_at] |= self._facts(entry, earlier[entry.recorded_at])
        return [entry for entry in entries if entry not in past]

    def _moved(self, content: str, entries: list[Entry]) -> list[Row]:
        """The rows of a file that has left the inbox, if this is that file under a new name."""
        places = self._departed.pop(content, [])
        times = {entry.recorded_at for entry in entries}
        rows = tables.records(self._before.iloc[places]) if places else []
        return [row for row in rows if row["recorded_at"] in times]

    def _grown(self, rows: list[Row], outcome: Row, latest: str | None) -> Row | None:
        """The row of an earlier reading that caught the file while it was still being written."""
        for row in rows if outcome.get("signal") else ():
            if row["content_hash"] == latest and row["kept"] and row["length"] < outcome["length"]:
                head = min(row["length"] - 1, 4096)
                old, new = [self._waveforms.samples(r["signal"], head)[:] for r in (row, outcome)]
                if np.array_equal(old, new):
                    return row
        return None

    def _follow(self, entries: list[Entry], listing: str, own: list[Row]) -> None:
        """The file is gone, but its row in the manifest may still gain a label or a date."""
        latest = max((r for r in own if r["signal"]), key=lambda row: row["arrived_at"])
        entries = self._for_this_content(entries, own, content := latest["content_hash"])
        same = [row for row in own if row["content_hash"] == content]
        keys = [self._key(entry, content) for entry in entries]
        for entry, row in zip(entries, _paired(entries, keys, same), strict=True):
            if row:
                row |= self._facts(entry, row) | {"listing": listing}
                said = ("rate_hz", "unit") if row["speeds"] else ("rate_hz", "unit", "rpm")
                row |= {k: v for k in said if (v := getattr(entry, k)) is not None}

    def _refuse(self, name: str, entries: list[Entry], reason: str) -> None:
        kept = [row for row in self._rows[name] if row["signal"]]
        earlier = [row for row in self._rows[name] if not row["signal"]]
        for entry in entries:
            row = earlier.pop(0) if earlier else self._new(name)
            row |= UNREAD | self._facts(entry, row) | {"failed_check": "readable", "reason": reason}
            kept.append(row | dict.fromkeys(("content_hash", "stamp", "listing", "reading")))
        self._rows[name] = kept

    def _new(self, name: str) -> Row:
        times = dict.fromkeys(("ingested_at", "arrived_at", "saved_at"), self._now)
        recording = fingerprint(name, self._now, next(self._numbers))
        blank = dict.fromkeys(tables.CATALOGUE.columns) | UNREAD | {"replaced": False}
        return blank | times | {"file": name, "recording": recording}

    def _facts(self, entry: Entry, row: Row) -> Row:
        return {
            "label": entry.label,
            "load": entry.load or self._defaults.load,
            "machine": entry.machine or self._defaults.machine,
            "point": entry.point or self._defaults.point,
            "specimen": entry.specimen,
            "recorded_at": entry.recorded_at,
            "time": row["time"] if row["recorded_at"] == entry.recorded_at else None,
        }

    def _key(self, entry: Entry, content: str) -> str:
        """What format 1 did not know counts only where it is used, so that its keys still hold."""
        asked = entry.file.suffix, entry.channel, entry.rate_hz, entry.rpm, self._settings
        since = filter(None, (entry.unit, self._defaults.tacho and "speeds"))
        return fingerprint(READER_VERSION, content, repr((*asked, *since)))

    def _read(self, entry: Entry, file: Path) -> Row:
        try:
            return UNREAD | self._store(replace(entry, file=file))
        except UnavailableError:
            raise
        except DataError as error:
            return UNREAD | {"failed_check": "readable", "reason": str(error)}

    def _store(self, entry: Entry) -> Row:
        """Read, validate, and only then write."""
        from data_contracts.validation import first_failure  # pandera is slow to import

        reading = open_recording(entry, self._defaults)
        length, channels = len(reading.samples), reading.samples[:1].shape[1]
        row = {name: getattr(reading, name) for name in ("channel", "rate_hz", "rpm", "unit")}
        row |= {"length": length, "channels": channels}
        row["speeds"] = reading.speeds and json.dumps(reading.speeds, separators=(",", ":"))
        if not reading.rate_hz:
            return row | {"failed_check": "rate_known", "reason": NO_RATE}
        rules = {k: v for k, v in self._rules.items() if reading.rpm != 0 or k not in WHILE_RUNNING}
        digest, parts = hashlib.sha256(), -(-length * channels // CHECKED_AT_ONCE) or 1
        for start, stop in pairwise(length * number // parts for number in range(parts + 1)):
            stretch = reading.samples[start:stop]
            if failure := first_failure(stretch, rules):
                where = f"counting from sample {start + 1:,} to {stop:,}, " * (parts > 1)
                return row | {"failed_check": failure[0], "reason": where + failure[1]}
            digest.update(stretch.tobytes())
        signal = f"{digest.hexdigest()[:24]}-{channels}"
        self._waveforms.add(signal, reading.samples)
        self.read += 1
        return row | {"signal": signal, "kept": True}


def _needs_reading(row: Row | None, key: str, entry: Entry) -> bool:
    """Samples that `keep` has removed come back only for a label."""
    lacking = row and row["signal"] and not row["kept"] and (entry.label or not row["listing"])
    # Format 1 named each unit once, however many channels had it.
    merged = row and 0 < (row["unit"] or "").count("+") < row["channels"] - 1
    return bool(not row or row["reading"] != key or lacking or merged)


def _paired(entries: list[Entry], keys: list[str], rows: list[Row]) -> list[Row | None]:
    """For each entry of one file, the row that it has had: by its channel, its time or its turn."""
    likenesses: list[Callable[[int, Row], bool]] = [
        lambda n, row: row["reading"] == keys[n] and row["recorded_at"] == entries[n].recorded_at,
        lambda n, row: row["reading"] == keys[n],
        lambda n, row: True,
    ]
    found: list[Row | None] = [None] * len(entries)
    free = sorted(rows, key=lambda row: not row["signal"])
    for alike in likenesses:
        for number in (n for n, row in enumerate(found) if row is None):
            found[number] = next((row for row in free if alike(number, row)), None)
            free = [row for row in free if row is not found[number]]
    return found
