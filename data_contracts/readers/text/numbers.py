"""Cells as numbers, in any locale."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts.errors import DataError
from data_contracts.readers.text.units import is_unit

_SPACES = " \u00a0\u202f'\u2019"
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eEdD][-+]?\d+)?")
GROUPED = re.compile(rf"[-+−]?[1-9]\d{{0,2}}([.,{_SPACES}]\d{{3}})+([.,]\d+)?")
EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
ACCOUNTANTS_MINUS = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
_SUFFIX = r"^[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?[\s\p{Zs}]*(?P<unit>[^\d\s]\S*|)$"
MULTIPLES = {"k", "K", "M", "G", "B", "Mil", "Bil", "m", "µ"}
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def typed(text: str, scaled: bool = False) -> float:
    """A number that stands alone. NaN for none, and for `12.000`, unless a `k` follows it."""
    if not is_number(text) or (EITHER_WAY.fullmatch(text) and not scaled):
        return math.nan
    text = re.sub(f"[{_SPACES}]", "", text).replace("−", "-").lower().replace("d", "e")
    mark = _mark_of(text) or ("," if "," in text else ".")
    try:
        return float(text.replace("." if mark == "," else ",", "").replace(",", "."))
    except ValueError:
        return math.nan


def _mark_of(number: str) -> str | None:
    """The decimal mark, if this number shows it."""
    marks = re.findall("[.,]", number)
    if not marks or EITHER_WAY.fullmatch(number):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that most cells show, or nothing if all are whole numbers."""
    marked = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    if shown := [mark for mark in map(_mark_of, marked) if mark]:
        return max(".,", key=shown.count)
    if commas := [cell for cell in marked if "," in cell]:
        if separator == ";":
            return ","
        if len(commas) == len(marked):
            raise DataError(f'"{commas[0]}" can be a decimal or thousands; set `decimal`')
    return "." if marked or separator == "," else ""


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed, and null where empty."""
    if pa.types.is_floating(cells.type):  # a long whole number must keep its digits
        with suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    text = pc.utf8_trim(cells.cast(pa.string()), ' \t\n"\u00a0\u202f\u200b\ufeff')
    return pc.if_else(pc.equal(text, ""), None, text)


def as_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """Doubles: null where a cell is empty, and NaN where it holds anything but a number."""
    kind = cells.type
    if pa.types.is_temporal(kind):
        return pc.if_else(cells.is_valid(), math.nan, None)
    if not pa.types.is_string(kind):
        return cells.cast(pa.float64(), safe=False)
    plain = text = as_text(cells)
    if decimal == ",":  # a point may then be grouping, and is looked at below
        plain = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
    fits = pc.match_substring_regex(plain, _PLAIN)
    values = pc.if_else(fits, plain, "nan").cast(pa.float64())
    odd = pc.invert(fits).fill_null(False)
    if not odd.true_count:
        return values
    encoded = text.filter(odd).dictionary_encode()
    meanings = pa.array(_unusual(encoded.dictionary.to_pylist(), decimal), pa.float64())
    return pc.replace_with_mask(values, odd, meanings.take(encoded.indices))


def _unusual(cells: list[str], decimal: str) -> list[float]:
    """One column's cells that are not plain numbers: grouped, signed oddly, or words."""
    bare = [_bare(cell) for cell in cells]
    other = {",": ".", ".": ","}.get(decimal)
    either = [cell for cell in bare if EITHER_WAY.fullmatch(cell) and other and other in cell]
    if either and (shown := [c for c in bare if is_number(c) and _mark_of(c) == other]):
        raise DataError(
            f'it mixes decimal marks, as in "{shown[0]}", so "{either[0]}" can be a decimal or '
            "thousands; save it with one mark"
        )
    grouped = set(either)
    return [typed(re.sub("[.,]", "", c) if c in grouped else c, scaled=True) for c in bare]


def _bare(cell: str) -> str:
    """Without a unit, a currency, a spreadsheet's guard or an accountant's minus."""
    cell = unicodedata.normalize("NFKC", cell[:80]).lstrip("'=\"").replace("\u2013", "-")
    if cell.lower() in ("true", "false", "on", "off"):
        return str(int(cell.lower() in ("true", "on")))
    if (match := re.fullmatch(r"(.*\d)\s*([^\d\s.,)-]\S*)", cell)) and is_unit(match[2]):
        cell = match[1]
    return ACCOUNTANTS_MINUS.sub(r"-\1\2", re.sub(" ?[$€£] ?", "", cell))


class Scales(dict[str, set[str]]):
    """The units in each series' cells. A number is read without its unit, so they must be one."""

    def add(self, names: pa.Array | str, cells: pa.Array, are_units: bool = False) -> None:
        if not pa.types.is_string(cells.type):
            return
        text = as_text(cells)
        units = text if are_units else pc.extract_regex(text, _SUFFIX).flatten()[0]
        names = pa.repeat(names, len(cells)) if isinstance(names, str) else names
        pairs = pa.table([names, units], ["name", "unit"]).drop_null().group_by(["name", "unit"])
        for name, unit in map(dict.values, pairs.aggregate([]).to_pylist()):
            if are_units or not unit or is_unit(unit) or unit in MULTIPLES:
                (seen := self.setdefault(name, set())).add(unit)
                kinds = {re.sub(r"(?i:deg)|[° ]", "", each) for each in seen}
                if len(kinds - {""}) > 1 or (len(kinds) > 1 and kinds & MULTIPLES):
                    both = " and ".join(sorted(each or "no unit" for each in seen))
                    raise DataError(f'"{name}" has values in {both}; export them in one unit')


def mapped(texts: pa.Array, meaning: Callable[[str], float | None]) -> np.ndarray:
    """`meaning` is asked once for each distinct text. NaN for none."""
    encoded = texts.dictionary_encode()
    meanings = np.array([meaning(text) for text in encoded.dictionary.to_pylist()], float)
    return as_array(pa.array(meanings).take(encoded.indices))


def counted(texts: pa.Array) -> Counter[str]:
    counts = texts.drop_null().value_counts().to_pylist()
    return Counter({each["values"]: each["counts"] for each in counts})


def as_array(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """With NaN for null."""
    array: np.ndarray = values.to_numpy(zero_copy_only=False)
    return array
