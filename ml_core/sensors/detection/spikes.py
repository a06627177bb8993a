"""Single rows that leap out and back. Each is known one row late, when the tag has come back."""

import numpy as np

from ml_core.sensors.detection.alarms import FAULTY, OK, PROCESS, SHIFTED
from ml_core.sensors.detection.episodes import EITHER, SENSOR, Episode
from ml_core.sensors.detection.grouping import LINK
from ml_core.sensors.detection.window import Estimates, Learned, Window
from ml_core.sensors.runs import leaps


def mark_spikes(
    learned: Learned, window: Window, restarts: np.ndarray, first: int
) -> list[Episode]:
    """Those that the rows from `first` on reveal. Their statuses are set in the window."""
    limits, profile, start = learned.limits, learned.plant.profile, max(0, first - 2)
    residuals = Estimates(learned, window).residuals(start)
    status = window.status[window.span(start)]
    sound = (status == OK) | (status == SHIFTED)
    spiking = (limits.spikes(residuals) > limits.spike) & sound
    spiking &= np.abs(leaps(residuals.values)) * profile.scale > profile.usual_leap
    if (upset := status == PROCESS).any():  # its estimate has lost a partner to an upset
        spiking &= ~upset[:, profile.partners].any(axis=2)
    status[spiking], episodes = FAULTY, []
    for n in np.flatnonzero(spiking.any(axis=1)).tolist():
        row, tags = start + n, np.flatnonzero(spiking[n] & (start + n >= restarts)).tolist()
        group = f"{LINK} {row}" if len(tags) > 1 else ""
        causes = np.where(learned.plant.roles.contradicted(sound[n] & ~spiking[n]), SENSOR, EITHER)
        episodes += [
            Episode(t, "spike", row, row, row + 1, row, row, str(causes[t]), group, closed=row + 1)
            for t in tags
        ]
    return episodes
