"""What the site file and the exports say of a monitor's tags."""

import json
import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from data_contracts.lake.exports import ExportStore
from ml_core.sensors.tags import Declared, Tag, Vouched
from pipelines.sensors.settings import SensorsSettings
from pipelines.sensors.tags import GroupSettings, TagSettings, fits, matching
from pipelines.site.monitor import Monitor


class Legend:
    def __init__(self, monitor: Monitor) -> None:
        assert isinstance(monitor.settings, SensorsSettings)
        self.monitor, self.settings = monitor, monitor.settings
        self._known: dict[str, TagSettings] = {}

    def of(self, tag: str) -> TagSettings:
        """The keys of every table whose pattern fits it, and those of its own table on top."""
        if tag not in self._known:
            tables, keys = self.settings.tags, dict[str, Any]()
            for pattern in sorted((p for p in tables if fits(tag, p)), key=tag.__eq__):
                keys |= tables[pattern].model_dump(exclude_unset=True)
            self._known[tag] = TagSettings.model_construct(**keys)
        return self._known[tag]

    @cached_property
    def _exported(self) -> dict[str, str]:
        facts = ExportStore(self.monitor.folder).catalogue(["facts"]).facts.dropna().unique()
        return {k: v for text in facts for k, v in json.loads(text)["units"].items() if v}

    def unit(self, tag: str | None) -> str | None:
        return (self.of(tag).unit or self._exported.get(tag)) if isinstance(tag, str) else None

    def units(self, tags: Sequence[str], times: int) -> pd.Categorical:
        """For a table that has each of these tags at each time."""
        own = pd.Categorical(pd.array([self.unit(tag) for tag in tags], "str"))
        return own.take(list(range(len(tags))) * times)

    def amount(self, tag: str, size: float) -> str:
        number = f"{float(f'{size:.3g}'):,.12g}"
        return f"{number} {self.unit(tag) or ''}".rstrip()

    def title(self, tag: str) -> str:
        return f"{tag} ({said})" if (said := self.of(tag).description) else tag

    def group_of(self, tags: Collection[str]) -> str | None:
        """The first declared group that has them all."""
        for name, group in self.settings.groups.items():
            if tags and all(any(fits(tag, pattern) for pattern in group.tags) for tag in tags):
                return name
        return None

    def learned(self, history: pd.DataFrame) -> pd.DataFrame:
        """Without the ignored tags and the excluded periods."""
        for number, period in enumerate(self.settings.exclude):
            tags = matching(period.tags, history.columns, self._where(f"exclude.{number}.tags"))
            first, last = self.settings.utc(period.start), self.settings.utc(period.end, True)
            history = history.copy()
            history.loc[first:last, tags] = math.nan
        return history.drop(columns=[t for t in history if self.of(t).ignore]).dropna(how="all")

    def declared(self, tags: Collection[str], vouched: list[Vouched]) -> Declared:
        """What a training is told. `tags` are all of the history's."""
        matching(self.settings.tags, tags, self._where("tags"))
        read = [tag for tag in tags if not self.of(tag).ignore]
        stated = {}
        for name in read:
            own = self.of(name)
            low, high = (v if math.isfinite(v) else None for v in own.limits or (math.inf,) * 2)
            if (tag := Tag(own.type, low, high, own.tolerance)) != Tag():
                stated[name] = tag
        groups = {self._where(f"groups.{name}"): g for name, g in self.settings.groups.items()}
        if running := self.settings.running:
            groups[f"monitors.{self.monitor.name}"] = GroupSettings(tags=["*"], running=running)
        return Declared(stated, [g.declared(read, where) for where, g in groups.items()], vouched)

    def _where(self, key: str) -> str:
        return f"monitors.{self.monitor.name}.{key}"
