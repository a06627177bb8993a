"""An alarm in words, for the terminal, a finding and a page."""

from data_contracts.errors import listing
from ml_core.sensors.detection.alarms import Alarm, Part
from ml_core.sensors.detection.episodes import EITHER, EQUIPMENT, SENSOR
from pipelines.sensors.legend import Legend

MOST_NAMED = 6
FAULTS = {
    "bias": "{size} {side} its estimate",
    "drift": "drifting, to {size} {side} its estimate,",
    "stuck": "stuck at one value",
    "noise": "noisy, with a standard deviation of {size},",
    "spike": "far from its estimate for a moment",
    "dropout": "without readings",
    "limit": "out of bounds, and up to {size} {side} its estimate,",
    "process": "running in a new way",
    "ageing": "slowly changing",
}
OF_THE_PLANT = ("process", "ageing")
RECALIBRATE, REPAIR = "recalibrate", "repair"
COMPARE, INSPECT = "check: sensor or equipment", "inspect the equipment"


def sentence(alarm: Alarm, legend: Legend) -> str:
    size = alarm.size or 0
    amount = legend.amount(alarm.tag, abs(size)) if alarm.tag else ""
    what = FAULTS[alarm.kind].format(size=amount, side="above" if size > 0 else "below")
    if not alarm.tag and alarm.kind not in (*OF_THE_PLANT, "stuck", "dropout"):
        what = "far off"
    first, last = (time.tz_convert(legend.monitor.zone) for time in (alarm.start, alarm.end))
    start, end = f"{first:%Y-%m-%d %H:%M}", f"{last:%Y-%m-%d %H:%M %Z}"
    if alarm.ongoing:
        state = f"has been {what} since {start} {first:%Z}"
    else:
        state = f"was {what} " + (f"at {end}" if first == last else f"from {start} to {end}")
    also = f"It may instead be {' or '.join(alarm.also)}." * bool(alarm.also)
    parts = "" if alarm.tag else _parts(alarm, legend)
    return " ".join(
        filter(None, [f"{_subject(alarm, legend)} {state}.", parts, alarm.evidence, also])
    )


def _subject(alarm: Alarm, legend: Legend) -> str:
    if alarm.tag:
        return legend.title(alarm.tag)
    return legend.group_of(alarm.tags) or (
        "The process" if alarm.kind in OF_THE_PLANT else "A group of tags"
    )


def _parts(alarm: Alarm, legend: Legend) -> str:
    def named(part: Part) -> str:
        if not part.size or alarm.kind not in OF_THE_PLANT:
            return part.tag
        side = "above" if part.size > 0 else "below"
        return f"{part.tag} ({part.share:.0%}, {legend.amount(part.tag, abs(part.size))} {side})"

    return f"It involves {listing(map(named, alarm.parts), MOST_NAMED)}." if alarm.parts else ""


def describe(alarm: Alarm, legend: Legend) -> str:
    return f"{alarm.kind}: {sentence(alarm, legend)}"


def remedy(kind: str, cause: str) -> str:
    if cause == SENSOR:
        return RECALIBRATE if kind in ("bias", "drift") else REPAIR
    return COMPARE if cause == EITHER else INSPECT


def action(alarm: Alarm, monitor: str) -> str:
    accept = f"If this is the new normal: plantwatch accept {monitor}"
    if alarm.kind in OF_THE_PLANT:
        return f"Check the plant. {accept} --note WHY"
    if not alarm.tag:
        trip = (
            "Check whether the machine has tripped. If not, check"
            if alarm.cause == EITHER
            else "Check"
        )
        return f"{trip} the link, input card or supply that these tags share."
    if alarm.cause == SENSOR:
        return f"Check the sensor, and {remedy(alarm.kind, SENSOR)} it if it is wrong."
    if alarm.cause == EQUIPMENT:
        return "Take the reading as true, and inspect the equipment that it measures."
    return (
        "Compare the reading with a local gauge or a hand instrument. If it is right, inspect the "
        "equipment."
    )
