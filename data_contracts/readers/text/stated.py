"""The rate, speed and unit that a file states: in a preamble, as scalars or as attributes."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from data_contracts.readers.text import numbers
from data_contracts.readers.text.units import PER_MINUTE, SECONDS_IN, split_unit

RATE = re.compile(
    r"(fs|sr|srate|rate|(sampl(e|ing)|scan|acquisition)(rate|freq|frequency)|samplespersecond"
    r"|abtast(rate|frequenz)|messrate|fréquencedéchantillonnage|采样频?率)(in)?(?P<unit>k?hz|sps)?"
)
STEP = re.compile(
    r"(dt|deltat|timestep|(time|x)?increment|sampl(e|ing)(interval|period)|abtastintervall)"
    r"(in)?(?P<unit>[mun]?s|sec)?"
)
SPEED = re.compile(r"(shaft|motor|rotation|rotational|running|nominal)?speed|drehzahl")
# Stricter than for other speeds, as 0 is also what a flag such as `use_rpm` holds.
AT_REST = re.compile(rf"({SPEED.pattern}|shaft|motor)?(rpm)+")
NOT_THE_SPEED = re.compile(r"max|min(?!al)|limit|range|rated|delta|tol")
UNIT = re.compile(r"(y|eu|engineering|physical)?(units?|einheit|unité)(string|label)?")
MISSING = re.compile(r"(missing|nodata|fill|invalid|null)(data)?(value|values)?(marker|code)?")
ZONE = re.compile(r"(time)?zone|tz|zeitzone|utcoffset")
HERTZ_IN = {
    **dict.fromkeys(("", "hz", "sps", "s/s", "sa/s", "samples/s", "samples/sec", "1/s"), 1.0),
    **dict.fromkeys(("khz", "ksps", "ks/s", "ksa/s"), 1e3),
    **dict.fromkeys(("mhz", "ms/s", "msa/s"), 1e6),
}


@dataclass(frozen=True)
class Rate:
    """`error` is relative: what the rounding of the file's times leaves open."""

    hz: float
    error: float = 0.0

    @classmethod
    def of_step(cls, seconds: float, error: float = 1e-7) -> Rate:
        """The roundest figure that the step allows: 12000, not 11999.97."""
        rounded = (float(f"{1 / seconds:.{digits}g}") for digits in range(2, 18))
        return cls(next(hz for hz in rounded if abs(hz * seconds - 1) <= error + 1e-9), error)


@dataclass(frozen=True)
class Stated:
    rate: Rate | None = None
    rpm: float | None = None
    unit: str | None = None
    missing: float | None = None
    zone: str | None = None

    @classmethod
    def among(cls, values: Mapping[str, object]) -> Self:
        """A fact that two of the values give differently is not stated."""
        found: dict[str, set] = {}
        for name, value in values.items():
            for fact, meaning in _facts(name, value):
                found.setdefault(fact, set()).add(meaning)
        if len(found.get("rpm", ())) > 1:  # an input that is not in use reads 0
            found["rpm"].discard(0)
        vague = found.pop("some rate", ())  # a bare `rate` may be the shaft's
        rates = sorted(found.pop("rate", vague), key=lambda rate: rate.error)
        agree = all(abs(rate.hz / rates[0].hz - 1) <= rate.error + 1e-3 for rate in rates)
        facts = {fact: each.pop() for fact, each in found.items() if len(each) == 1}
        return cls(rates[0] if rates and agree else None, **facts)

    def over(self, wider: Self) -> Self:
        """These facts, and for the rest those of the group that encloses this one."""
        own = {fact: value for fact, value in vars(self).items() if value is not None}
        return type(self)(**(vars(wider) | own))


def in_preamble(lines: list[str]) -> dict[str, object]:
    """The names and values in lines such as `# Sample rate: 25.6 kHz` and `fs=12000; rpm=1797`."""
    pairs: dict[str, object] = {}
    for line in lines:
        line = line[:1000].replace('"', "").strip("#%/* \t;,|")
        for part in re.split(r"[,;\t|] *(?=[^\W\d][\w ()\[\]/]{0,40}[:=])", line):
            match = re.fullmatch(r"(.+?)\s*[:=,;\t|][:=,;\t|\s]*(.+)", part)
            if match := match or re.fullmatch(r"(\D+) (\d.*)", part):
                pairs[match[1]] = match[2]
    return pairs


def _facts(name: str, value: object) -> Iterator[tuple[str, object]]:
    stem, bracketed = split_unit(name)
    if match := re.fullmatch(r"(.+)\((.+)\)", stem):
        stem, bracketed = match[1], match[2]
    key = re.sub(r"[\W_]", "", stem.casefold())
    if UNIT.fullmatch(key) and isinstance(value, str):
        units = {unit.strip(" []") for unit in re.split(r"[,;\t|]", value)} - {"", *SECONDS_IN}
        if len(units) == 1 and not (unit := units.pop()).isdigit():
            yield "unit", unit
        return
    if ZONE.fullmatch(key) and isinstance(value, str) and (key != "zone" or "UTC" in value):
        yield "zone", value.strip()
    number, error, suffix = _quantity(value)
    unit = (suffix or bracketed or "").casefold()
    if MISSING.fullmatch(key) and math.isfinite(number) and number:
        yield "missing", number
    if number == 0 and AT_REST.fullmatch(key + "rpm" * (unit in PER_MINUTE)):
        yield "rpm", 0.0
    if not 1e-12 < number < 1e12:
        return
    if match := RATE.fullmatch(key):
        hz = number * HERTZ_IN.get(unit or match["unit"] or "", 0)
        if hz > 1:
            yield "some " * (key == "rate") + "rate", Rate(round(hz, 6))
    elif match := STEP.fullmatch(key):
        unit = unit or match["unit"] or ""
        seconds = number * SECONDS_IN.get(unit or "s", 0)
        if 0 < seconds < (1 if unit else 0.02):
            yield "rate", Rate.of_step(seconds, error)
    elif number >= 1 and (
        (key.endswith("rpm") and not NOT_THE_SPEED.search(key))
        or (SPEED.fullmatch(key) and unit in PER_MINUTE)
    ):
        yield "rpm", number


def _quantity(value: object) -> tuple[float, float, str]:
    """A number, the relative error of its rounding, and its unit. NaN if it is open to doubt."""
    if isinstance(value, int | float):
        return float(value), 1e-7, ""
    match = re.fullmatch(
        r"(-?\d[\d.,' ]*?(?:[eE][-+]?\d+)?)[\s,;|]*\[?(1/\w+|[^\W\d][\w/-]*)?\]?", str(value)[:80]
    )
    if not match:
        return math.nan, 0, ""
    unit = match[2] or ""
    number = numbers.typed(match[1], scaled=unit.lower().startswith("k"))
    digits = len(re.sub(r"\D", "", re.split("[eE]", match[1])[0]).lstrip("0"))
    return number, 5 * 10.0**-digits if digits > 2 else 1e-7, unit
