"""Follows one measuring point: `step(watch, recording) -> watch, assessment`.

The baseline forms from the first running recordings, and then stands. So it cannot take in a slow
degradation.
"""

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from ml_core.vibration.condition import grades
from ml_core.vibration.condition.assessment import Assessment, assess, has_tones
from ml_core.vibration.condition.baseline import (
    DAY_S,
    MOST_MODES,
    Baseline,
    Mode,
    Origin,
    Reference,
)
from ml_core.vibration.condition.indicators import VELOCITY, Indicators
from ml_core.vibration.recording import load_number
from ml_core.vibration.thresholds import DEFAULTS, Thresholds
from ml_core.vibration.train import Train

RECENT = 9


@dataclass(frozen=True)
class Watch:
    """`recent` has the time, duty and rise of the last few recordings. `quietest_db` is the lowest
    rise that has lasted, as after running in. `duties` has the last grades at each speed and load.

    It is `unsettled` while the last one at a known speed and load was not clear, and `mended` from
    a repair until the next such one.
    """

    train: Train
    point: str | None = None
    thresholds: Thresholds = DEFAULTS
    baseline: Baseline = field(default_factory=Baseline)
    recent: list[tuple[float, str, float]] = field(default_factory=list)
    quietest_db: float = 0.0
    unsettled: bool = False
    mended: bool = False
    duties: dict[str, str] = field(default_factory=dict)

    def step(self, recording: str, seen: Indicators, at_s: float) -> tuple[Self, Assessment]:
        found, reference = assess(seen, self.baseline, self.train, self.point, self.thresholds)
        if not found.running:
            return self, found
        if reference and self._is_void(reference, found):
            baseline = self.baseline.replacing(reference.mode, None)
            return replace(self, baseline=baseline, recent=[]).step(recording, seen, at_s)
        duties, duty = dict(self.duties), _duty_of(seen, self.thresholds)
        recent = [each for each in self.recent if at_s - each[0] <= DAY_S]
        quietest_db, exact = self.quietest_db, reference and reference.exact
        if exact and (rise_db := found.rise_db) is not None:
            rises = [rise for _, own, rise in recent if own == duty]
            usual_db = statistics.median(rises or [rise_db])
            found = self._if_severe(found, rise_db, usual_db)
            if len(rises) == RECENT:
                quietest_db = max(min(quietest_db, usual_db), -self.thresholds.running_in_db)
            recent = [*recent, (at_s, duty, round(rise_db, 1))][-RECENT:]
        duties[duty] = grades.followed_by(duties.pop(duty, ""), found.grade)
        return replace(
            self,
            baseline=self._learned(recording, seen, at_s, found, reference),
            recent=recent,
            quietest_db=quietest_db,
            unsettled=found.grade > grades.CLEAR if exact else self.unsettled,
            mended=self.mended and not exact,
            duties=dict(list(duties.items())[-MOST_MODES:]),
        ), _by_duty(found, duties, duty)

    def repaired(self, onset_s: float = math.inf) -> Self:
        """What follows is compared with health, and not with modes that formed under the fault."""
        modes = [
            mode
            for mode in self.baseline.modes
            if mode.origin != "suspect" and (mode.origin != "first" or mode.since_s < onset_s)
        ]
        baseline = replace(self.baseline, modes=modes)
        return type(self)(self.train, self.point, self.thresholds, baseline, mended=True)

    def inheriting(self, modes: Sequence[Mode]) -> Self:
        """Modes that formed from recordings which are no longer there."""
        return replace(self, baseline=replace(self.baseline, modes=[*self.baseline.modes, *modes]))

    def accepted(self, named: Mapping[str, Indicators]) -> Self:
        """The baseline begins anew: from the recordings named, or else from those to come."""
        return replace(self.repaired(), baseline=Baseline(renewed=True)).told("vouched", named)

    def told(self, origin: Origin, recordings: Mapping[str, Indicators]) -> Self:
        """A person has labelled them healthy, or dismissed them as a false alarm."""
        return replace(self, baseline=self.baseline.with_modes(origin, recordings, self.thresholds))

    def saved(self) -> str:
        own = {k: v for k, v in vars(self).items() if k not in ("train", "point", "thresholds")}
        return json.dumps(own | {"baseline": asdict(self.baseline)}, separators=(",", ":"))

    def restored(self, saved: str) -> Self:
        return replace(self, **json.loads(saved) | {"baseline": self.baseline_in(saved)})

    @staticmethod
    def baseline_in(saved: str) -> Baseline:
        return Baseline.restore(json.loads(saved)["baseline"])

    def _is_void(self, reference: Reference, found: Assessment) -> bool:
        """The mode was of the machine at rest, or of a fault that has gone."""
        mode, thresholds = reference.mode, self.thresholds
        if mode.origin not in ("first", "suspect"):
            return False
        if found.grade < grades.SYMPTOM and reference.exact:
            falls = [reference.rise(n, VELOCITY) for n in range(len(mode.usual.channels))]
            least_db = min([found.rise_db or 0, *(fall[0] for fall in falls if fall)])
            if mode.origin == "suspect":
                return found.grade == grades.CLEAR or least_db <= -thresholds.rise_db
            return self.mended and least_db <= -thresholds.rise_db
        started = has_tones(reference.seen, thresholds) and not has_tones(mode.usual, thresholds)
        broad = all(rise >= thresholds.stopped_fall_db for rise in reference.octave_rises([0]))
        return (
            started
            and broad
            and not found.order
            and (found.rise_db or 0) >= thresholds.start_rise_db
        )

    def _if_severe(self, found: Assessment, rise_db: float, usual_db: float) -> Assessment:
        if found.grade != grades.SYMPTOM or not found.has_risen or found.doubtful:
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


def _duty_of(seen: Indicators, thresholds: Thresholds) -> str:
    speed = round(math.log(seen.rpm or 1) / thresholds.mode_speed / 3)
    number = load_number(load := (seen.load or "").casefold())
    step = load if number is None else round(math.log1p(number) / thresholds.mode_load / 2)
    return f"{speed} {step}"


def _by_duty(found: Assessment, duties: Mapping[str, str], duty: str) -> Assessment:
    """A fault may show at one duty alone. Recordings at the others neither outvote nor clear it."""
    found = replace(found, proven=max(found.proven, grades.lasting(duties[duty])))
    if found.grade == grades.CLEAR and any(
        int(own[-1]) >= grades.SYMPTOM for own in duties.values()
    ):
        words = f"{found.evidence}, but it had a symptom when last at another speed or load"
        return replace(found, grade=grades.RAISED, proven=grades.RAISED, evidence=words)
    return found
