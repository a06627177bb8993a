"""Tags that go wrong together are one alarm: of the process, or of the link that they share."""

from collections.abc import Iterator

import numpy as np

from ml_core.sensors.detection.episodes import EQUIPMENT, Episode
from ml_core.sensors.detection.window import Learned

PROCESS, AGEING, LINK, DROPOUT = "process", "ageing", "link", "dropout"
FAMILIES = dict.fromkeys(("stuck", "zeroed", "unreachable", "spike"), LINK) | {"dropout": DROPOUT}


def family_of(group: str) -> str:
    """A group is named by its family and the row in which it formed."""
    return group.partition(" ")[0]


def _formed(episode: Episode) -> int:
    return int(episode.group.split()[1])


def _family(episode: Episode) -> str:
    return FAMILIES.get(episode.test, PROCESS)


def join(new: Episode, episodes: list[Episode], learned: Learned, shift: float) -> None:
    """Puts an episode that has just been raised in a group, with those that began with it.

    `shift` is its tag's.
    """
    if new.test == "limit" or new.group:
        return
    if new.test == "outside" and _is_only_shifted(new, learned, shift):
        settled = (e.group for e in episodes if e.tag == new.tag and e.settled and e.ongoing)
        if group := next(settled, ""):
            new.group = group
            return
    settings, family, row = learned.limits.settings, _family(new), new.raised
    known = [e for e in episodes if e.raised <= row and not e.settled and e.test != "limit"]
    on = [e for e in known if e.is_on(row)]
    reach = learned.event_rows if family == PROCESS else settings.link_rows
    peers = [e for e in on if _family(e) == family and abs(e.start - new.start) <= reach]
    peers = [e for e in peers if not e.inherited]
    group = next(_groups(new, peers, known, learned), "")
    if not group and not _enough(peers, learned):
        return
    joining = [e for e in peers if not e.group or family != family_of(group) == PROCESS]
    # What the same tags have shown since is the same fault, whichever test found it first.
    since = {e.tag: e.start - settings.noise_rows for e in joining if family != DROPOUT}
    later = (e for e in on if e.start >= since.get(e.tag, row + 1) and not e.inherited)
    for episode in (*joining, *(e for e in later if _family(e) == PROCESS)):
        episode.group = group or f"{family} {row}"
        if family_of(episode.group) == PROCESS:
            episode.cause, episode.also, episode.reviews = EQUIPMENT, [], 0


def _enough(peers: list[Episode], learned: Learned) -> bool:
    """Two that fail alike at once are no coincidence. Two residuals that rise may be."""
    tags = {e.tag for e in peers}
    screened = {e.tag for e in peers if e.screened}
    return len(screened) > 1 or len(tags) >= learned.limits.settings.upset_tags(len(learned.tags))


def _groups(
    new: Episode, peers: list[Episode], known: list[Episode], learned: Learned
) -> Iterator[str]:
    """Those that it could be part of, the likeliest first."""
    family, row = _family(new), new.raised
    upsets = [e for e in known if family_of(e.group) == PROCESS and e.is_on(row)]
    lately = [e for e in known if e.is_on(row) or e.stop + learned.day >= row]
    own = [e for e in lately if e.tag == new.tag and e.group]
    young = learned.rows_in(learned.limits.settings.settling_days) + learned.period
    if new.test == "outside":  # a tag that leaves all bounds is no symptom of an old upset
        again = {e.group for e in own if e.screened}
        own = [e for e in own if e.group in again or row <= _formed(e) + young]
    if family == LINK and (len(peers) > 1 or _is_pinned(new, learned)):
        # An upset drives valves to their stops, and may end in a trip. After weeks, several tags
        # that fail at once are news.
        tags = {e.tag for e in peers}
        for member in (e for e in lately if e.tag in tags and family_of(e.group) == PROCESS):
            if len(peers) == 1 or (not member.inherited and row <= _formed(member) + young):
                yield member.group
    yield from (e.group for e in own if family_of(e.group) == family)
    yield from (e.group for e in peers if e.group)
    if family != PROCESS:
        return
    yield from (e.group for e in own if new.screened and family_of(e.group) == LINK)
    # An upset takes time to reach every tag, and a new model may see it in one more.
    partners = learned.plant.profile.partners[new.tag]
    for member in upsets:
        spreading = member.start <= new.start <= _formed(member) + learned.day
        if spreading and (not member.inherited or member.tag in partners):
            yield member.group


def _is_only_shifted(episode: Episode, learned: Learned, shift: float) -> bool:
    """Less its shift, it would lie within all experience."""
    bounds = learned.plant.profile.standardised(np.stack(learned.plant.experience))
    low, high = bounds[:, episode.tag]
    return bool(low <= (episode.reading or 0) - shift <= high)


def _is_pinned(episode: Episode, learned: Learned) -> bool:
    """Beyond its known range, though not absurdly."""
    profile, tag = learned.plant.profile, episode.tag
    reading = (episode.reading or 0) * profile.scale[tag] + profile.mean[tag]
    beyond = max(profile.low[tag] - reading, reading - profile.high[tag])
    width = max(profile.high[tag], 0) - min(profile.low[tag], 0)
    return bool(0 < beyond <= learned.limits.settings.absurd_widths * width)
