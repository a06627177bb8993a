"""Names faults from physics: the shaft's tones, the envelope's lines and the gears' sidebands."""

from collections.abc import Iterator
from dataclasses import replace

from ml_core.vibration.condition.baseline import decibels
from ml_core.vibration.condition.envelope import MAINS_HZ, SHAFT, UNCLEAR
from ml_core.vibration.condition.indicators import VELOCITY
from ml_core.vibration.condition.symptoms import Channel, Symptom
from ml_core.vibration.train import AXIAL, BEARING, Defect

UNBALANCE, MISALIGNMENT, LOOSENESS, ELECTRICAL = (
    "unbalance",
    "misalignment",
    "looseness",
    "electrical",
)
GEAR_WEAR = "gear_wear"
FREQUENCIES = {"outer": "BPFO", "inner": "BPFI", "ball": "2×BSF", "cage": "FTF"}


def shaft_faults(channel: Channel, past_limit: float) -> Iterator[Symptom]:
    """`past_limit` is the excess of the velocity over its limit, which a dominant tone explains."""
    values, thresholds = channel.values, channel.thresholds
    if "1x_mm_s" not in values:
        return
    overall_db = channel.reference.overall_db() if channel.reference else 0.0

    def symptom(name: str, subject: str, *faults: str) -> Iterator[Symptom]:
        share = values[name] / (values[VELOCITY] or 1)
        absolute = past_limit >= 1 and share >= thresholds.dominant_share
        outgrown = channel.rise(name)[0] > overall_db + thresholds.standing_out_db  # not by a gain
        matters = (
            values[name] >= thresholds.least_tone_mm_s if channel.seen.calibrated else outgrown
        )
        if matters and share >= thresholds.tone_share:
            excess = max(channel.rise(name)[1], past_limit * absolute)
            words = channel.stated(subject, name, " mm/s")
            found = Symptom(excess, words, values[name], faults, absolute=channel.rise(name)[1] < 1)
            yield replace(found, proven=outgrown and excess >= thresholds.proven_excess)

    directions = channel.point.directions
    if values["1x_db"] >= thresholds.tone_prominence_db:
        if directions and directions[min(channel.number, len(directions) - 1)] == AXIAL:
            yield from symptom("1x_mm_s", "1× in the axial direction", MISALIGNMENT)
        else:
            yield from symptom("1x_mm_s", "1×", UNBALANCE)
    if values["2x_db"] >= thresholds.tone_prominence_db:
        hz = 2 * values.get("measured_rpm", channel.seen.rpm or 0) * channel.point.shaft_order / 60
        mains = any(abs(hz / hum - 1) < thresholds.refined_speed_error for hum in MAINS_HZ)
        yield from symptom("2x_mm_s", "2×", MISALIGNMENT, *[ELECTRICAL] * mains)
    if values["harmonics_count"] >= thresholds.looseness_harmonics:
        yield from symptom("harmonics_mm_s", "the sum of 3× to 10×", LOOSENESS)
    if values["1x_envelope_db"] >= thresholds.line_db and not channel.train.meshes:
        excess = min(channel.rise("1x_envelope_g")[1], channel.rise("median_kurtosis")[1])
        words = "it knocks once a turn"
        yield Symptom(excess, words, values["1x_envelope_g"], (LOOSENESS,), guess=True)


def line_faults(channel: Channel, rattles: bool) -> list[Symptom]:
    """A line that is another's harmonic or sideband is no second fault.

    Nor is one that may be a shaft harmonic, if the machine `rattles` from a fault of its shaft.
    """
    values, thresholds = channel.values, channel.thresholds
    defects = [
        d for d in (*channel.train.defects, Defect(BEARING, 0)) if f"{d.name}_envelope_db" in values
    ]
    doubted = UNCLEAR if rattles else SHAFT
    defects = [d for d in defects if values.get(f"{d.name}_synchronous", 0) < doubted]
    strengths = {defect.name: _strength(channel, defect) for defect in defects}

    symptoms = {defect: _line(channel, defect, strengths[defect.name]) for defect in defects}

    def rank(defect: Defect) -> tuple[bool, bool, float]:
        """A tooth's line comes first, unless it may be a shaft's modulation of a bearing's."""
        tooth = channel.train.is_gear(defect) and defect.order not in channel.train.shaft_orders
        size = strengths[defect.name] + decibels(values[f"{defect.name}_envelope_g"], 1)
        return (
            defect.fault != BEARING,
            tooth and strengths[defect.name] >= thresholds.day_one_line_db,
            size,
        )

    found: dict[Defect, Symptom] = {}
    for defect in sorted(defects, key=rank, reverse=True):
        for leader in (each for each, own in found.items() if own.excess >= 1):
            order, leading = (values[f"{d.name}_order"] for d in (defect, leader))
            same = abs(order - leading) < thresholds.sideband_orders * leader.shaft_order
            if same and defect.fault != BEARING and _as_likely(channel, defect, leader):
                found[leader] = replace(found[leader], faults=(*found[leader].faults, defect.name))
            lesser = strengths[leader.name] - strengths[defect.name] > thresholds.lesser_line_db
            if lesser or defect.fault == BEARING or _is_sideband(channel, order, leader):
                break
        else:
            found[defect] = symptoms[defect]
    return [_on_own_bearing(channel, symptom) for symptom in found.values()]


def gear_faults(channel: Channel) -> Iterator[Symptom]:
    """Uneven teeth count by how far they have outgrown their mesh, which grows with the load.

    Two gears' sidebands may coincide, so the synchronous averages say whose teeth they are.
    """
    values = channel.values
    for mesh in channel.train.meshes:
        if (name := f"{mesh.named('mesh')}_g") not in values:
            continue
        mesh_db, excess = channel.rise(name)
        words = channel.stated("the gear mesh", name)
        yield Symptom(excess, words, values[name], (mesh.named(GEAR_WEAR),), guess=True)
        gears = [g for g in map(mesh.named, mesh.gears) if f"{g}_residual_g" in values]
        rises = {gear: channel.rise(f"{gear}_residual_g")[0] for gear in gears}
        gears.sort(key=lambda gear: -rises[gear])
        alike = [
            g for g in gears if rises[gears[0]] - rises[g] < channel.thresholds.standing_out_db
        ]
        if gears and rises[gears[0]] > (mesh_db := max(mesh_db, 0)):
            name, sidebands = f"{gears[0]}_residual_g", f"{gears[0]}_sidebands_g"
            excess = channel.rise(name)[1] * (1 - mesh_db / rises[gears[0]])
            words = channel.stated(f"the unevenness of the {gears[0]}'s teeth", name)
            if channel.rise(sidebands)[1] >= 1:
                words += ", and " + channel.stated("the level of its sidebands", sidebands)
            yield Symptom(excess, words, values[name], tuple(alike), guess=True)


def _strength(channel: Channel, defect: Defect) -> float:
    """Less a penalty where a measured speed shows that the line is off its order."""
    values, thresholds = channel.values, channel.thresholds
    order = values[f"{defect.name}_order"]
    off = "measured_rpm" in values and abs(order / (defect.order or order) - 1) > thresholds.slip
    return values[f"{defect.name}_envelope_db"] - thresholds.slip_penalty_db * off


def _line(channel: Channel, defect: Defect, strength: float) -> Symptom:
    """It has grown, or it is so clear that it needs no baseline."""
    values, thresholds, name = channel.values, channel.thresholds, defect.name
    envelope, usual_db = f"{name}_envelope_g", channel.usual(f"{name}_envelope_db")
    unclear = values.get(f"{name}_synchronous") == UNCLEAR
    known = defect.fault != BEARING and not channel.train.is_gear(defect) and not unclear
    least_db = thresholds.line_db if defect.fault != BEARING else thresholds.any_line_db
    moved = abs(values[f"{name}_order"] - (channel.usual(f"{name}_order") or 0))
    clearer = moved > thresholds.sideband_orders
    clearer |= (
        usual_db is None or values[f"{name}_envelope_db"] >= usual_db + thresholds.line_rise_db
    )
    grown = channel.rise(envelope)[1] * (clearer or strength >= thresholds.day_one_line_db)
    grown = grown if strength >= least_db else min(grown, strength / least_db)
    impacts = values["median_kurtosis"] >= thresholds.impact_kurtosis
    counts = (known or (impacts and not unclear)) and (clearer or not channel.vouched)
    clear = (
        counts
        * strength
        / (thresholds.day_one_line_db if known else thresholds.day_one_other_line_db)
    )
    if clear < 1:  # a line that health has always had must not hold an alert
        suspect = bool(channel.reference and channel.reference.mode.origin == "suspect")
        clear *= strength >= least_db and (clearer or suspect)

    subject = FREQUENCIES.get(defect.fault, f"the {defect.fault} line")
    if defect.fault == BEARING:
        subject = "a line that is in step with no shaft"
    subject += f", at {values[f'{name}_order']:.2f} orders,"
    words = f"{subject} is {values[f'{name}_envelope_db']:.0f} dB above the noise"
    words = channel.stated(subject, envelope) if grown >= 1 else words
    faults = (name, *[LOOSENESS] * unclear)
    found = Symptom(max(grown, clear), words, values[envelope], faults, absolute=grown < 1)
    return replace(
        found, proven=grown >= 1, order=values[f"{name}_order"], clarity=strength / least_db
    )


def _is_sideband(channel: Channel, order: float, leader: Defect) -> bool:
    """A shaft modulates a race's impacts, and the carrier and its shafts those of a tooth."""
    leading, reach = channel.values[f"{leader.name}_order"], channel.thresholds.sideband_orders
    if channel.train.is_gear(leader):
        offsets = [(order - leading) / shaft for shaft in channel.train.shaft_orders]
        return any(abs(each - round(each)) < 3 * reach for each in offsets)
    if order > leading and abs(order / round(order / leading) - leading) < reach / 4:
        return True
    turns = [(order - harmonic * leading) / leader.shaft_order for harmonic in range(4)]
    return any(abs(each - round(each)) < reach and abs(each) < 3.5 for each in turns)


def _as_likely(channel: Channel, defect: Defect, leader: Defect) -> bool:
    """Of two defects whose search found one line."""
    found = channel.values[f"{leader.name}_order"]
    off, leading = (abs(found / each.order - 1) for each in (defect, leader))
    return off <= leading + channel.thresholds.refined_speed_error


def _on_own_bearing(channel: Channel, symptom: Symptom) -> Symptom:
    """Of like bearings, a point speaks for the one that it sits on."""
    own = tuple(f for f in symptom.faults if f.startswith(f"{channel.point.bearing}."))
    return replace(symptom, faults=own) if own and len(own) < len(symptom.faults) else symptom
