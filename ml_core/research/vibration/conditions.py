"""Groups recordings by speed and load, and picks the groups that the paper's experiments use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from ml_core.research.vibration.partitions import labels_of
from ml_core.vibration.evaluation.transfer import ends_and_middle, nominal_speeds
from ml_core.vibration.recording import Recording

EVERYTHING = "all recordings"


@dataclass(frozen=True)
class Condition:
    rpm: float | None
    load: str | None

    @property
    def name(self) -> str:
        parts = [self.rpm and f"{self.rpm:g} rpm", self.load and f"load {self.load}"]
        return ", ".join(map(str, filter(None, parts))) or "the rest"

    def rank(self) -> tuple[float, float, str]:
        load = pd.to_numeric(self.load, errors="coerce")
        return self.rpm or 0, 0 if pd.isna(load) else float(load), self.load or ""


@dataclass(frozen=True)
class Conditions:
    """`groups` are those to train on. `varied` lists them by what alone differs: load or speed.

    `benchmark` is one condition that has every class, as in the paper, or else all recordings.
    """

    groups: dict[str, list[Recording]]
    varied: dict[str, list[str]]
    benchmark_name: str
    benchmark: list[Recording]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        found = defaultdict(list)
        speeds = nominal_speeds(recordings)
        several = speeds.nunique(dropna=False) > 1  # one speed is no part of a condition's name
        for recording, rpm in zip(recordings, speeds, strict=True):
            condition = Condition(rpm if several and pd.notna(rpm) else None, recording.load)
            found[condition].append(recording)
        usable = sorted((c for c in found if len(labels_of(found[c])) > 1), key=Condition.rank)
        if not usable or len(found) == 1:
            alone = {EVERYTHING: list(recordings)}
            return cls(alone, {"load": [], "speed": []}, EVERYTHING, list(recordings))

        # The paper's benchmark is its fastest and most loaded condition.
        anchor = max(reversed(usable), key=lambda condition: len(labels_of(found[condition])))
        lines = {
            "load": [c for c in usable if c.rpm == anchor.rpm and c.load],
            "speed": [c for c in usable if c.load == anchor.load and c.rpm],
        }
        lines = {k: ends_and_middle(line) if len(line) > 1 else [] for k, line in lines.items()}
        chosen = {*lines["load"], *lines["speed"]} or set(ends_and_middle(usable))
        complete = labels_of(found[anchor]) == labels_of(recordings)
        return cls(
            {c.name: found[c] for c in usable if c in chosen},
            {factor: [c.name for c in line] for factor, line in lines.items()},
            anchor.name if complete else EVERYTHING,
            found[anchor] if complete else list(recordings),
        )

    def others(self, name: str) -> list[str]:
        """The groups that differ from this one in load alone, or in speed alone."""
        lines = [line for line in self.varied.values() if name in line]
        return [other for line in lines for other in line if other != name]

    def specimens_differ(self) -> bool:
        """Whether some class has other specimens in one group than in another."""
        seen = defaultdict(set)
        for group in self.groups.values():
            for label in labels_of(group):
                seen[label].add(frozenset(r.specimen for r in group if r.label == label))
        return any(len(sets) > 1 for sets in seen.values())
