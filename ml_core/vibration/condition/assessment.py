"""One recording's condition, from its indicators beside a baseline. Nothing here is learned."""

import json
import math
from dataclasses import dataclass, field, replace
from typing import Self

from ml_core.vibration.condition import rules, symptoms
from ml_core.vibration.condition.baseline import Baseline, Reference
from ml_core.vibration.condition.envelope import SHAFT
from ml_core.vibration.condition.grades import CLEAR, RAISED, SEVERE, SYMPTOM
from ml_core.vibration.condition.indicators import VELOCITY, Indicators
from ml_core.vibration.condition.symptoms import Channel, Symptom
from ml_core.vibration.thresholds import Thresholds
from ml_core.vibration.train import Train

MOST_STATED = 3
EITHER = " or "
AT_REST = "the machine is at rest"
STARTED = "its baseline may have been taken at rest; if so, `accept` begins a new one"
LIKE_A_GAIN = "all octaves have risen alike, as a change of unit or gain would have them"
UNIT_RATIOS_DB = (19.8, 60.0)  # from g to m/s², and to mg


@dataclass(frozen=True)
class Assessment:
    """`faults` are what lines and tones show, the clearest first, and `guess` is the likeliest.

    Causes that the evidence does not tell apart are one entry, joined by EITHER.
    `excess` is that of the worst symptom, and `rise_db` that of the overall level.
    `order` is the leading line's. So much of the grade is `proven`, as a line is no knock.
    An `excused` recording has a person's word behind it. A `doubtful` one cannot pass for healthy,
    and a sudden rise does not make it severe.
    `shaft_harmonics` are the defects whose lines are none.
    """

    evidence: str
    running: bool = True
    grade: int = CLEAR
    faults: list[str] = field(default_factory=list)
    guess: str | None = None
    excess: float | None = None
    rise_db: float | None = None
    amplitude: float = 0.0
    order: float | None = None
    proven: int = CLEAR
    doubtful: bool = False
    has_baseline: bool = False
    has_risen: bool = False
    excused: bool = False
    shaft_harmonics: list[str] = field(default_factory=list)
    velocity_mm_s: float | None = None

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


def assess(
    seen: Indicators, baseline: Baseline, train: Train, point: str | None, thresholds: Thresholds
) -> tuple[Assessment, Reference | None]:
    reference = baseline.reference(seen, thresholds)
    found = _symptoms(seen, reference, train, point, thresholds)
    # No load makes an unbalance or a defect's line, so this speed's baseline judges those better.
    missed = reference and reference.gain_db and all(symptom.excess < 1 for symptom in found)
    if missed and (other := baseline.at_same_speed(seen, thresholds)):
        others = _symptoms(seen, other, train, point, thresholds)
        if any(s.excess >= 1 and (s.order or rules.UNBALANCE in s.faults) for s in others):
            reference, found = other, others
    rise_db = reference.overall_db() if reference else None
    shown = [symptom for symptom in found if symptom.excess >= 1]
    # A fall beyond what a lower speed could explain.
    fall_db = -(rise_db or 0) - (abs(reference.gain_db) if reference else 0)
    if _at_rest(seen, reference, fall_db, shown, thresholds):
        return Assessment(AT_REST, running=False, rise_db=rise_db), reference

    excess = max([0.0, *(symptom.excess for symptom in found)])
    grade = SYMPTOM if shown else RAISED if excess >= thresholds.raised_share else CLEAR
    by_subject = {symptom.words.partition(" is ")[0]: symptom.words for symptom in reversed(shown)}
    words = [s.words for s in shown if s.words in by_subject.values()][:MOST_STATED]
    allowed_db = reference.doubt_db + reference.other_load_db if reference else 0
    if shown and (rise_db or 0) >= thresholds.danger_rise_db + allowed_db:
        grade = SEVERE
        words.append(f"the overall level is {rise_db:+.0f} dB against the baseline")
    if any(symptom.danger for symptom in shown):
        grade = SEVERE
    started, lineless = False, shown and not any(symptom.order for symptom in shown)
    if reference and lineless and (rises := reference.octave_rises(range(len(seen.channels)))):
        if started := _may_have_started(reference, rises):
            grade, words = SYMPTOM, [f"the overall level is {rise_db:+.0f} dB, but {STARTED}"]
        elif _is_like_a_gain(reference, rises):
            words.append(LIKE_A_GAIN)
    if not shown:
        words = [_within(reference, rise_db or 0, fall_db, thresholds)]
        grade = max(grade, RAISED * (fall_db >= thresholds.stopped_fall_db))
    named = [symptom for symptom in shown if symptom.faults and not started]
    faults = dict.fromkeys(EITHER.join(s.faults) for s in named if not s.guess)
    dismissed = bool(reference and reference.mode.origin == "dismissed")
    return Assessment(
        "; ".join(words),
        grade=grade,
        faults=list(faults),
        guess=named[0].faults[0] if named else None,
        excess=round(excess, 3) if reference or shown else None,
        rise_db=rise_db and round(rise_db, 2),
        amplitude=shown[0].amplitude if shown else 0.0,
        order=shown[0].order if shown else None,
        proven=SYMPTOM * any(symptom.proven for symptom in shown),
        doubtful=started if reference else bool(baseline.modes) or _is_rough(seen, thresholds),
        has_baseline=bool(reference and not reference.mode.is_young(thresholds)),
        has_risen=any(not symptom.absolute for symptom in shown),
        excused=baseline.renewed or dismissed,
        shaft_harmonics=[
            defect.name
            for defect in train.defects
            if seen.highest(f"{defect.name}_synchronous") == SHAFT
        ],
        velocity_mm_s=seen.highest(VELOCITY) if seen.calibrated else None,
    ), reference


def _symptoms(
    seen: Indicators,
    reference: Reference | None,
    train: Train,
    point: str | None,
    thresholds: Thresholds,
) -> list[Symptom]:
    """Those that show a fault come first, and last those that only hint at one."""
    found: list[Symptom] = []
    for number in range(len(seen.channels)):
        channel = Channel(seen, number, reference, train, train.point(point), thresholds)
        limits = symptoms.limits(channel)
        past_limit = limits[VELOCITY].excess if VELOCITY in limits else 0.0
        shaft = list(rules.shaft_faults(channel, past_limit))
        rattles = any(s.excess >= 1 and not s.guess for s in shaft)
        own = [*rules.line_faults(channel, rattles), *shaft, *limits.values()]
        own += [*rules.gear_faults(channel), *symptoms.rises(channel)]
        where = f" (channel {number + 1})" * (len(seen.channels) > 1)
        found += [replace(s, words=s.words + where) for s in own] if where else own

    def rank(s: Symptom) -> tuple[bool, bool, float]:
        return s.guess or not s.faults, not s.absolute and not s.faults, -s.excess * s.clarity

    return sorted(found, key=rank)


def has_tones(seen: Indicators, thresholds: Thresholds) -> bool:
    """Whether the spectrum shows that the shaft turns."""
    return (
        bool(seen.highest("measured_rpm")) or seen.highest("1x_db") > thresholds.speed_prominence_db
    )


def _at_rest(
    seen: Indicators,
    reference: Reference | None,
    fall_db: float,
    shown: list[Symptom],
    thresholds: Thresholds,
) -> bool:
    if seen.rpm == 0 or fall_db >= thresholds.certain_fall_db:
        return True
    if has_tones(seen, thresholds) or any(s.order or not s.guess for s in shown):
        return False
    if reference:  # a slower machine loses its hiss, but may shake as much
        shakes = any(
            (reference.rise(number, VELOCITY) or (-math.inf,))[0] > -thresholds.rise_db
            for number in range(len(seen.channels))
        )
        return fall_db >= thresholds.stopped_fall_db and not shakes
    # A slow machine is quiet even as it runs, and so may be one of unknown speed.
    share = min((seen.rpm or thresholds.stopped_rpm / 4) / thresholds.stopped_rpm, 1)
    return seen.calibrated and seen.highest("acceleration_rms_g") < thresholds.stopped_g * share


def _is_rough(seen: Indicators, thresholds: Thresholds) -> bool:
    return seen.calibrated and seen.highest(VELOCITY) >= thresholds.least_danger_mm_s


def _within(
    reference: Reference | None, rise_db: float, fall_db: float, thresholds: Thresholds
) -> str:
    if not reference:
        return "it has no baseline yet, and shows no fault by itself"
    level = f"its level is {round(rise_db):+d} dB against the baseline"
    if fall_db >= thresholds.stopped_fall_db:
        return f"{level}, so check the sensor, its gain and the unit"
    return level + ", which is still forming" * reference.mode.is_young(thresholds)


def _is_like_a_gain(reference: Reference, rises: list[float]) -> bool:
    rise_db = reference.overall_db()
    alike = all(abs(rise - rise_db) < reference.thresholds.resemblance_db for rise in rises)
    return alike and any(abs(rise_db - ratio) < 1.5 for ratio in UNIT_RATIOS_DB)


def _may_have_started(reference: Reference, rises: list[float]) -> bool:
    """Nothing shows that the machine ran in its baseline, nor that it is damaged now."""
    seen, mode, thresholds = reference.seen, reference.mode, reference.thresholds
    loud = seen.calibrated and mode.usual.highest("acceleration_rms_g") >= thresholds.stopped_g
    ran = mode.origin != "first" or loud or has_tones(mode.usual, thresholds)
    impacts = seen.highest("median_kurtosis") > thresholds.impact_kurtosis
    damaged = impacts or _is_rough(seen, thresholds)
    return not ran and not damaged and min(rises) >= thresholds.start_rise_db
