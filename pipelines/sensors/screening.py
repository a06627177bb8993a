"""Keeps faults out of retraining.

What the champion alarms on stays out for good. That alone would let a slow drift in, a little each
week, so each tag is also held against its *anchor*: the first champion that knew it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd

from data_contracts import fingerprints, parquet
from ml_core.errors import ModelError
from ml_core.sensors.detection import exclusions
from ml_core.sensors.offsets import Offset, shifts
from pipelines.site.baselines import Baselines
from pipelines.registry.version import Version

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

SLACK = pd.Timedelta(hours=6)  # an alarm that began so much before an accepted change is part of it
COLUMNS = exclusions.STRETCH | {"baselines": "int64"}  # how many had been accepted when it was seen


def offsets_in(periods: pd.DataFrame) -> list[Offset]:
    """Those that a split took off its readings."""
    return [Offset(**offset) for offset in json.loads(periods.get("offsets", ["[]"])[0])]


@dataclass(frozen=True)
class Screening:
    folder: Path

    @property
    def _path(self) -> Path:
        return self.folder / "exclusions.parquet"

    def offsets(self) -> list[Offset]:
        accepted = Baselines(self.folder).read().dropna(subset="offset")
        return [Offset(b.subject, b.since.isoformat(), b.offset) for b in accepted.itertuples()]

    def _seen(self) -> pd.DataFrame:
        return parquet.read_or_empty(self._path, COLUMNS)

    def excluded(self) -> pd.DataFrame:
        """Every alarmed stretch, less what has been accepted since."""
        table = self._seen()
        for number, baseline in enumerate(Baselines(self.folder).read().itertuples()):
            if pd.isna(baseline.subject):
                lifted = table.alarmed.between(baseline.since - SLACK, baseline.until)
                lifted |= table.tag.isna() & (table.alarmed <= baseline.until)
            else:
                lifted = (table.tag == baseline.subject) & (table.baselines <= number)
            table["end"] = table.end.mask(lifted & (table.end > baseline.since), baseline.since)
        table = table[table.start <= table.end].sort_values("start")
        return table.drop(columns=["alarmed", "baselines"])

    def sound(self, history: pd.DataFrame) -> pd.DataFrame:
        return exclusions.without(history - shifts(history, self.offsets()), self.excluded())

    def update(self, history: pd.DataFrame, champions: Sequence[Version]) -> None:
        """Once for each state of the data, or every new champion would call for another."""
        baselines, mark = Baselines(self.folder).read(), self.folder / "screened.parquet"
        key = fingerprints.fingerprint(fingerprints.table_fingerprint(history), len(baselines))
        if mark.exists() and parquet.read_table(mark).key[0] == key:
            return
        if champions and len(history):
            found = [s.assign(baselines=len(baselines)) for s in self._alarms(history, champions)]
            table = pd.concat([self._seen(), *found]).sort_values("end", kind="stable")
            # An alarm that goes on is seen again each time, a little longer.
            parquet.write_table(
                table.drop_duplicates(["tag", "start", "baselines"], keep="last"), self._path
            )
        parquet.write_table(pd.DataFrame({"key": [key]}), mark)

    def _alarms(
        self, history: pd.DataFrame, champions: Sequence[Version]
    ) -> Iterator[pd.DataFrame]:
        baselines = Baselines(self.folder).read()
        changed = baselines.until[baselines.subject.isna()].max()
        unanchored = set(history.columns[history.nunique() > 1])
        for champion in champions:
            split, present = champion.split(), champion is champions[-1]
            learned_to = champion.trained_at if split is None else split.end.max()
            if not present and (learned_to < changed or not unanchored):
                continue
            model = replace(cast("SensorValidator", champion.load()), offsets=self.offsets())
            anchors, unanchored = unanchored & set(model.tags), unanchored - set(model.tags)
            with suppress(ModelError):  # it knows none of the tags, or another interval
                if present:
                    yield exclusions.alarmed_stretches(model, history, learned_to)
                elif anchors:
                    found = exclusions.alarmed_stretches(model, history[learned_to:], learned_to)
                    yield found[found.tag.isin(anchors) & found.kind.isin(exclusions.GRADUAL)]
