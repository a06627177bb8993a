"""Turns the state's episodes into alarms, and lets go of those that nothing can change any more."""

from dataclasses import replace

import numpy as np

from ml_core.sensors.detection import causes
from ml_core.sensors.detection.alarms import Alarm, Part, continued
from ml_core.sensors.detection.episodes import Episode, folded, merged
from ml_core.sensors.detection.grouping import AGEING, PROCESS, family_of
from ml_core.sensors.detection.kinds import characterise
from ml_core.sensors.detection.state import State
from ml_core.sensors.detection.window import Learned

Events = dict[Episode, list[Episode]]
"""The events of one alarm, a tag each, with the episodes that each is made of."""


class Ledger:
    def __init__(self, learned: Learned, state: State) -> None:
        self.learned, self.state, self.settings = learned, state, learned.limits.settings
        self.pauses = learned.pauses

    def pending(self) -> list[Alarm]:
        own = map(self._alarm, self._gathered(self.state.episodes))
        return [*own, *map(Alarm.from_json, self.state.unwatched)]

    def settle(self) -> list[Alarm]:
        """Takes out the alarms that no later episode can join."""
        state = self.state
        earliest = state.screens.earliest_start(self.learned.plant.profile)
        earliest = earliest.clip(max=state.cusums.watermark)
        final = [
            events
            for events in self._gathered(state.episodes)
            if not any(e.ongoing or e.reach(self.pauses) >= earliest[e.tag] for e in events)
        ]
        gone = {episode for events in final for own in events.values() for episode in own}
        state.episodes = [e for e in state.episodes if e not in gone]
        return list(map(self._alarm, final))

    def end(self, name: str | None) -> list[Alarm]:
        """Takes out the alarms of a tag, or those of several, and starts their tests afresh."""
        state, tags = self.state, self.learned.tags
        alarms = [Alarm.from_json(alarm) for alarm in state.unwatched if alarm["tag"] == name]
        state.unwatched = [alarm for alarm in state.unwatched if alarm["tag"] != name]
        own = [e for e in state.episodes if (tags[e.tag] == name if name else e.group)]
        state.episodes = [e for e in state.episodes if e not in own]
        lasting = {e.group for e in state.episodes if e.group}
        alarms += map(self._alarm, self._gathered([e for e in own if e.group not in lasting]))
        named = {tags.index(name)} if name and name in tags else set()
        if not name and any(e.ongoing and family_of(e.group) == PROCESS for e in own):
            # An upset has also raised the sums of tags that it does not name.
            for tag in set(range(len(tags))) - {e.tag for e in state.episodes if e.ongoing}:
                state.cusums.restart(tag, state.window.stop)
        for tag in named | {e.tag for e in own if e.ongoing}:
            state.cusums.restart(tag, state.window.stop)
            state.screens.restart(tag)
            # Else a replay would hold the old fault against the tag.
            state.window.tested[~state.window.trusted[:, tag], tag] = np.nan
            state.window.shift[tag] = state.window.level[tag] = 0
            for episode in (e for e in state.episodes if e.ongoing):
                episode.also = [rival for rival in episode.also if rival != tag]
        return [alarm.ended() for alarm in alarms]

    def trim(self) -> None:
        """Forgets the residuals that no episode, present or to come, can ask for."""
        state, screens, now = self.state, self.state.screens, self.state.window.stop
        oldest = now - self.settings.sketch_rows
        rows_to_stuck = np.floor(screens.rest_limit / self.settings.lone_rests) - screens.rest_rows
        rests = np.maximum(screens.rest_start, oldest + rows_to_stuck.clip(min=0))
        since = np.minimum(state.cusums.onsets.min(axis=0).clip(min=oldest), rests)
        for episode in state.episodes:
            since[episode.tag] = min(since[episode.tag], episode.kept_from)
        state.evidence.trim(self.settings.replayed_rows, since)

    def compact(self) -> None:
        """Sums up what is old. This loses detail, so it must happen at fixed row numbers."""
        state, most = self.state, self.settings.sketch_rows
        state.episodes = folded(state.episodes, state.window.stop - most, self.pauses)
        state.evidence.thin(merged(state.episodes, self.pauses), most)
        edges = [row for episode in state.episodes for row in (episode.start, episode.stop - 1)]
        runs = state.screens.rest_start, state.screens.gap_start
        sums = state.cusums.onsets.ravel(), state.cusums.restarts
        state.clock.thin(most, np.concatenate([np.array(edges, int), *runs, *sums]))

    def _gathered(self, episodes: list[Episode]) -> list[Events]:
        alarms: dict[object, Events] = {}
        for event, own in merged(episodes, self.pauses).items():
            alarms.setdefault(event.group or event, {})[event] = own
        return list(alarms.values())

    def _alarm(self, events: Events) -> Alarm:
        first = next(iter(events))
        if first.inherited and not self.state.window.stop:  # there are no rows to tell the time by
            return Alarm.from_json(first.inherited)
        alone = [self._of_tag(event, own) for event, own in events.items()]
        family, inherited = family_of(first.group), next((e for e in events if e.inherited), None)
        if len(alone) > 1 or family == AGEING or (first.group and inherited):
            alarm = self._together(family, alone, first)
        else:
            (alarm,) = alone
        if not (inherited and inherited.inherited):
            return alarm
        since = [e for e in events if e.stop > inherited.raised]
        seen = max((e.stop for e in since), default=0) - inherited.raised >= self.learned.day
        shown = {self.learned.tags[e.tag] for e in since}
        return continued(Alarm.from_json(inherited.inherited), alarm, shown, seen)

    def _of_tag(self, event: Episode, episodes: list[Episode]) -> Alarm:
        state, tags, tag = self.state, self.learned.tags, event.tag
        scale = self.learned.plant.profile.scale[tag]
        usual = self.learned.limits.usual[tag] * scale
        kind, onset, size = characterise(event, state.evidence.of(event), usual, self.settings)
        brief = (e.stop - e.start <= self.settings.most_spike_rows for e in episodes)
        if all(brief) and kind not in ("dropout", "limit") and not event.inherited:
            kind = "spike"  # however often it comes back
        onset = max(onset, min(event.start, int(state.cusums.restarts[tag])))
        size, shift = size and _rounded(size), None
        if event.ongoing and all(e.settled for e in episodes if e.ongoing):
            shift = _rounded(state.window.shift[tag] * scale)
        start, end = (state.clock.time_of(row) for row in (onset, event.stop - 1))
        cause, evidence = causes.of_tag(event, kind, size, self.learned)
        part = Part(tags[tag], 1.0, size, end.isoformat(), event.ongoing, shift)
        also = [tags[rival] for rival in event.also]
        return Alarm(
            tags[tag], kind, start, end, size, also, event.ongoing, cause, evidence, [part]
        )

    def _together(self, family: str, alone: list[Alarm], first: Episode) -> Alarm:
        """Each tag's share is by its departure in standard deviations."""
        scale = dict(zip(self.learned.tags, self.learned.plant.profile.scale, strict=True))
        weights = np.array([abs(a.size or 0) / scale[a.tags[0]] for a in alone]) + 1e-9
        shares = (weights / weights.sum()).round(2).tolist()
        parts = [replace(a.parts[0], share=share) for a, share in zip(alone, shares, strict=True)]
        kinds = [alarm.kind for alarm in alone if alarm.kind != "spike"] or ["spike"]
        kind = family if family in (PROCESS, AGEING) else max(kinds, key=kinds.count)
        return Alarm(
            None,
            kind,
            self.state.clock.time_of(first.start),
            max(alarm.end for alarm in alone),
            None,
            [],
            any(alarm.ongoing for alarm in alone),
            *causes.of_group(family, kind, [alarm.cause for alarm in alone]),
            sorted(parts, key=lambda part: (-part.share, part.tag)),
        )


def _rounded(size: float) -> float:
    return float(f"{size:.4g}")
