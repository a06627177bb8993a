"""Units, as headings and instruments spell them."""

import re
import unicodedata
from collections.abc import Iterable

SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    "min": 60.0,
}
PER_MINUTE = ("rpm", "1/min", "u/min", "r/min", "rev/min", "tr/min", "min-1")
_PART = (
    r"(?:[mkMGμuch]?(?:m|g|s|V|A|W|Wh|VA|[vV]ar|Pa|N|Nm|J|Hz|bar[ag]?|[lL]|S|Ohm)|Nm3|t|h|hr|d|min"
    r"|sec|in|ft|lbs?|gal|K|rev|rad|mol)\^?-?[23]?"
)
UNIT = re.compile(
    rf"(?:1|{_PART})(?:[/·*]{_PART})+|{_PART}|[°o] ?[CFK]?|%.{{0,4}}|[CFG]|(?i:deg(?:rees?)? ?[CF]?"
    r"|celsius|rpm|psi[ag]?|gpm|ppm|ph|ips|mils?|volts?|amps?|seconds?|percent|pct|dB|m?bar|mmHg)"
)
_SPELLINGS = {
    "g": ("g", "gs", "g's", "gn"),
    "mg": ("mg",),
    "m/s2": ("m/s2", "m/s/s", "ms-2", "m/sec2", "mps2"),
    "mm/s2": ("mm/s2", "mm/s/s"),
    "m/s": ("m/s", "m/sec"),
    "mm/s": ("mm/s", "mm/sec"),
    "in/s": ("in/s", "in/sec", "ips", "inch/s"),
}
KNOWN = tuple(_SPELLINGS)


def is_unit(text: str) -> bool:
    return bool(UNIT.fullmatch(unicodedata.normalize("NFKC", text)))


def standard(unit: str) -> str:
    """One spelling for each unit of acceleration and velocity. Any other stays as it is."""
    plain = re.sub(r"[\s^*()·]", "", unicodedata.normalize("NFKC", unit).casefold())
    plain = plain.replace("−", "-")
    return next((name for name, forms in _SPELLINGS.items() if plain in forms), unit)


def joined(units: Iterable[str | None]) -> str | None:
    """Of several channels: the one that they name, or where they differ one each, joined by +."""
    each = [standard(unit or "") for unit in units]
    named = set(each) - {""}
    return "+".join(each) if len(named) > 1 else next(iter(named), None)


def split_unit(name: str) -> tuple[str, str | None]:
    """`Time [ms]`, `Time (ms)` and `Time in ms` are `Time` in `ms`. `Fan (west)` has no unit."""
    name = name[:200]
    if match := re.fullmatch(r"(.*\S)\s*\[([^\[\]]*)\]", name):
        return match[1], match[2].strip() or None
    match = re.fullmatch(r"(.*\S)\s*\(([^()]*)\)|(.*\S)(?: in | / |, )(\S+)", name)
    stem, unit = (match[1] or match[3], (match[2] or match[4] or "").strip()) if match else ("", "")
    known = is_unit(unit) or unit.casefold() in (*SECONDS_IN, *PER_MINUTE)
    return (stem, unit) if known else (name, None)
