"""A monitor's exports in the lake: every content that its files have had, as it was logged."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from data_contracts import parquet, tables
from data_contracts.errors import DataError, UnavailableError
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.forgetting import Forgotten, Selection
from data_contracts.lake.screening import CLOCK_ERROR
from data_contracts.lake.stored import Partitioned, releasing
from data_contracts.readers.historian import pieces
from data_contracts.readers.historian.cadence import ON_CHANGE, Export
from data_contracts.readers.historian.files import store_export
from data_contracts.readers.text.times import Clock
from data_contracts.sources.arrivals import Arrival, Ingested, Look
from data_contracts.sources.filesystem import name_in
from data_contracts.sources.spool import spool_of

READER_VERSION = 5  # raise it when a reader changes, to have the files in the inbox read again
OWN_COLUMNS = (
    "rows",
    "start",
    "end",
    "left_out",
    "audit",
)  # the other facts recur from file to file
Row = dict[str, Any]


def in_us(time: pd.Timestamp) -> int:
    return int(time.as_unit("us").asm8.view("i8"))


def at_us(time: int) -> pd.Timestamp:
    return pd.Timestamp(time, unit="us", tz="UTC").as_unit("us")


class ExportStore:
    """A row with an `export` is for good. One without says why its file is no use, while it is."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, Partitioned(folder, tables.EXPORTS)
        self._files, self._written = folder / "exports", set[str]()

    def catalogue(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return self.table.read(columns)

    def ranked(self) -> pd.DataFrame:
        """Those that hold readings. Where two overlap, the later row wins."""
        used = self.catalogue().dropna(subset="export")
        return used.sort_values(["precedence", "file", "arrived_at"])

    def open(self, row: Row) -> Export:
        own = {"rows": row["rows"], "start": in_us(row["start"]), "end": in_us(row["end"])}
        return Export(parquet.parts_of(self._path(row["export"])), **json.loads(row["facts"]) | own)

    def ingest(self, root: Path, clocks: Mapping[Path, Clock]) -> Ingested:
        """`clocks` has the files in the inbox, in order, each with how it is read."""
        before, forgotten, read = self.catalogue(), Forgotten(self.folder), 0
        files = {name_in(root, path): path for path in clocks}
        look, facts = Look.at(files.items()), dict(zip(before.file, before.facts, strict=True))
        settings = {clock: repr(replace(clock, interval=None)) for clock in set(clocks.values())}
        listings = {clock: fingerprint(READER_VERSION, own) for clock, own in settings.items()}
        listed = {name: listings[clocks[path]] for name, path in files.items()}
        current = before[before.listing == before.file.map(listed).astype("str")]
        done = set(zip(current.file.tolist(), current.stamp.tolist(), strict=True))
        done |= forgotten.stamps
        due = [name for name, status in look.present.items() if (name, status.stamp) not in done]
        due += look.refused

        touched, versions = tables.among(before.file, due), dict[str, list[Row]]()
        for version in tables.records(before[touched]):
            versions.setdefault(version["file"], []).append(version)
        for name in due:
            own, clock = versions.setdefault(name, []), clocks[files[name]]
            try:
                if name in look.refused:
                    raise DataError(look.refused[name])
                with Arrival(files[name], look.present[name].stamp, _hashes(own)) as arrival:
                    key = fingerprint(
                        READER_VERSION, arrival.content_hash, files[name].name, settings[clock]
                    )
                    row, is_new = self._version(name, own, arrival, key, clock, forgotten)
                read, seen = read + is_new, {"stamp": look.present[name].stamp}
                if row:
                    row |= seen | {"listing": listed[name], "reading": key}
                    row |= _continued(row, facts) if is_new and spool_of(name) else {}
                    facts[name] = row["facts"]
                else:
                    forgotten.add_contents(
                        [seen | {"file": name, "content_hash": arrival.content_hash}]
                    )
            except DataError as error:  # not the content's fault, and so not remembered
                row = _refusal(name, own, str(error))
            versions[name] = self._with(own, row) if row else own

        changed = tables.EXPORTS.of([row for own in versions.values() for row in own])
        away = ~tables.among(before.file, files)
        gone = away & before.export.isna() & bool(look.present)
        moved = away & before.reading.isin(changed.reading[changed.export.notna()])
        catalogue = pd.concat([before[~(touched | gone | moved)], changed])
        catalogue = catalogue.sort_values(["ingested_at", "file"], ignore_index=True)
        self._store(catalogue, before)
        return Ingested(catalogue, read, look)

    def _version(
        self, name: str, own: list[Row], arrival: Arrival, key: str, clock: Clock, gone: Forgotten
    ) -> tuple[Row | None, bool]:
        """The row for the file's present content, and whether that had to be read."""
        content = arrival.content_hash
        if (name, content) in gone.contents:
            return None, False
        if own and (latest := max(own, key=lambda row: row["arrived_at"]))["reading"] == key:
            return latest, False
        try:
            export = store_export(arrival.local, clock, self._new_path(key))
        except UnavailableError:
            raise
        except DataError as error:
            return _refusal(name, own, str(error)) | {"content_hash": content}, False
        row: Row | None = _blank(name) | _described(export, key) | {"content_hash": content}
        if (end := at_us(export.end)) > tables.now() + CLOCK_ERROR:
            raise DataError(f"its times lie in the future, up to {end:%Y-%m-%d}")
        for start, stop in gone.periods_of(name):
            row = row and self._without(row, start, stop)
        return row, True

    def _with(self, own: list[Row], new: Row) -> list[Row]:
        """A file's versions with its present one. Of the one before, what that repeats goes."""
        earlier = [row for row in own if row["export"] and row is not new]
        for row in earlier:
            row["listing"] = None
        if not new["export"] or any(row is new for row in own):
            return [*earlier, new]
        earlier = [row for row in earlier if row["content_hash"] != new["content_hash"]]
        new["precedence"] = max(row["precedence"] or row["end"] for row in (new, *earlier))
        last = max(earlier, key=lambda row: row["arrived_at"], default=None)
        overlaps = last and last["start"] <= new["end"] and new["start"] <= last["end"]
        if last and overlaps and _repeated(self.open(last), self.open(new)):
            rest = self._without(last, new["start"], new["end"])
            earlier = [row for row in earlier if row is not last] + ([rest] if rest else [])
        return [*earlier, new]

    def _without(self, row: Row, start: pd.Timestamp, end: pd.Timestamp) -> Row | None:
        """The export less a period, if that leaves any of it."""
        if row["end"] < start or end < row["start"]:
            return row
        if start <= row["start"] and row["end"] <= end:
            return None
        export, times = self.open(row), []

        def rest() -> Iterator[pa.Table]:
            for piece in (part(None) for part in export.parts):
                own = pieces.times_of(piece)
                if (kept := (own < in_us(start)) | (own > in_us(end))).any():
                    times.append(np.unique(own[kept]))
                    yield piece.filter(kept)

        name = fingerprint(row["export"], start, end)
        parquet.write_parts(rest(), self._new_path(name))
        left = np.unique(np.concatenate(times))
        shape = {"rows": len(left), "start": at_us(left[0]), "end": at_us(left[-1])}
        return row | shape | {"export": name}

    def selected(self, selection: Selection) -> pd.DataFrame:
        rows, (start, end) = self.ranked(), selection.period
        return rows[selection.names(rows.file) & (rows.start <= end) & (rows.end >= start)]

    def forget(self, selection: Selection) -> None:
        before, rows = self.catalogue(), self.selected(selection)
        left = [self._without(row, *selection.period) for row in tables.records(rows)]
        forgotten = Forgotten(self.folder)
        if selection.has_period:
            forgotten.add_period(rows.file.unique(), *selection.period)
        else:  # a spool's rows come again in its next files, and at its next fetch
            for row in (row for row in tables.records(rows) if spool_of(row["file"])):
                forgotten.add_period([row["file"]], row["start"], row["end"])
        forgotten.add_contents(tables.records(rows[[row is None for row in left]]))
        rest = pd.concat([before.drop(rows.index), tables.EXPORTS.of(filter(None, left))])
        rest = rest.sort_values(["ingested_at", "file"], ignore_index=True)
        self._store(rest, before)

    def _store(self, catalogue: pd.DataFrame, before: pd.DataFrame) -> None:
        old, new = (rows.export.dropna().tolist() for rows in (before, catalogue))
        with releasing(self._files, [*old, *self._written], new):
            self.table.update(catalogue, before)

    def _new_path(self, name: str) -> Path:
        self._written.add(name)
        return self._path(name)

    def _path(self, name: str) -> Path:
        return self._files / f"{name}.parquet"


def _hashes(own: list[Row]) -> dict[str, str]:
    return {row["stamp"]: row["content_hash"] for row in own}


def _blank(name: str) -> Row:
    times = dict.fromkeys(("ingested_at", "arrived_at"), tables.now())
    return dict.fromkeys(tables.EXPORTS.columns) | {"file": name, "rows": 0, "tags": 0} | times


def _refusal(name: str, own: list[Row], reason: str) -> Row:
    again = (r for r in own if not r["export"] and not r["listing"] and r["reason"] == reason)
    return next(again, _blank(name) | {"reason": reason})


def _described(export: Export, stored_as: str) -> Row:
    facts = {name: fact for name, fact in export.facts().items() if name not in OWN_COLUMNS}
    return {
        "rows": export.rows,
        "tags": len(export.tags),
        "start": at_us(export.start),
        "end": at_us(export.end),
        "export": stored_as,
        "facts": json.dumps(facts),
        "left_out": "; ".join(export.left_out) or None,
        "audit": json.dumps(export.audit),
    }


def _continued(row: Row, facts: Mapping[str, Any]) -> Row:
    """A spool's file goes on from the one before, so a tag that has not changed since is in it.

    And what a server has said last is right, whatever period it covers.
    """
    name, own = row["file"], json.loads(row["facts"])
    earlier = (f for f, text in facts.items() if f < name and isinstance(text, str))
    before = max((file for file in earlier if spool_of(file) == spool_of(name)), default=None)
    for tag, period in (json.loads(facts[before])["holds"] if before else {}).items():
        if period == ON_CHANGE and tag not in own["tags"] and own["is_long"]:
            own["tags"].append(tag)
            own["holds"][tag] = period
    return {"facts": json.dumps(own), "precedence": max(tables.now(), row["end"])}


def _repeated(old: Export, new: Export) -> bool:
    """Whether, over the new one's period, the history would be the same without the old one."""
    width = 3 if old.is_long else 2 + len(old.tags)
    for window in pieces.windows(old.parts, width, within=(new.start, new.end + 1)):
        times = pieces.row_times(window)
        within = int(times[0]), int(times[-1]) + 1
        later = [piece for w in pieces.windows(new.parts, width, within=within) for piece in w]
        alone = pieces.series_in(later)
        for tag, merged in pieces.series_in([*window, *later]).items():
            own = alone.get(tag, (np.empty(0), np.empty(0)))
            if not all(
                np.array_equal(a, b, equal_nan=True) for a, b in zip(merged, own, strict=True)
            ):
                return False
    return True
