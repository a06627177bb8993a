"""Sensor or equipment? A sensor is blamed only by its twins, or by what only an instrument does."""

from ml_core.sensors.detection.episodes import EITHER, EQUIPMENT, SENSOR, Episode
from ml_core.sensors.detection.grouping import AGEING, PROCESS
from ml_core.sensors.detection.window import Learned


def of_tag(event: Episode, kind: str, size: float | None, learned: Learned) -> tuple[str, str]:
    """The cause, and the evidence for it."""
    plant, tag, profile = learned.plant, event.tag, learned.plant.profile
    if kind == "dropout":
        return SENSOR, "It sends nothing while other tags do."
    if event.cause == SENSOR and event.test != "limit":
        twins = [learned.tags[twin] for twin in plant.roles.twins[tag] if twin >= 0]
        verb = "measure" + "s" * (len(twins) == 1)
        return SENSOR, f"It disagrees with {_listed(twins)}, which {verb} the same."
    if event.test == "unreachable":
        absurd = learned.limits.settings.absurd_widths * (profile.high[tag] - profile.low[tag])
        if size is not None and 0 < size < absurd:  # a trip or a failure can do that
            return EITHER, "It leapt far beyond anything that it has read."
        return SENSOR, "It leapt to a value that the plant cannot reach."
    if kind == "stuck":
        level = (event.reading or 0) * profile.scale[tag] + profile.mean[tag]
        if abs(level) <= profile.resolution[tag]:
            return EITHER, "It rests at zero, as a dead sensor or a stopped machine would."
        if profile.low[tag] <= level <= profile.high[tag]:
            return SENSOR, "It repeats one value exactly, which only an instrument does."
        return EITHER, "It is pinned beyond its known range, by a failure or by saturation."
    if event.test == "limit":
        return EQUIPMENT, "It is beyond its declared limit."
    if event.test == "outside":
        return (
            EQUIPMENT,
            "It is far outside its known range, and no redundant sensor says otherwise.",
        )
    if event.cause == EQUIPMENT and kind not in ("spike", "noise"):
        return EQUIPMENT, "No other tag moves closely enough with it to contradict it."
    partners = _listed([learned.tags[partner] for partner in profile.partners[tag]])
    return EITHER, f"It departs from {partners}, but no redundant sensor says which is right."


def of_group(family: str, kind: str, causes: list[str]) -> tuple[str, str]:
    """Likewise for several tags. `causes` are those that each would have alone."""
    count = len(causes)
    if family == AGEING:
        return EQUIPMENT, "The change is slow and small, and no redundant sensor contradicts it."
    if family == PROCESS:
        return EQUIPMENT, f"{count} tags departed together, which no one sensor explains."
    if kind == "dropout" or causes.count(SENSOR) > count / 2:
        return SENSOR, f"{count} tags failed at one moment, so they share a link, card or supply."
    return EITHER, f"{count} tags leapt or came to rest at one moment: a lost link, or a trip."


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
