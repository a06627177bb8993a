"""A machine's state from one recording to the next: `step(state, recording) -> state`."""

from dataclasses import dataclass, replace
from datetime import timedelta

import pandas as pd

LEARNING, OK, ALERT, DANGER = "learning", "ok", "alert", "danger"
BASELINE_RECORDINGS = 20
DANGER_RISE = 4  # of the RMS over its baseline, which is 12 dB


@dataclass(frozen=True)
class MachineState:
    """`since` is the onset of the fault that stands, and `last_fault` the last sight of it."""

    state: str = LEARNING
    since: pd.Timestamp | None = None
    last_fault: pd.Timestamp | None = None
    baseline_rms: float | None = None
    baseline_count: int = 0


def step(
    before: MachineState, time: pd.Timestamp, faulty: bool, rms: float | None, hold: timedelta
) -> MachineState:
    """For a usable recording. A healthy one ends a fault only `hold` after that last showed.

    The RMS never raises a fault, and never ends one. It only tells how urgent one is.
    """
    if faulty:
        baseline = before.baseline_rms or rms
        risen = rms and baseline and rms >= DANGER_RISE * baseline
        state = DANGER if risen or before.state == DANGER else ALERT
        return MachineState(state, before.since or time, time, baseline, before.baseline_count)
    if before.last_fault and (time <= before.last_fault or time - before.last_fault < hold):
        return before
    after, count = replace(before, state=OK, since=None, last_fault=None), before.baseline_count
    if not rms or count >= BASELINE_RECORDINGS:
        return after
    mean = ((before.baseline_rms or 0) * count + rms) / (count + 1)
    return replace(after, baseline_rms=mean, baseline_count=count + 1)
