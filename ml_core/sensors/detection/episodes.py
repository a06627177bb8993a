"""What the screens and tests find, in rows, and how it is merged into one episode per event."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(eq=False)
class Episode:
    """Rows `start` to `stop` of a fault, which was known from row `raised`.

    `tag` is None for the process. `cause` is the screen or test that raised it. It joins other
    episodes as if it began at `joins_from`, and its residuals are kept from `kept_from`: both are
    `start`, unless that lies further back than the state remembers.
    """

    tag: int | None
    cause: str
    start: int
    raised: int
    stop: int
    joins_from: int
    kept_from: int
    also: list[int] = field(default_factory=list)
    ongoing: bool = True
    screened: bool = False  # a screen ends it, and not the residuals
    symptom: bool = False  # of an upset, and so no alarm of its own
    inherited: dict[str, Any] | None = None  # the alarm of an earlier model that it continues

    reviews: int = 0
    relapse: float = 0.0
    quiet: int = 0  # rows since the fault last showed
    reading: float | None = None  # standardised, when it last showed


def merged(episodes: Iterable[Episode], day: int) -> dict[Episode, list[Episode]]:
    """One per tag and event, by onset, with the episodes that it is made of."""
    events: dict[Episode, list[Episode]] = {}
    latest: dict[int | None, Episode] = {}
    for episode in sorted(episodes, key=lambda e: (e.joins_from, e.raised, e.cause)):
        if episode.symptom:
            continue
        event = latest.get(episode.tag)
        distinct = event and event.inherited and episode.inherited
        if event and not distinct and episode.joins_from <= event.stop + day:
            if episode.stop - episode.start > event.stop - event.start:
                event.cause, event.also = episode.cause, episode.also
            event.start, event.stop = min(event.start, episode.start), max(event.stop, episode.stop)
            event.kept_from = min(event.kept_from, episode.kept_from)
            event.ongoing |= episode.ongoing
            event.inherited = event.inherited or episode.inherited
        else:
            event = latest[episode.tag] = replace(episode)
        events.setdefault(event, []).append(episode)
    return events


def folded(episodes: list[Episode], before: int, day: int) -> list[Episode]:
    """With those that ended before this row merged for good, so that they cannot pile up."""
    old = {e: None for e in episodes if not e.ongoing and e.stop < before}
    lasting = [e for e in episodes if e.ongoing and not e.symptom]
    uncovered = [
        e
        for e in old
        if e.inherited
        or not any(o.tag == e.tag and o.start <= e.start and e.stop <= o.stop for o in lasting)
    ]
    return [*merged(uncovered, day), *(e for e in episodes if e not in old)]
