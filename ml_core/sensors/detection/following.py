"""Follows an episode that is on, row by row, until a day has passed without its fault."""

import numpy as np

from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.settings import DetectionSettings


def follow(
    episode: Episode, row: int, reading: float, steps: np.ndarray, settings: DetectionSettings
) -> None:
    """`steps` are the increments of the tag's tests at this row, with the hysteresis."""
    shown = float(steps[: None if episode.test == "noise" else 2].max())
    if episode.test == "stuck" and not steps.any():  # it has no estimate, so only moving counts
        shown = settings.least_increment
    episode.relapse = min(max(episode.relapse + shown, 0), settings.relapse)
    # A dead sensor agrees with its estimate whenever the plant happens to be at that value.
    unmoved = reading == episode.reading and not episode.quiet
    # One that was taken over with no earlier reading cannot be seen to move until its second.
    unseen = episode.test == "stuck" and episode.reading is None
    if episode.relapse == settings.relapse or unmoved:
        episode.stop, episode.quiet, episode.reading = row + 1, 0, reading
    elif unseen:
        episode.reading = reading
    else:
        episode.quiet += 1
