"""Cleaned readings: one is replaced only where its estimate is the likelier to be right."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ml_core.sensors.detection.alarms import STATUSES, Alarm
from ml_core.sensors.detection.episodes import EQUIPMENT, SENSOR

KEPT = ("ok", "missing", "doubtful", "equipment", "unmonitored", "shifted", "stopped")
FLAGS = (*KEPT, "replaced", "removed")
OK, MISSING, DOUBTFUL, ABNORMAL, _, _, _, REPLACED, REMOVED = range(len(FLAGS))
RENAMED = {"suspect": "doubtful", "faulty": "doubtful", "process": "equipment"}
OF_STATUS = np.array([FLAGS.index(RENAMED.get(status, status)) for status in STATUSES], np.int8)


def cleaned(
    times: pd.DatetimeIndex,
    tags: list[str],
    columns: dict[str, np.ndarray],
    alarms: Iterable[Alarm],
) -> tuple[np.ndarray, np.ndarray]:
    """Values, and flags as places in FLAGS, from a validation's `columns`. All are (times, tags).

    An alarm counts from its onset, which is earlier than any status could show it.
    """
    measured, flags = columns["measured"], OF_STATUS[columns["status"]]
    departs = (measured < columns["low"]) | (measured > columns["high"])
    repeats = np.diff(measured, axis=0, prepend=np.nan) == 0
    at_fault, places = np.zeros(measured.shape, bool), {tag: n for n, tag in enumerate(tags)}
    for alarm in alarms:
        for part in (part for part in alarm.parts if part.tag in places):
            rows = times.slice_indexer(
                alarm.start, None if part.ongoing else pd.Timestamp(part.end)
            )
            column = places[part.tag]
            own = flags[rows, column]
            shows = departs[rows, column] | (own == DOUBTFUL)
            if alarm.kind == "spike":  # the rows between two spikes are sound
                shows = own == DOUBTFUL
            if alarm.cause == SENSOR and not alarm.also:
                at_fault[rows, column] |= shows | (repeats[rows, column] & (alarm.kind == "stuck"))
            else:
                own[shows & (own == OK)] = ABNORMAL if alarm.cause == EQUIPMENT else DOUBTFUL
    replaced = at_fault & columns["sound_estimate"]
    flags[at_fault], flags[np.isnan(measured)], flags[replaced] = REMOVED, MISSING, REPLACED
    return np.where(replaced, columns["estimate"], np.where(at_fault, np.nan, measured)), flags
