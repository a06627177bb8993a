"""Single rows that leap out and back. Each is known one row late, when the tag has come back."""

import numpy as np

from ml_core.sensors.detection.alarms import FAULTY, OK, PROCESS
from ml_core.sensors.detection.cusums import Cusums
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.window import Learned, Window
from ml_core.sensors.runs import leaps


def mark_spikes(learned: Learned, window: Window, cusums: Cusums, first: int) -> list[Episode]:
    """Those that the rows from `first` on reveal. Their statuses are set in the window."""
    limits, profile, start = learned.limits, learned.profile, max(0, first - 2)
    residuals, status = window.residuals(start), window.status[window.span(start)]
    spiking = (limits.spikes(residuals) > limits.spike) & (status == OK)
    spiking &= np.abs(leaps(residuals.values)) * profile.scale > profile.usual_leap
    episodes = []
    for row in (start + np.flatnonzero(spiking.any(axis=1))).tolist():
        tags = np.flatnonzero(spiking[row - start]).tolist()
        process = len(tags) >= limits.settings.upset_tags(len(learned.tags))
        status[row - start, tags] = PROCESS if process else FAULTY
        episodes += [
            Episode(tag, "spike", row, row, row + 1, row, row, ongoing=False)
            for tag in ([None] if process else tags)
            if row >= cusums.restart_of(tag)
        ]
    return episodes
