"""How a new model takes over from another: with the last readings and the standing alarms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ml_core.sensors.detection import ageing
from ml_core.sensors.detection.alarms import Alarm, Part, as_json
from ml_core.sensors.detection.cusums import Cusums
from ml_core.sensors.detection.detector import Detector
from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.grouping import AGEING, DROPOUT, LINK, PROCESS

TESTS = {"spike": "unreachable", "limit": "outside"}  # only these make such an alarm go on


def warm(detector: Detector, values: np.ndarray, times: np.ndarray) -> None:
    """Takes in rows without judging them."""
    state, plant, first = detector.state, detector.learned.plant, detector.state.window.stop
    screened, repeated = state.screens.advance(values, first, plant, detector.settings)
    failed = np.any([own.failed for test, own in screened.items() if test != "limit"], axis=0)
    state.window.add(times, plant.profile.standardised(values), failed)
    state.clock.add(first, times)
    unknown = np.full_like(values, np.nan)
    state.evidence.add(unknown, unknown, repeated)
    state.cusums = Cusums.empty(values.shape[1], state.window.stop)
    detector.trim()


def inherit(detector: Detector, standing: Sequence[Alarm]) -> None:
    """Each alarm goes on as episodes that have yet to show in a row of this model's."""
    state, learned, now = detector.state, detector.learned, detector.state.window.stop
    for number, record in enumerate(sorted(map(as_json, standing), key=lambda a: a["start"])):
        alarm = Alarm.from_json(record := record | {"ongoing": True})
        parts = [part for part in alarm.parts if part.ongoing and part.tag in learned.tags]
        if not alarm.parts:  # a released version's process alarm, which covered every tag
            parts = [Part(tag, 0.0, None, record["end"], True) for tag in learned.tags]
        if not parts:
            state.unwatched.append(record)
        latest = max(alarm.end, state.clock.time_of(now - 1)) if now else alarm.end
        start = now - 1 - round((latest - alarm.start).total_seconds() / learned.interval_s)
        family = alarm.kind if alarm.kind in (PROCESS, AGEING, DROPOUT) else LINK
        for part in parts:
            tag, test = learned.tags.index(part.tag), TESTS.get(alarm.kind, alarm.kind)
            episode = Episode(tag, test, start, now, now, start, now, alarm.cause, inherited=record)
            episode.group = "" if alarm.tag else f"{family} {now} {number}"
            episode.also = [learned.tags.index(t) for t in alarm.also if t in learned.tags]
            state.episodes.append(episode)
            if part.shift is None:
                _resume(detector, episode)
            else:
                ageing.settle(state, episode, part.shift / learned.plant.profile.scale[tag])
                unseen_s = (latest - pd.Timestamp(part.end)).total_seconds()
                episode.quiet = max(0, int(unseen_s / learned.interval_s) // learned.period)


def _resume(detector: Detector, episode: Episode) -> None:
    screens, window, tag = detector.state.screens, detector.state.window, episode.tag
    profile = detector.learned.plant.profile
    if episode.test == "dropout" and (screens.gap_rows[tag] or np.isnan(screens.reading[tag])):
        episode.screened = True
        screens.gap_rows[tag] = max(screens.gap_rows[tag], profile.gap_limit[tag])
        return
    low, high = detector.learned.plant.roles.limits[tag]
    if episode.test == "outside" and not np.isnan([low, high]).all():
        episode.test, episode.screened = "limit", True
        return
    reading = float(profile.standardised(screens.reading)[tag])
    episode.reading = None if np.isnan(reading) else reading
    episode.relapse = detector.settings.relapse
    window.trusted[window.span(episode.start), tag] = False
