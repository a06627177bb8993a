"""Follows an episode that is on, row by row, until a day has passed without its fault."""

import numpy as np

from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.settings import DetectionSettings


def follow_tag(
    episode: Episode, row: int, reading: float, steps: np.ndarray, settings: DetectionSettings
) -> None:
    """`steps` are the increments of the tag's tests at this row."""
    shown = float(steps[: None if episode.cause == "noise" else 2].max())
    if episode.cause == "stuck" and not steps.any():  # it has no estimate, so only moving counts
        shown = settings.least_increment
    episode.relapse = min(max(episode.relapse + shown + settings.hysteresis, 0), settings.relapse)
    # A dead sensor agrees with its estimate whenever the plant happens to be at that value.
    unmoved = reading == episode.reading and not episode.quiet
    # One that was taken over with no earlier reading cannot be seen to move until its second.
    unseen = episode.cause == "stuck" and episode.reading is None
    if episode.relapse == settings.relapse or unmoved:
        episode.stop, episode.quiet, episode.reading = row + 1, 0, reading
    elif unseen:
        episode.reading = reading
    else:
        episode.quiet += 1


def follow_process(
    episode: Episode, row: int, heights: np.ndarray, steps: np.ndarray, settings: DetectionSettings
) -> None:
    """`steps` are the increments (tests, tags) at this row."""
    if not steps.any():  # a gap
        return
    involved = (heights > settings.involved_height) & (steps.max(axis=0) > 0)
    if np.count_nonzero(involved) >= settings.upset_tags(len(heights)) - 1:
        episode.stop, episode.quiet = row + 1, 0
    else:
        episode.quiet += 1
