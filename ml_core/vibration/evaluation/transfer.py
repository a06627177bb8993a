"""What to expect at a speed or a load that training has not seen: each is held out in turn."""

from collections.abc import Callable, Sequence

import pandas as pd

from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp.windows import evenly_spaced
from ml_core.vibration.evaluation.scores import answers
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import DEFAULTS

MOST_HELD_OUT = 3  # of the speeds, and of the loads: the ends and the middle
CLIPS_PER_CLASS = 12


def transfer_scores(
    recordings: Sequence[Recording], fit: Callable[[list[Recording]], Diagnoser]
) -> pd.DataFrame:
    """A row per speed or load, scored on the classes that the others also have."""
    rows = []
    loads = pd.Series([r.load for r in recordings], dtype="str")
    for condition, values in (("speed", nominal_speeds(recordings)), ("load", loads)):
        distinct = sorted(values.dropna().unique())
        if len(distinct) < 2:
            continue
        for value in ends_and_middle(distinct):
            training = [
                r
                for r, own in zip(recordings, values, strict=True)
                if pd.notna(own) and own != value
            ]
            labels = {recording.label for recording in training}
            test = [
                r
                for r, own in zip(recordings, values, strict=True)
                if own == value and r.label in labels
            ]
            if test:
                shares = answers(fit(training), test, CLIPS_PER_CLASS)
                right = (
                    shares[["best_guess", "verdict"]]
                    .eq(shares.truth, axis=0)
                    .groupby(shares.truth)
                    .mean()
                )
                name = f"{value:g} rpm" if condition == "speed" else f"load {value}"
                rows.append((name, condition, *right.mean(), len(right)))
    columns = ["held_out", "condition", "balanced_accuracy", "verdict_right", "classes"]
    return pd.DataFrame(rows, columns=columns).set_index("held_out")


def ends_and_middle[T](ordered: Sequence[T]) -> list[T]:
    return [ordered[pick] for pick in evenly_spaced(len(ordered) - 1, MOST_HELD_OUT)]


def nominal_speeds(recordings: Sequence[Recording]) -> pd.Series:
    """Speeds that a nominal figure cannot tell apart count as one: the lowest of them."""
    group, lowest = {}, 0.0
    for rpm in sorted({recording.rpm for recording in recordings if recording.rpm}):
        lowest = lowest if rpm <= lowest * (1 + DEFAULTS.speed_error) else rpm
        group[rpm] = lowest
    return pd.Series([recording.rpm for recording in recordings], dtype=float).map(group)
