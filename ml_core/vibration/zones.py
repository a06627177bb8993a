"""The velocity zones of ISO 20816-3:2022, Annex A, for machines above 15 kW."""

SMALL_KW, MEDIUM_KW = 15, 300
# By group and mounting: the velocity RMS in mm/s at which zones B, C and D begin.
ZONES_MM_S = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}
MOUNTINGS = ("rigid", "flexible")


def zones_mm_s(power_kw: float, mounting: str) -> list[float] | None:
    """None outside the standard's scope."""
    if power_kw <= SMALL_KW:
        return None
    return list(ZONES_MM_S[1 if power_kw > MEDIUM_KW else 2, mounting])
