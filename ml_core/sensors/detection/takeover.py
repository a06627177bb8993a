"""How a new model takes over from another: with the last readings and the standing alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml_core.sensors.detection.alarms import Alarm, as_json
from ml_core.sensors.detection.cusums import Cusums
from ml_core.sensors.detection.detector import Detector
from ml_core.sensors.detection.episodes import Episode


def warm(detector: Detector, values: np.ndarray, times: np.ndarray) -> None:
    """Takes in rows without judging them."""
    state, profile, first = detector.state, detector.learned.profile, detector.state.window.stop
    screened, repeated = state.screens.advance(values, first, profile, detector.settings)
    failed = np.any([answer.failed for answer in screened.values()], axis=0)
    state.window.add(times, profile.standardised(values), failed)
    state.clock.add(first, times)
    unknown = np.full_like(values, np.nan)
    state.evidence.add(unknown, unknown, repeated)
    state.cusums = Cusums.empty(values.shape[1], state.window.stop)
    detector.trim()


def inherit(detector: Detector, standing: Sequence[Alarm], interval_s: float) -> None:
    """Each alarm goes on as an episode that has yet to show in a row of this model's."""
    state, tags, now = detector.state, detector.learned.tags, detector.state.window.stop
    for alarm in sorted(standing, key=lambda alarm: alarm.start):
        record = as_json(alarm)
        name, record["ongoing"] = record["tag"], True
        if name is not None and name not in tags:
            state.unwatched.append(record)
            continue
        latest = max(alarm.end, state.clock.time_of(now - 1)) if now else alarm.end
        start = now - 1 - round((latest - alarm.start).total_seconds() / interval_s)
        tag = None if name is None else tags.index(name)
        episode = Episode(tag, record["kind"], start, now, now, start, now, inherited=record)
        if tag is not None:
            _resume(detector, episode, tag, record)
        state.episodes.append(episode)
    detector.ledger.mark_symptoms()


def _resume(detector: Detector, episode: Episode, tag: int, record: dict[str, Any]) -> None:
    screens, window, learned = detector.state.screens, detector.state.window, detector.learned
    episode.also = [learned.tags.index(name) for name in record["also"] if name in learned.tags]
    if episode.cause == "dropout" and (screens.gap_rows[tag] or np.isnan(screens.reading[tag])):
        episode.screened = True
        screens.gap_rows[tag] = max(screens.gap_rows[tag], learned.profile.gap_limit[tag])
        return
    if episode.cause == "spike":  # only a leap beyond reach is a spike that goes on
        episode.cause = "unreachable"
    reading = float(learned.profile.standardised(screens.reading)[tag])
    episode.reading = None if np.isnan(reading) else reading
    episode.relapse = detector.settings.relapse
    window.trusted[window.span(episode.start), tag] = False
