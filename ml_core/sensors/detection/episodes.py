"""What the screens and tests find, in rows, and how it is merged into one episode per event."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

CAUSES = ("sensor", "either", "equipment")
SENSOR, EITHER, EQUIPMENT = CAUSES
NEVER = 2**62
BOUNDS = ("outside", "limit", "unreachable")
LASTING = ("high", "low", "noise", "bias", "drift")


class Pauses(NamedTuple):
    """The rows for which a fault may stay away: one that only shows at some loads, for days."""

    screened: int
    residual: int


@dataclass(eq=False)
class Episode:
    """Rows `start` to `stop` of one tag's fault, which was known from row `raised` until `closed`.

    `test` is the screen or test that raised it, and `cause` what the other tags then made of it.
    It joins other episodes as if it began at `joins_from`, and its residuals are kept from
    `kept_from`: both are `start`, unless that lies further back than the state remembers. Those
    of one `group` are one alarm.
    """

    tag: int
    test: str
    start: int
    raised: int
    stop: int
    joins_from: int
    kept_from: int
    cause: str = EITHER
    group: str = ""
    also: list[int] = field(default_factory=list)
    closed: int = NEVER
    screened: bool = False  # a screen ends it, and not the residuals
    settled: bool = False  # its tag is watched again, at the level that it has moved to
    inherited: dict[str, Any] | None = None  # the alarm of an earlier model that it continues

    reviews: int = 0
    lead: float = 0.0  # by which its tag was likelier than any other
    relapse: float = 0.0
    quiet: int = 0  # rows since the fault last showed
    reading: float | None = None  # standardised, when it last showed

    @property
    def ongoing(self) -> bool:
        return self.closed == NEVER

    def reach(self, pauses: Pauses) -> int:
        """The last row at which another episode of its tag is still the same event."""
        return self.stop + (pauses.residual if self.test in LASTING else pauses.screened)

    def is_on(self, row: int) -> bool:
        return self.raised <= row < self.closed


def merged(episodes: Iterable[Episode], pauses: Pauses) -> dict[Episode, list[Episode]]:
    """One per tag and event, by onset, with the episodes that it is made of."""
    events: dict[Episode, list[Episode]] = {}
    latest: dict[tuple[int, str], Episode] = {}
    for episode in sorted(episodes, key=lambda e: (e.joins_from, e.raised, e.test)):
        event = latest.get(key := (episode.tag, episode.group))
        if event and _goes_on(event, episode, pauses):
            if episode.stop - episode.start > event.stop - event.start:
                event.test, event.also = episode.test, episode.also
                event.cause, event.reading = episode.cause, episode.reading
            event.start, event.stop = min(event.start, episode.start), max(event.stop, episode.stop)
            event.kept_from = min(event.kept_from, episode.kept_from)
            event.closed = max(event.closed, episode.closed)
            event.inherited = event.inherited or episode.inherited
        else:
            event = latest[key] = replace(episode)
        event.settled &= event.ongoing
        events.setdefault(event, []).append(episode)
    return events


def _goes_on(event: Episode, episode: Episode, pauses: Pauses) -> bool:
    if event.inherited and episode.inherited:
        return False
    if episode.group:
        return True
    # A tag that has long been a little off, and now leaves all bounds, is news.
    old = episode.start - event.start > pauses.residual and not event.inherited
    if old and episode.test in BOUNDS and event.test not in BOUNDS:
        return False
    pause = min(own.reach(pauses) - own.stop for own in (event, episode))
    return event.settled or episode.joins_from <= event.stop + pause


def folded(episodes: list[Episode], before: int, pauses: Pauses) -> list[Episode]:
    """With those that ended before this row merged for good, so that they cannot pile up."""
    old = {e: None for e in episodes if e.closed < before}
    lasting = [e for e in episodes if e.ongoing]

    def covered(e: Episode) -> bool:
        own = (o for o in lasting if (o.tag, o.group) == (e.tag, e.group))
        return any(o.start <= e.start and e.stop <= o.stop for o in own)

    uncovered = [e for e in old if e.inherited or not covered(e)]
    return [*merged(uncovered, pauses), *(e for e in episodes if e not in old)]
