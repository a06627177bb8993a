"""A measuring point's state from one recording to the next: `step(state, sighting) -> state`."""

from dataclasses import dataclass, replace

import pandas as pd

from ml_core.vibration.condition.assessment import CLEAR, RAISED, SEVERE, SYMPTOM

LEARNING, OK, ALERT, DANGER = "learning", "ok", "alert", "danger"
PERSISTENCE = 5  # recordings, of which most must agree
HOLD = pd.Timedelta(days=1)  # a fault can hide for a shift, or at another load
SPARSE = pd.Timedelta(days=5)  # between recordings: too long to wait for a second opinion


@dataclass(frozen=True)
class Sighting:
    """A running recording's grade. A `lone` one has no neighbours to bear it out.

    A `decisive` symptom cannot be a knock. It is `known` if there was a baseline.
    """

    time: pd.Timestamp
    grade: int
    lone: bool = False
    decisive: bool = False
    known: bool = True


@dataclass(frozen=True)
class PointState:
    """`since` is the onset of the symptoms, and `last_fault` when they last kept up an alert.

    `grades` are those of the last few recordings, a digit each.
    """

    state: str = LEARNING
    since: pd.Timestamp | None = None
    last_fault: pd.Timestamp | None = None
    grades: str = ""


def step(before: PointState, seen: Sighting, hold: pd.Timedelta = HOLD) -> PointState:
    grades = f"{before.grades}{seen.grade}"[-PERSISTENCE:]
    usual = seen.grade if seen.lone else int(sorted(grades.zfill(PERSISTENCE))[PERSISTENCE // 2])
    twice_severe = grades.endswith(2 * str(SEVERE))
    lasting = SEVERE if twice_severe else min(seen.grade, max(usual, SYMPTOM * seen.decisive))
    since = before.since or (seen.time if seen.grade >= SYMPTOM else None)
    if lasting >= SYMPTOM:
        state = DANGER if lasting == SEVERE or before.state == DANGER else ALERT
        return PointState(state, since, seen.time, grades)
    if before.last_fault:
        if lasting == RAISED:
            return replace(before, last_fault=seen.time, grades=grades)
        if max(seen.grade, usual) > CLEAR or seen.time - before.last_fault < hold:
            return replace(before, grades=grades)
        since, grades = None, ""
    pending = int(max(grades[1 - PERSISTENCE :], default=CLEAR)) >= SYMPTOM
    return PointState(OK if seen.known else LEARNING, since if pending else None, None, grades)
