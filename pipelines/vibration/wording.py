"""A verdict in words, for the terminal, a finding and a page."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from data_contracts.errors import listing
from ml_core.vibration.condition.assessment import EITHER
from ml_core.vibration.condition.state import ALERT, DANGER
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE
from pipelines.findings.conditions import INFO, Condition
from pipelines.reports.pages import page_name

Row = Mapping[str, Any]
BEARING_CHECK = "check the bearing's lubrication, and have a spare ready"
TEETH_CHECK = "look at the teeth and the oil"
# What each fault is called, and what to do about it.
FAULTS = {
    "outer": ("outer race damage", BEARING_CHECK),
    "inner": ("inner race damage", BEARING_CHECK),
    "ball": ("rolling element damage", BEARING_CHECK),
    "cage": ("cage damage", "replace the bearing soon, as a cage can fail quickly"),
    "bearing": ("bearing damage", BEARING_CHECK),
    "unbalance": ("unbalance", "look for build-up, a lost part or a bent shaft, then balance it"),
    "misalignment": ("misalignment", "check the coupling, the alignment and the feet"),
    "looseness": ("looseness", "check the bolts, the base and the bearing fits"),
    "electrical": ("an electrical fault", "see whether the vibration ends as the power is cut"),
    "gear_wear": ("gear wear", TEETH_CHECK),
    **{
        gear: (f"tooth damage on the {gear}", TEETH_CHECK)
        for gear in ("pinion", "gear", "sun", "planet", "ring")
    },
}
ANY_CHECK = "check the sensor's mounting and the duty, and record it again"


def confidence(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"


def describe(answer: Row) -> str:
    if answer["verdict"] == UNUSABLE:
        return f"{answer['file']}: {UNUSABLE} ({answer['reason']})"
    guess = f"best guess {answer['best_guess']}, " * (answer["best_guess"] != answer["verdict"])
    sure = f"{guess}confidence {answer['confidence']:.2f}"
    return f"{answer['file']}: {answer['verdict']} ({sure}): {answer['evidence']}"


def spelt_out(fault: str) -> str:
    """`motor.outer or looseness` is "outer race damage (motor) or looseness"."""
    causes = [parted(cause) for cause in fault.split(EITHER)]
    return EITHER.join(
        FAULTS.get(kind, (kind,))[0] + f" ({part})" * bool(part) for part, kind in causes
    )


def condition_of(ends: Sequence[Row], zone: str) -> Condition:
    """`ends` are one fault's, as `blame.faults` gives them."""
    first = ends[0]
    danger, dated = any(end["state"] == DANGER for end in ends), first["time"]
    own = {end["point"] if dated else None: end for end in reversed(ends) if end["source"]}
    sentences = [_sentence(end, zone) for end in reversed(own.values())]
    if others := sorted({end["point"] for end in ends} - {None, first["point"], *own}):
        sentences.append(f"It carries to {listing(others, 5)}.")
    seen = first["seen"] if dated else sum(end["seen"] for end in ends)
    count = f"{seen} recording{'s' * (seen > 1)}"
    if dated:
        sentences.append(f"Seen since {first['since'].tz_convert(zone):%Y-%m-%d}, in {count}.")
    elif seen > 1:
        sentences.append(f"Seen in {count} without a date, such as {first['file']}.")
    else:
        sentences.append(f"Seen in {first['file']}, which has no date.")
    names = (first["fault"], first["cited"]["faults"])
    kinds = [parted(re.split(f";|{EITHER}", name)[0])[1] for name in names if name]
    checks = [FAULTS[kind][1] for kind in kinds if kind in FAULTS]
    check = checks[0] if checks else None if first["shown"] else ANY_CHECK
    urge = "Inspect the machine now, and consider stopping it" if danger else "Plan an inspection"
    return Condition(
        "machine_fault" if first["shown"] or first["symptoms"] else "unknown_condition",
        first["identity"],
        first["name"] if dated or first["machine"] else first["file"],
        " ".join(sentences),
        f"{urge}: {check}." if check else f"{urge}.",
        DANGER if danger else ALERT,
        first["since"],
        max(end["at"] for end in ends),
        first["ongoing"],
        first["health_index"] or first["confidence"],
        page_name("machine", first["name"]),
        owner=first["name"],
        fault=first["shown"] or UNKNOWN,
        file=first["file"],
        recording=first["recording"],
    )


def at_rest(name: str, point: str | None, since: pd.Timestamp) -> Condition:
    """By its level alone, a machine at rest is like a sensor that has come off."""
    return Condition(
        "quiet_feed",
        f"at rest {name} {point or ''}",
        name,
        f"It has seemed to be at rest{f' at {point}' * bool(point)} since {since:%Y-%m-%d}, so "
        "its state now is not known.",
        "If it has been running, check the sensor and its cable.",
        INFO,
        page=page_name("machine", name),
    )


def _sentence(end: Row, zone: str) -> str:
    cited = end["cited"]
    if end["shown"]:
        also = [f for f in (cited["faults"] or "").split(";") if f and f != end["shown"]]
        if all(parted(cause)[1] in FAULTS for cause in end["shown"].split(EITHER)):
            what = " and ".join(map(spelt_out, [end["shown"], *also]))
        else:
            what = f"diagnosed as {end['shown']}"
            what += f" ({' and '.join(map(spelt_out, also))})" * bool(also)
    elif end["symptoms"]:
        what = "raised vibration" + f", perhaps from {spelt_out(end['fault'] or '')}," * bool(
            end["fault"]
        )
    else:
        what = "neither healthy nor like a known fault"
    what = what.replace(f" ({end['point']})", "")
    what = f"{what} at {end['point']}" if end["point"] else what.removesuffix(",")
    if end["shown"] and not cited["symptoms"]:
        what += f" (confidence {confidence(cited['confidence'])})"
    why = [cited["symptoms"] or cited["evidence"]]
    if cited["recording"] != end["recording"] and end["symptoms"]:
        why = [f"{why[0]}, on {cited['at'].tz_convert(zone):%Y-%m-%d}. Now {end['symptoms']}"]
    return f"{what[0].upper()}{what[1:]}: {why[0]}."


def parted(cause: str) -> tuple[str, str]:
    """The part and the kind. A label of the user's may hold a dot too."""
    part, _, kind = cause.rpartition(".")
    return (part, kind) if kind in FAULTS else ("", cause)
