"""Names a table's columns from the rows above its data."""

import re
import unicodedata

from data_contracts.readers.text.dates import date_in
from data_contracts.readers.text.numbers import is_number
from data_contracts.readers.text.units import is_unit, split_unit

MOST_ROWS = 12
TIME = re.compile(
    r"time|date|stamp|zeit|datum|temps|heure|tiempo|tempo|fecha|hora|czas|epoch|elapsed|时间|時間|日時"
    r"|время|дата|(^|[\W_])(t|ts|dt|tid|tijd|dato|data|utc|sec|secs|seconds|millis|micros)($|[\W_])"
)
COUNTER = re.compile(
    r"record|index|idx|n[or]?|num|number|row|id|#|sample( ?(no|number|index))?|count(er)?|scan"
    r"|sequence|unnamed: 0|__index_level_0__|"
)
STATISTIC = re.compile(r"avg|average|mean|smp|min|max|tot|std|wvc|value|float\d*|double|real")
NAMES_ROW = re.compile(r"(tag|point|item|channel|signal) ?(names?|s)?:?|names?:?")
UNITS_ROW = re.compile(r"(eng\w*\.? ?)?units?:?|einheit|uom|ts")
TAG = re.compile(
    r"((pi)?(tag|point|item|var|variable|sensor|signal|channel|parameter|metric|measurement|node"
    r"|datapoint|attribute)(name|id|path|index|no)?|name|id|path|messstelle|variablenname|kks|位号)"
)
IDENTIFIER = re.compile(r"(entity|series|object|value|topic)(id|name|key)?")
VALUE = re.compile(
    r"(var|tag|float|int|real|raw|iptrend|numeric|process|mess|ist)?(value|val|wert|reading|valeur"
    r"|valor|valore|waarde|verdi|värde)y?|avg|average|pv|数?值"
)
VALUE_SUFFIX = re.compile(r"[ ._:-]+(valuey?|wert|val)$", re.IGNORECASE)
QUALITY = re.compile(
    r"(.*?)(opc|data|iptrendq)?(quality|qualität|qualité|calidad|status|validity|questionable"
    r"|integrity|质量)(code|flag)?|q|qual|flags?|state|(is)?(good|valid)"
)


def plain(name: str) -> str:
    """Names that look the same are the same."""
    shown = re.sub("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", name)
    return " ".join(unicodedata.normalize("NFC", shown).replace("\u2011", "-").split())


def key_of(heading: str) -> str:
    return re.sub(r"[\W_]", "", split_unit(heading)[0].casefold())


def is_time(heading: str) -> bool:
    return bool(TIME.search(heading.casefold()))


def is_counter(heading: str) -> bool:
    return bool(COUNTER.fullmatch(heading.casefold().rstrip(".")))


def name_columns(
    above: list[list[str]], width: int, usual: int, stated: bool
) -> tuple[list[str], list[str | None], int]:
    """Each column's heading and unit, and the number of the row in `above` that gave the headings.

    The table is `width` wide at most, and `usual` in most rows. If `stated`, it is the first row.
    """
    filled = [(n, list(map(plain, row))) for n, row in enumerate(above) if row][-MOST_ROWS:]
    rows = {n: [first.lstrip("#%; ") or first, *rest] for n, (first, *rest) in filled}
    # What stands above a line of the preamble is preamble too, unless it heads a time.
    last = max((n for n, row in rows.items() if _is_remark(row, usual)), default=-1)
    spanning = [n for n, row in rows.items() if len(row) >= usual and not _is_remark(row, usual)]
    spanning = [n for n in spanning if n > last or is_time(rows[n][0])]
    if usual == 1:  # any line spans one column, so only the last counts, or the last two
        spanning = spanning[-2:] if spanning and _is_units(rows[spanning[-1]]) else spanning[-1:]
    spanning = [*rows][:1] if stated else spanning
    if not spanning:
        return [""] * width, [None] * width, len(above)

    def padded(row: list[str]) -> list[str]:
        return (row + [""] * width)[:width]

    chosen = max(spanning, key=lambda n: (_merit(rows[n]), n))
    headings = padded(rows[chosen])
    units = next((padded(r) for n, r in rows.items() if n != chosen and _is_units(r)), [""] * width)
    others = [n for n in rows if n != chosen and not _is_units(rows[n]) and len(rows[n]) > 1]
    if not _distinct(headings) and others:
        # A group's name stands over the first of its columns only, as merged cells leave it.
        upper, lower = sorted((chosen, min(others, key=lambda n: abs(n - chosen))))
        groups = padded(rows[upper])
        for column in range(1, width):
            groups[column] = groups[column] or groups[column - 1]
        headings = [f"{g} {c}".strip() for g, c in zip(groups, padded(rows[lower]), strict=True)]
    return headings, list(map(_unit, headings, units, strict=True)), chosen


def _unit(heading: str, below: str) -> str | None:
    is_label = UNITS_ROW.fullmatch(below.casefold())
    return None if is_label else below.strip("[]()- ") or split_unit(heading)[1]


def _is_remark(row: list[str], usual: int) -> bool:
    """Such as `Data`, `Gain,10` and `Speed: 1480`."""
    if len(row) == 1:
        stated = re.search(r"[:=]\s*\S|[;,]\s*\d", row[0])
        worded = any(map(str.isalpha, row[0])) and row[0].casefold() != "time"
        return bool(stated) or (usual > 1 and worded and not _is_units(row))
    valued = is_number(row[1]) and not is_time(row[0]) and not is_number(row[0])
    return len(row) == 2 and bool(row[0]) and (valued or bool(date_in(row[1])))


def _distinct(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return len(set(filled)) == len(filled)


def _merit(row: list[str]) -> tuple[bool, ...]:
    """Tag names beat units, limits, titles and descriptions, in that order."""
    cells = row[1:] or row
    return (
        not _is_units(row),
        2 * sum(bool(STATISTIC.fullmatch(cell.casefold())) for cell in cells) <= len(cells),
        all(cells),
        _distinct(row),
        2 * sum(map(is_number, cells)) <= len(cells),
        is_time(row[0]) or bool(NAMES_ROW.fullmatch(row[0].casefold())),
        not row[0],
        2 * sum(" " in cell for cell in cells) < len(cells),
    )


def _is_units(row: list[str]) -> bool:
    is_label = bool(UNITS_ROW.fullmatch(row[0].casefold()))
    if len(row) > 2 and is_label and row[0] != "ts":
        return True
    cells = [cell for cell in row[1:] or row if cell]
    units = sum(is_unit(c) or c == "-" or bool(re.fullmatch(r"[\[(].*[\])]", c)) for c in cells)
    heads_table = is_time(row[0]) or is_counter(row[0]) or is_unit(row[0].strip("[]()"))
    return 2 * units > len(cells) and (len(row) != 2 or heads_table or is_label)
