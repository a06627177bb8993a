"""Follows one measuring point: `step(watch, recording) -> watch, assessment`.

The baseline forms from the first running recordings, and then stands. So it cannot take in a slow
degradation.
"""

import json
import math
import statistics
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from ml_core.vibration.condition import assessment as grades
from ml_core.vibration.condition.assessment import Assessment, assess, has_tones
from ml_core.vibration.condition.baseline import DAY_S, Baseline, Origin, Reference
from ml_core.vibration.condition.indicators import Indicators
from ml_core.vibration.thresholds import DEFAULTS, Thresholds
from ml_core.vibration.train import Train

RECENT = 9


@dataclass(frozen=True)
class Watch:
    """`recent` has the time and the rise of the last few recordings, and `quietest_db` the lowest
    rise that has lasted, as after running in.

    It is `unsettled` while the last one at a known speed and load was not clear.
    """

    train: Train
    point: str | None = None
    thresholds: Thresholds = DEFAULTS
    baseline: Baseline = field(default_factory=Baseline)
    recent: list[tuple[float, float]] = field(default_factory=list)
    quietest_db: float = 0.0
    unsettled: bool = False

    def step(self, recording: str, seen: Indicators, at_s: float) -> tuple[Self, Assessment]:
        found, reference = assess(seen, self.baseline, self.train, self.point, self.thresholds)
        if not found.running:
            return self, found
        if reference and self._is_void(reference, found):
            baseline = self.baseline.replacing(reference.mode, None)
            return replace(self, baseline=baseline, recent=[]).step(recording, seen, at_s)
        recent = [(at, rise) for at, rise in self.recent if at_s - at <= DAY_S]
        quietest_db, exact = self.quietest_db, reference and reference.exact
        if exact and (rise_db := found.rise_db) is not None:
            usual_db = statistics.median([rise for _, rise in recent] or [rise_db])
            found = self._if_severe(found, rise_db, usual_db)
            if len(recent) == RECENT:
                quietest_db = max(min(quietest_db, usual_db), -self.thresholds.running_in_db)
            recent = [*recent, (at_s, round(rise_db, 1))][-RECENT:]
        return replace(
            self,
            baseline=self._learned(recording, seen, at_s, found, reference),
            recent=recent,
            quietest_db=quietest_db,
            unsettled=found.grade > grades.CLEAR if exact else self.unsettled,
        ), found

    def repaired(self, onset_s: float = math.inf) -> Self:
        """What follows is compared with health, and not with modes that formed under the fault."""
        modes = [
            mode
            for mode in self.baseline.modes
            if mode.origin != "suspect" and (mode.origin != "first" or mode.since_s < onset_s)
        ]
        return type(self)(
            self.train, self.point, self.thresholds, replace(self.baseline, modes=modes)
        )

    def accepted(self, named: Mapping[str, Indicators]) -> Self:
        """The baseline begins anew: from the recordings named, or else from those to come."""
        return replace(self.repaired(), baseline=Baseline(renewed=True)).told("vouched", named)

    def told(self, origin: Origin, recordings: Mapping[str, Indicators]) -> Self:
        """A person has labelled them healthy, or dismissed them as a false alarm."""
        return replace(self, baseline=self.baseline.with_modes(origin, recordings, self.thresholds))

    def saved(self) -> str:
        parts = asdict(self.baseline), self.recent, self.quietest_db, self.unsettled
        return json.dumps(parts, separators=(",", ":"))

    def restored(self, saved: str) -> Self:
        baseline, *rest = json.loads(saved)
        return type(self)(
            self.train, self.point, self.thresholds, Baseline.restore(baseline), *rest
        )

    @staticmethod
    def baseline_in(saved: str) -> Baseline:
        return Baseline.restore(json.loads(saved)[0])

    def _is_void(self, reference: Reference, found: Assessment) -> bool:
        """The mode was of the machine at rest, or of a fault that has gone."""
        mode, thresholds, rise_db = reference.mode, self.thresholds, found.rise_db or 0
        if mode.origin == "suspect" and found.grade < grades.SYMPTOM:
            return rise_db <= -thresholds.rise_db
        started = has_tones(reference.seen, thresholds) and not has_tones(mode.usual, thresholds)
        return started and mode.is_young(thresholds) and rise_db >= thresholds.start_rise_db

    def _if_severe(self, found: Assessment, rise_db: float, usual_db: float) -> Assessment:
        if found.grade != grades.SYMPTOM or not found.has_risen:
            return found
        if rise_db - usual_db >= self.thresholds.sudden_rise_db:
            words = f"the overall level has risen {rise_db - usual_db:.0f} dB within a day"
        elif rise_db - self.quietest_db >= self.thresholds.danger_rise_db and self.quietest_db:
            words = f"the overall level is {rise_db - self.quietest_db:.0f} dB over its quietest"
        else:
            return found
        return replace(found, grade=grades.SEVERE, evidence=f"{found.evidence}; {words}")

    def _learned(
        self,
        recording: str,
        seen: Indicators,
        at_s: float,
        found: Assessment,
        reference: Reference | None,
    ) -> Baseline:
        """A fault from day one forms a suspect mode, so that its worsening shows."""
        origin: Origin = "suspect" if found.grade >= grades.SYMPTOM else "first"
        if not reference:
            return self.baseline.begun(origin, recording, seen, at_s, self.thresholds)
        mode = reference.mode
        if found.has_risen or (origin == "suspect" and mode.origin != "suspect"):
            return self.baseline
        if reference.exact:
            grown = mode.grown(recording, seen, at_s, self.thresholds) if mode.members else mode
            return self.baseline.replacing(mode, grown)
        if self.unsettled and mode.origin != "suspect":
            return self.baseline
        return self.baseline.begun(origin, recording, seen, at_s, self.thresholds)
