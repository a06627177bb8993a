"""Splits a history in time, and finds the tags that there is nothing to learn about."""

from collections.abc import Collection

import pandas as pd

METHOD = "by time: the last 15% of the rows"
VALIDATION_FROM = 0.7
TEST_FROM = 0.85
FEWEST_ROWS = 200
FEWEST_READINGS = 20


def chronological(rows: int) -> tuple[int, int]:
    """The first row of the validation period, and of the test period."""
    return int(VALIDATION_FROM * rows), int(TEST_FROM * rows)


def idle_tags(history: pd.DataFrame, needed: Collection[str] = ()) -> dict[str, float | None]:
    """Tags that are constant or next to empty in the training period, with their last value.

    Those that are `needed` may be constant.
    """
    training = history.iloc[: chronological(len(history))[0]]
    constant = (training.min() == training.max()) & ~history.columns.isin(needed)
    idle = (training.count() < FEWEST_READINGS) | constant
    known = {tag: history[tag].dropna() for tag in history.columns[idle]}
    return {tag: float(values.iloc[-1]) if len(values) else None for tag, values in known.items()}
