"""How a machine, or one of its points, stands: its state, and the one recording that shows it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.condition.state import OK
from ml_core.vibration.diagnosis import UNKNOWN
from pipelines.reports import subjects
from pipelines.reports.pages import page_name
from pipelines.vibration import terms, wording


def verdict(row: Mapping[str, Any]) -> str:
    """In words. Rows are from `ByMachine.read`, as they are throughout."""
    faulty = (row["grade"] or 0) >= SYMPTOM
    if row["strongest_at"] and faulty:
        return f"from {row['strongest_at']}"
    if row["running"] is False:
        return subjects.AT_REST
    unsure = row["verdict"] == UNKNOWN and row["grade"] is not None and not faulty
    forming = unsure and row["state"] != OK
    return subjects.LEARNING if forming else wording.spelt_out(row["verdict"])


def telling(rows: pd.DataFrame) -> pd.DataFrame:
    """Each sensor's last recording that was judged: the worst first, and of equals the latest."""
    judged = rows.series.where(rows.grade.notna())
    last = rows[judged.notna() & ~judged.duplicated(keep="last")]
    keys = [-np.arange(len(last)), -last.health_index, last.strongest_at.notna(), _urgency(last)]
    return last.iloc[np.lexsort(keys)]


def summary(rows: pd.DataFrame) -> dict[str, Any]:
    """As a row of `tables.SUBJECTS`, with the telling `recording`."""
    last = rows.loc[~rows.series.duplicated(keep="last"), ["state", "renewed", "running"]]
    state = subjects.BY_URGENCY[_urgency(last).min()]
    resting = last.running.eq(False).fillna(False).all()
    shown = worst.head(1) if len(worst := telling(rows)) else rows.tail(1)
    (row,) = tables.records(shown)
    course = rows.health_index[rows.series == row["series"]].dropna()
    level = row["health_index"]
    return {
        "name": row["name"],
        "kind": "machine",
        "page": page_name("machine", row["name"]),
        "description": row["point"],
        "state": subjects.AT_REST
        if resting and state in (subjects.OK, subjects.LEARNING)
        else state,
        "owner": row["name"],
        "summary": verdict(row),
        "judged_at": row["time"],
        "last": rows["at"].max(),
        "latest": None if level is None else f"{terms.HEALTH_INDEX.lower()} {level:.2f}",
        "recent": subjects.as_recent(course.tail(subjects.RECENT)),
        "recording": row["recording"],
    }


def _urgency(rows: pd.DataFrame) -> np.ndarray:
    states = np.where(rows.renewed, "repaired", rows.state)
    return np.asarray(pd.Index(subjects.BY_URGENCY).get_indexer(states))
