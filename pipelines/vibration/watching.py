"""Assesses each new recording against its point's baseline, which forms as they come.

Each point's watch is saved with the hash of all that it has seen. A late or corrected recording
has the point followed again from its start, and only what comes from there on is said anew.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.keyed import Keyed
from data_contracts.lake.screening import in_use
from data_contracts.lake.stored import Single
from ml_core.vibration.condition.assessment import Assessment
from ml_core.vibration.condition.baseline import Baseline, Mode
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.condition.indicators import Indicators
from ml_core.vibration.condition.watch import Watch
from ml_core.vibration.condition_model import Place, Plant, place_of
from ml_core.vibration.thresholds import DEFAULTS
from pipelines.site.monitor import Monitor
from pipelines.vibration import data, points
from pipelines.vibration.measuring import Measurements
from pipelines.vibration.renewals import renewals

DISMISSED_RECORDINGS = 5  # the last of a false alarm, which are learned as a normal state
AT_ONCE = 20_000  # recordings whose indicators are held in the memory
ITEM = [
    *("deed", "at", "mark", "signals", "start", "cited"),
    *("recording", "signal", "time", "saved_at", "file", "label", "healthy"),
]
Item = dict[str, Any]


class Watches:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.measurements = monitor, Measurements(monitor)
        self.conditions = Keyed(monitor.folder, tables.CONDITIONS)
        self._saved = Single(monitor.folder, tables.WATCHES)

    def assessments(self, recordings: Iterable[str]) -> dict[str, Assessment]:
        stored = self.conditions.values(list(recordings))
        return {recording: Assessment.from_json(text) for recording, text in stored.items()}

    def baselines(self) -> dict[Place, Baseline]:
        return {
            place_of(row["machine"], row["point"], row["channel"]): Watch.baseline_in(row["watch"])
            for row in tables.records(self._saved.read())
        }

    def baselines_of(self, machine: str) -> dict[tuple[str, str], Baseline]:
        """By point and channel, each of which is "" where it has no name."""
        return {
            (row["point"] or "", row["channel"] or ""): Watch.baseline_in(row["watch"])
            for row in tables.records(self._saved.where(machine=[machine]))
        }

    def assess_again(self) -> None:
        """Has the next `update` compare the past with the baselines that labels now give."""
        self._saved.write(tables.WATCHES.of())
        self.conditions.put({r: ("", value) for r, value in self.conditions.values().items()})

    def update(self, catalogue: pd.DataFrame) -> int:
        """Returns how many recordings were assessed. `catalogue` has the confirmed labels too."""
        plant = data.plant_of(self.monitor, catalogue)
        keys = self.measurements.update(catalogue, plant)
        rows = in_use(catalogue[tables.among(catalogue.recording, keys.index)])
        rows = points.placed(rows, self.monitor.name, plant.only_machine)
        healthy = data.healthy_in(rows, plant.healthy)
        rows = rows.assign(healthy=healthy, key=keys.reindex(rows.recording).array)
        followed = rows.label.isna() | tables.among(rows.recording, self.conditions.index().index)
        self.conditions.keep_only(rows.recording[followed])
        items = self._items(rows[followed], rows[rows.healthy & (rows.rpm != 0)], plant)

        before = self._saved.read()
        saved = {row["place"]: row for row in tables.records(before)}
        items["number"] = items.groupby("place").cumcount() + 1
        valid = items[items.chain.isin(before.chain)]
        done = valid.groupby("place").number.max().reindex(items.place, fill_value=0).to_numpy()
        due, assessed = items[items.number > done], 0
        batches = due.place.map(due.groupby("place").size().cumsum() // AT_ONCE)
        for _, batch in due.groupby(batches):
            assessed += self._advance(batch, rows, saved, plant)
        if len(due) or len(saved) != items.place.nunique():
            self._saved.write(tables.WATCHES.of(saved[place] for place in items.place.unique()))
        return assessed

    def _items(self, followed: pd.DataFrame, healthy: pd.DataFrame, plant: Plant) -> pd.DataFrame:
        """Each point's labelled health, then its recordings and renewals in order of time."""
        shown = ["place", "name", "owner", "point", "own_channel"]
        places = pd.concat([followed, healthy])[shown].drop_duplicates("place")
        marks = pd.Series(data.numbers_of(healthy.key), healthy.index).groupby(healthy.place).sum()
        limits = {name: fingerprint(train) for name, train in plant.trains.items()}
        first = places.assign(deed="labelled", at=tables.EARLIEST)
        first["mark"] = marks.reindex(first.place, fill_value=0).astype("str").array
        parts = [first, followed.assign(mark=followed.recording + followed.key)]
        if len(said := renewals(self.monitor)) and len(places):
            said = said.drop(columns="at").rename(columns={"subject": "name", "since": "at"})
            said = said.astype({"name": object}).merge(places.astype({"name": object}), on="name")
            parts.append(said.assign(mark=said.deed + said.signals.map(repr)))
        items = pd.concat([part for part in parts if len(part)] or [first], ignore_index=True)
        items = items.reindex(columns=[*shown, *ITEM]).astype({"deed": "str", "mark": "str"})
        items["renewal"] = items.deed.notna() & (items.deed != "labelled")
        items = items.sort_values(["place", "at", "renewal", "saved_at", "file"], kind="stable")
        own = items[["place", "at", "mark"]].assign(
            renewals=items.groupby("place").renewal.cumsum(),
            limits=items.owner.str.casefold().map(limits).astype("str"),
        )
        items["key"] = data.hashes_of(own)
        sound = items.label.isna() | items.healthy.eq(True)
        numbers = data.numbers_of(items.key) + sound.to_numpy()
        return items.assign(sound=sound, chain=points.chained(numbers, items.place))

    def _advance(
        self, items: pd.DataFrame, rows: pd.DataFrame, saved: dict[str, Item], plant: Plant
    ) -> int:
        rows = rows[tables.among(rows.place, items.place)]
        signals = set(rows.signal.tolist())
        told = items.place[items.deed.notna()]
        seen = self.measurements.read(
            [*items.recording.dropna(), *rows.recording[rows.place.isin(told)]]
        )
        stored, results = self.conditions.index().key, dict[str, tuple[str, str]]()
        items = items.assign(is_new=items.key != stored.reindex(items.recording).to_numpy())
        for place, group in groupby(tables.records(items), itemgetter("place")):
            own, anew = list(group), False
            first = own[0]
            watch = Watch(plant.train(first["owner"].casefold()), first["point"])
            watch = watch if first["number"] == 1 else watch.restored(saved[place]["watch"])
            inherited = _orphaned(saved.get(place), signals) if first["number"] == 1 else []
            for item in own:
                if item["deed"]:
                    watch = self._told(watch, item, rows[rows.place == place], seen, results)
                    watch = watch.inheriting(inherited * (item["deed"] in ("labelled", "accept")))
                    continue
                at_s = item["at"].timestamp()
                after, found = watch.step(item["signal"], seen[item["recording"]], at_s)
                # Without a time, nothing says that a change was sudden.
                watch = (
                    (after if item["time"] else replace(after, recent=[]))
                    if item["sound"]
                    else watch
                )
                if anew := anew or item["is_new"]:
                    results[item["recording"]] = item["key"], found.to_json()
            saved[place] = {
                "place": place,
                "machine": first["owner"],
                "point": first["point"],
                "channel": first["own_channel"],
                "count": own[-1]["number"],
                "chain": own[-1]["chain"],
                "watch": watch.saved(),
            }
        self.conditions.put(results)
        return len(results)

    def _told(
        self,
        watch: Watch,
        item: Item,
        rows: pd.DataFrame,
        seen: Mapping[str, Indicators],
        results: Mapping[str, tuple[str, str]],
    ) -> Watch:
        def members(chosen: pd.DataFrame) -> dict[str, Indicators]:
            chosen = chosen[chosen.rpm != 0].sort_values(["at", "signal"])
            return {s: seen[r] for s, r in zip(chosen.signal, chosen.recording, strict=True)}

        if item["deed"] == "labelled":
            return watch.told("vouched", members(rows[rows.healthy]))
        if item["deed"] == "repaired":
            return watch.repaired(item["start"].timestamp() if item["start"] else math.inf)
        if item["deed"] == "accept":
            return watch.accepted(members(rows[rows.signal.isin(np.asarray(item["signals"]))]))
        rows = rows[rows["at"].between(item["start"], item["at"])]
        found = self.assessments(rows.recording)
        found |= {r: Assessment.from_json(results[r][1]) for r in rows.recording if r in results}
        alarming = [r for r, own in found.items() if own.grade >= SYMPTOM]
        rows = rows[rows.recording.isin([*alarming, item["cited"]])]
        return watch.told("dismissed", members(rows.sort_values("at").tail(DISMISSED_RECORDINGS)))


def _orphaned(saved: Item | None, signals: set[str]) -> list[Mode]:
    """Modes whose recordings were mostly forgotten. They stand, as later ones may be faulty."""
    modes = Watch.baseline_in(saved["watch"]).modes if saved else []
    return [
        mode
        for mode in modes
        if mode.origin == "first" and not mode.is_young(DEFAULTS)
        if 2 * len(signals.intersection(mode.recordings)) < len(mode.recordings)
    ]
