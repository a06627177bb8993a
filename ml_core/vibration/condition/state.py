"""A measuring point's state from one recording to the next: `step(state, sighting) -> state`."""

from dataclasses import dataclass, replace

import pandas as pd

from ml_core.vibration.condition import grades
from ml_core.vibration.condition.grades import CLEAR, PERSISTENCE, RAISED, SEVERE, SYMPTOM

LEARNING, OK, ALERT, DANGER = "learning", "ok", "alert", "danger"
HOLD = pd.Timedelta(days=1)  # a fault can hide for a shift
SPARSE = pd.Timedelta(days=5)  # between recordings: too long to wait for a second opinion


@dataclass(frozen=True)
class Sighting:
    """A running recording's grade, of which so much is `proven` whatever came before it.

    A `lone` one has no neighbours to bear it out. It is `known` if there was a baseline.
    """

    time: pd.Timestamp
    grade: int
    lone: bool = False
    proven: int = CLEAR
    known: bool = True


@dataclass(frozen=True)
class PointState:
    """`since` is the onset of the symptoms, and `last_fault` when they last kept up an alert."""

    state: str = LEARNING
    since: pd.Timestamp | None = None
    last_fault: pd.Timestamp | None = None
    grades: str = ""


def step(before: PointState, seen: Sighting, hold: pd.Timedelta = HOLD) -> PointState:
    history = grades.followed_by(before.grades, seen.grade)
    lasting = seen.grade if seen.lone else max(grades.lasting(history), seen.proven)
    since = before.since or (seen.time if seen.grade >= SYMPTOM else None)
    if lasting >= SYMPTOM:
        state = DANGER if lasting == SEVERE or before.state == DANGER else ALERT
        return PointState(state, since, seen.time, history)
    if before.last_fault:
        if lasting == RAISED:
            return replace(before, last_fault=seen.time, grades=history)
        lingers = seen.grade > CLEAR or (not seen.lone and grades.usual(history) > CLEAR)
        if lingers or seen.time - before.last_fault < hold:
            return replace(before, grades=history)
        since = None
    pending = int(max(history[1 - PERSISTENCE :])) >= SYMPTOM
    return PointState(OK if seen.known else LEARNING, since if pending else None, None, history)


def unseen(before: PointState) -> PointState:
    """After a recording that cannot be judged, an alert stands, but health is no longer known."""
    return replace(before, state=LEARNING) if before.state == OK else before
