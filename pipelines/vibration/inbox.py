"""Brings a vibration monitor's files into the lake, and says what came of them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from data_contracts import tables
from data_contracts.errors import DataError, UnavailableError
from data_contracts.lake import screening
from data_contracts.lake.forgetting import Selection
from data_contracts.lake.recordings import RecordingStore, recorded_or_saved
from data_contracts.sources import filesystem
from data_contracts.sources.arrivals import Ingested
from ml_core.vibration.dsp.quality import FEW_LEVELS, RULES
from pipelines.findings.conditions import INFO, Condition, absent, set_aside
from pipelines.findings.journal import Journal
from pipelines.roles import Inbox, Outcome
from pipelines.vibration import data, naming
from pipelines.vibration.settings import VibrationSettings
from pipelines.vibration.watching import Watches

SHOWN = ["file", "label", "channel", "rate_hz", "rpm", "unit", "length", "reason"]


class VibrationInbox(Inbox):
    settings: VibrationSettings
    asset = "recordings"
    description = (
        "A catalogue row per recording that was ever ingested: where it came from, and its "
        "validated samples in Parquet or the reason it was set aside. Its indicators are taken "
        "as it comes, and compared with its point's baseline."
    )
    checks = screening.CHECKS

    def files(self) -> list[Path]:
        root, manifest = self.monitor.root, self.settings.manifest
        found = filesystem.find(root, manifest) if manifest else []
        with suppress(DataError):  # `ingest` reports it
            found += [entry.file for entry in self.settings.entries(root)]
        return found

    def ingest(self) -> Outcome:
        store, root, away = RecordingStore(self.folder), self.monitor.root, {}
        try:
            entries = self.settings.entries(root)
        except DataError as error:
            unreachable = isinstance(error.__cause__, UnavailableError)
            if not unreachable or store.catalogue(["file"]).empty:
                raise
            entries, away = [], {str(self.settings.manifest): str(error.__cause__)}
        too_short = partial(data.too_short, window=self.settings.window)
        declared = {name: machine.points for name, machine in self.monitor.machines.items()}
        defaults, zone = self.settings.defaults(), self.settings.timezone
        found = store.ingest(root, entries, defaults, RULES, too_short, declared, zone)
        catalogue, away = found.catalogue, away or self._away(found)
        Watches(self.monitor).update(data.confirmed(catalogue, Journal(self.folder).labels()))
        at_rest = (catalogue.reason == FEW_LEVELS) & catalogue.label.isna()
        aside = catalogue[catalogue.failed_check.notna() & ~catalogue.replaced & ~at_rest]
        # One that was removed needs nothing done. One that was never seen is an absent source.
        unseen = tables.among(aside.file, found.look.missing) & aside.content_hash.isna()
        aside = aside[found.look.finds(aside.file) | unseen | bool(away)]
        unusable = aside[~unseen[aside.index]]
        conditions = [*_unusable(unusable, catalogue, self.monitor.zone), *_undated(catalogue)]
        conditions += naming.misnamed(self.monitor, catalogue)
        conditions += naming.without_zones(self.monitor, catalogue)
        used = len(screening.in_use(catalogue))
        return Outcome(
            [
                f"{used} recordings in use ({found.read} newly read), {len(aside)} set aside",
                *(f"set aside {row.file}: {row.reason}" for row in aside.itertuples()),
            ],
            {
                "dagster/row_count": len(catalogue),
                "newly_read": found.read,
                "path": store.table.path,
            },
            {"catalogue": catalogue[SHOWN][::-1]},
            failures={
                str(k): rows[["file", "reason"]] for k, rows in aside.groupby("failed_check")
            },
            conditions=conditions + [absent(self.monitor.name, away)] * bool(away),
        )

    def _away(self, found: Ingested) -> dict[str, str]:
        """Old files may be purged. But a machine's latest should be there, and so should some."""
        rows, look = found.catalogue, found.look
        there = look.finds(rows.file)
        fed = rows.assign(name=rows.machine.fillna(self.monitor.name), there=there)
        fed = fed.assign(at=recorded_or_saved(fed))[rows.label.isna() | (not there.any())]
        latest = fed.sort_values("at").drop_duplicates("name", keep="last").set_index("name")
        lost = ~fed.groupby("name").there.any() | tables.among(latest.file, look.missing)
        # The first that never came, so that the words stay the same as the manifest grows.
        first = fed[fed.content_hash.isna() & ~there[fed.index]].groupby("name").file.first()
        away = {str(n): f"{first.get(n, latest.file[n])} is not there" for n in lost.index[lost]}
        never = rows[rows.content_hash.isna() & ~rows.machine.fillna(self.monitor.name).isin(away)]
        return away | {name: look.missing[name] for name in never.file if name in look.missing}

    def deliveries(self) -> dict[str, pd.Series]:
        columns = ["label", "machine", "time", "saved_at", "content_hash"]
        rows = RecordingStore(self.folder).catalogue(columns)
        fed = rows[rows.label.isna() & rows.content_hash.notna()]
        return dict(iter(recorded_or_saved(fed).groupby(fed.machine.fillna(self.monitor.name))))

    def forget(self, selection: Selection, dry_run: bool) -> pd.DataFrame:
        store = RecordingStore(self.folder)
        rows = store.selected(selection, self.monitor.name)
        if len(rows) and not dry_run:
            store.forget(rows)
        return rows[["file", "machine", "label"]].assign(time=recorded_or_saved(rows))


def _unusable(rows: pd.DataFrame, catalogue: pd.DataFrame, zone: str) -> Iterator[Condition]:
    """A sensor that spoils one recording after another is one finding, until a sound one comes.

    A sound one also ends the finding on a single file, as the machine's state is known again.
    """
    sensor = ["machine", "point"]
    rows, sound = (
        own.fillna(dict.fromkeys(sensor, "")) for own in (rows, screening.in_use(catalogue))
    )
    if rows.empty:
        return
    latest = sound.groupby(sensor).time.max().reindex(pd.MultiIndex.from_frame(rows[sensor]))
    faulty = rows.failed_check.isin([*RULES, "readable", "long_enough"]) & rows.label.isna()
    rows = rows[~(faulty & (rows.time < latest.array))]
    spoilt = rows[rows.failed_check.isin(RULES) & rows.label.isna() & (rows.machine != "")]
    spoilt = spoilt.dropna(subset="time").sort_values("time")
    spoilt = spoilt[spoilt.duplicated(sensor, keep=False)]
    rest = rows.drop(spoilt.index)
    yield from map(set_aside, rest.file, rest.reason, strict=True)
    for (machine, point), own in spoilt.groupby(sensor):
        yield Condition(
            "set_aside",
            f"blind {machine} {point}",
            str(machine),
            f"Its state{f' at {point}' * bool(point)} is not known since "
            f"{own.time.iloc[0].tz_convert(zone):%Y-%m-%d}, as {len(own)} recording(s) could not "
            f"be used. The latest, {own.file.iloc[-1]}, was set aside: {own.reason.iloc[-1]}.",
            "Check the sensor and its cable. If it clips, check the machine, then the range.",
            file=own.file.iloc[-1],
        )


def _undated(catalogue: pd.DataFrame) -> list[Condition]:
    unclear = catalogue[catalogue.recorded_at.notna() & catalogue.time.isna()]
    if unclear.empty:
        return []
    sentence = (
        f"It is unclear or impossible for {len(unclear)} recording(s), such as "
        f'"{unclear.recorded_at.iloc[0]}" for {unclear.file.iloc[0]}. They are in no trend.'
    )
    action = "Write it as 2026-02-01 14:00."
    return [Condition("set_aside", "unclear dates", "recorded_at", sentence, action, INFO)]
