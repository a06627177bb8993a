"""Recordings as Universal Files: the time responses among data sets 58 and 58b."""

from collections import Counter
from typing import IO, Any

import pyuff

from data_contracts import limits
from data_contracts.errors import DataError, listing
from data_contracts.readers.recording.columns import SPECTRUM, as_signals
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.text.stated import Rate, Stated, in_preamble
from data_contracts.readers.text.units import KNOWN, SECONDS_IN, is_unit, standard

MOST_BYTES = 500_000_000
FUNCTION, UNITS = 58, 164
SI_UNITS = {8: "m", 11: "m/s", 12: "m/s2"}  # by the ordinate's type
GENERAL, TIME_RESPONSE = 0, 1
TIME_AXIS = 17
STEP_ERROR = 5e-6  # the format keeps six digits


def read(source: IO[bytes], size: int) -> Signals:
    limits.check(size, MOST_BYTES, "bytes")
    source.seek(max(0, size - 400))
    if not source.read().rstrip(b" \r\n\x1a").endswith(b"    -1"):
        raise DataError("it is cut short or is no UFF file")
    file = pyuff.UFF(source.name)
    kinds = list(file.get_dataset_types())
    functions = [file.read_datasets(n) for n, kind in enumerate(kinds) if kind == FUNCTION]
    metre = file.read_datasets(kinds.index(UNITS))["length"] if UNITS in kinds else 0
    if not functions:
        held = listing(map(str, sorted(set(kinds)))) or "none"
        raise DataError(f"it holds no data set 58, or is cut short; its data sets are: {held}")
    responses = [function for function in functions if _is_time_response(function)]
    if not responses:
        raise DataError(SPECTRUM)
    names = [_given(each, "id1") or _given(each, "rsp_ent_name") for each in responses]
    counts, channels = Counter(names), dict[str, Channel]()
    for number, (name, response) in enumerate(zip(names, responses, strict=True), 1):
        key = name if name and counts[name] == 1 else f"{name}.{number}".lstrip(".")
        channels |= _channels(key, response, metre)
    others = len(functions) - len(responses)
    notes = [f"{others} function(s) that are no time responses are left out"] * bool(others)
    return Signals.joined({"": Signals(channels, notes)})


def _is_time_response(function: dict[str, Any]) -> bool:
    over_time = function["abscissa_spec_data_type"] == TIME_AXIS
    kind = function["func_type"]
    real = function["data"].dtype.kind == "f"
    return real and bool(kind == TIME_RESPONSE or (kind == GENERAL and over_time))


def _given(function: dict[str, Any], key: str) -> str:
    text = str(function.get(key, "")).strip()
    return "" if text.casefold() == "none" else text


def _channels(name: str, function: dict[str, Any], metre: float) -> dict[str, Channel]:
    """`metre` is in the file's units, and 0 if it has none. A function's own label comes first."""
    count, step = function["num_pts"], function["abscissa_inc"]
    if len(function["data"]) < count:
        raise DataError(f"it is cut short: it has {len(function['data'])} of {count} samples")
    # pyuff decodes as UTF-8, and so loses the square that older programs write in one byte.
    unit = _given(function, "ordinate_axis_units_lab").replace("/s\ufffd", "/s²") or None
    rpm = Stated.among(in_preamble([_given(function, f"id{n}") for n in range(1, 6)])).rpm
    time_unit = _given(function, "abscissa_axis_units_lab").casefold()
    samples = function["data"][:count]
    if metre > 0 and not (unit and (is_unit(unit) or standard(unit) in KNOWN)):
        si_unit = SI_UNITS.get(function["ordinate_spec_data_type"])
        samples, unit = (samples / metre, si_unit) if si_unit else (samples, unit)
    if function["abscissa_spacing"]:
        step *= SECONDS_IN.get(time_unit, 1)
        rate = Rate.of_step(step, STEP_ERROR) if 1e-12 < step < 1 else None
        return {name: Channel(samples, rate, unit, rpm)}
    clock = Channel(function["x"][:count], unit=time_unit if time_unit in SECONDS_IN else "s")
    columns = {"abscissa": clock, name: Channel(samples, None, unit, rpm)}
    return as_signals(columns, ["abscissa"]).channels
