"""Turns the state's episodes into alarms, and lets go of those that nothing can change any more."""

from dataclasses import replace

import numpy as np

from ml_core.sensors.detection.alarms import Alarm, characterise
from ml_core.sensors.detection.episodes import Episode, folded, merged
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.window import Learned


class Ledger:
    def __init__(self, learned: Learned, state: State) -> None:
        self.learned, self.state, self.settings = learned, state, learned.limits.settings

    def pending(self) -> list[Alarm]:
        own = map(self._alarm, merged(self.state.episodes, self.learned.day))
        return [*own, *map(Alarm.from_json, self.state.unwatched)]

    def settle(self) -> list[Alarm]:
        """Takes out the alarms that no later episode can join."""
        state, day = self.state, self.learned.day
        self.mark_symptoms()
        # An upset that is on may yet grow over what came after it.
        upsets = [e.stop for e in state.episodes if e.tag is None and e.ongoing]
        watermark = min([state.cusums.watermark, *upsets])
        earliest = state.screens.earliest_start(self.learned.profile).clip(max=watermark)
        final = {
            event: episodes
            for event, episodes in merged(state.episodes, day).items()
            if not event.ongoing
            and event.stop + day < (watermark if event.tag is None else earliest[event.tag])
        }
        gone = {episode for episodes in final.values() for episode in episodes}
        state.episodes = [e for e in state.episodes if e not in gone]
        return [self._alarm(event) for event in final]

    def mark_symptoms(self) -> None:
        """What rests or leaps during an upset is part of the upset."""
        state, lead = self.state, self.settings.symptom_lead_rows
        upsets = [(e.joins_from - lead, e.stop) for e in state.episodes if e.tag is None]
        for e in state.episodes:
            if e.tag is not None and e.cause in ("stuck", "spike") and not e.inherited:
                e.symptom |= any(start <= e.start < stop for start, stop in upsets)
                e.symptom |= e.cause == "stuck" and e.start == state.symptomatic_rests[e.tag]
        state.episodes = [e for e in state.episodes if e.ongoing or not e.symptom]
        # A rest may fail its screen long after the upset in which it began is final.
        rests = state.screens.rest_start
        explained = rests == state.symptomatic_rests
        for start, stop in upsets:
            explained |= (start <= rests) & (rests < stop)
        state.symptomatic_rests = np.where(explained, rests, -1).tolist()

    def end(self, name: str | None) -> list[Alarm]:
        """Takes out the alarms of a tag, or of the process, and starts its tests afresh."""
        state, tags = self.state, self.learned.tags
        alarms = [Alarm.from_json(alarm) for alarm in state.unwatched if alarm["tag"] == name]
        state.unwatched = [alarm for alarm in state.unwatched if alarm["tag"] != name]
        if name is None or name in tags:
            tag = None if name is None else tags.index(name)
            own = [e for e in state.episodes if e.tag == tag]
            alarms += map(self._alarm, merged(own, self.learned.day))
            state.episodes = [e for e in state.episodes if e.tag != tag]
            state.cusums.restart(tag, state.window.stop)
            if tag is not None:
                state.screens.restart(tag)
                # Else a replay would hold the old fault against the tag.
                state.window.tested[~state.window.trusted[:, tag], tag] = np.nan
                for episode in (e for e in state.episodes if e.ongoing):
                    episode.also = [rival for rival in episode.also if rival != tag]
        return [replace(alarm, ongoing=False) for alarm in alarms]

    def trim(self) -> None:
        """Forgets the residuals that no episode, present or to come, can ask for."""
        state, screens, now = self.state, self.state.screens, self.state.window.stop
        oldest = now - self.settings.sketch_rows
        rows_to_stuck = np.floor(screens.rest_limit) - screens.rest_rows
        rests = np.maximum(screens.rest_start, oldest + rows_to_stuck.clip(min=0))
        rests[screens.rest_start == state.symptomatic_rests] = now
        onsets = state.cusums.onsets.min(axis=0)
        since = np.minimum(onsets.clip(min=state.cusums.kept_from(now, self.settings)), rests)
        for episode in state.episodes:
            if episode.tag is not None and not episode.symptom:
                since[episode.tag] = min(since[episode.tag], episode.kept_from)
        state.evidence.trim(self.settings.replayed_rows, since)

    def compact(self) -> None:
        """Sums up what is old. This loses detail, so it must happen at fixed row numbers."""
        state, most, day = self.state, self.settings.sketch_rows, self.learned.day
        state.episodes = folded(state.episodes, state.window.stop - most, day)
        events = [event for event in merged(state.episodes, day) if event.tag is not None]
        state.evidence.thin(events, most)
        edges = [row for episode in state.episodes for row in (episode.start, episode.stop - 1)]
        runs = state.screens.rest_start, state.screens.gap_start
        sums = state.cusums.onsets.ravel(), state.cusums.restarts
        state.clock.thin(most, np.concatenate([np.array(edges, int), *runs, *sums]))

    def _alarm(self, event: Episode) -> Alarm:
        state, tags = self.state, self.learned.tags
        kind, onset, size, seen = "process", event.start, None, 0
        if event.tag is not None:
            samples = state.evidence.of(event)
            kind, onset, size = characterise(event, samples, self.settings)
            onset = max(onset, min(event.start, state.cusums.restart_of(event.tag)))
            seen, size = len(samples), size and float(f"{size:.4g}")
        name, also = None if event.tag is None else tags[event.tag], [tags[t] for t in event.also]
        if not event.inherited:
            start, end = state.clock.time_of(onset), state.clock.time_of(event.stop - 1)
            return Alarm(name, kind, start, end, size, also, event.ongoing)
        alarm = replace(Alarm.from_json(event.inherited), also=also, ongoing=event.ongoing)
        if event.stop > event.raised:
            alarm = replace(alarm, end=state.clock.time_of(event.stop - 1))
        missed = event.stop - event.raised if kind == "dropout" else 0
        if max(seen, missed) >= self.learned.day:
            return replace(alarm, kind=kind, size=size)
        return alarm
