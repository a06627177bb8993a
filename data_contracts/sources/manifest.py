"""The list of a monitor's recordings: from a manifest, or from a pattern in the files' names."""

import csv
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from data_contracts.errors import DataError
from data_contracts.readers.text import numbers, units
from data_contracts.sources import filesystem
from data_contracts.sources.lists import NO_VALUE, Layout, text_of, value_of
from data_contracts.spreadsheets import inert

UNITS = {"rate_hz": "hz", "rpm": "rpm"}
NAMES = ("label", "machine", "point", "specimen")
SYNONYMS = {
    **dict.fromkeys(("filename", "file_name", "path", "file_path", "filepath"), "file"),
    **dict.fromkeys(
        ("rate", "ratehz", "sample_rate", "sample_rate_hz", "sampling_rate"), "rate_hz"
    ),
    **dict.fromkeys(("sampling_rate_hz", "fs", "fs_hz"), "rate_hz"),
    "speed_rpm": "rpm",
}
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt\w*|ergebnis|合计|合計)\b")


@dataclass(frozen=True)
class Entry:
    """One recording, as the user describes it."""

    file: Path
    label: str | None = None
    rate_hz: float | None = None
    rpm: float | None = None
    load: str | None = None
    channel: str | None = None
    machine: str | None = None
    specimen: str | None = None
    recorded_at: str | None = None
    point: str | None = None
    unit: str | None = None


COLUMNS = [field.name for field in fields(Entry)]
LAYOUT = Layout(COLUMNS, SYNONYMS, shared=("point", "unit"))


def read_manifest(path: Path, code_page: str | None = None) -> list[Entry]:
    """Files are relative to the manifest. Columns that are not ours are the user's own."""
    try:
        return list(_entries(text_of(path, code_page), path.parent))
    except (DataError, csv.Error) as error:
        raise DataError(f"Manifest {path}: {error}.") from error


@lru_cache(maxsize=2)  # two steps of each run ask, and the sensor at each look
def _entries(content: str, folder: Path) -> list[Entry]:
    entries = []
    for line, row, cells in LAYOUT.rows(content):
        said = any(cell for name, cell in cells.items() if name not in LAYOUT.shared)
        if not said or (row[0].startswith("#") and not any(row[1:])):
            continue
        if _is_no_recording(row, cells.get("file", "")):
            continue
        if not cells.get("file"):
            raise DataError(f"line {line} names no file")
        file = folder / cells.pop("file").strip('"').replace("\\", "/")
        entries.append(_entry(file, cells, f"line {line}"))
    return _one_spelling(entries)


def _is_no_recording(row: list[str], file: str) -> bool:
    """A spreadsheet's row of totals or units, or the header again where two lists were joined."""
    if "." in file[-6:] and not file.endswith("."):
        return False
    bare = [cell.strip("[]()") for cell in row if cell not in ("", "-")]
    if not file and all(units.is_unit(c) or c.casefold() in UNITS.values() for c in bare):
        return True
    word = (file or next(filter(None, row))).casefold()
    return (
        bool(TOTAL.match(word))
        or not any(map(str.isalnum, word))
        or "file" in LAYOUT.headings([file])
    )


def as_cell(value: str) -> str:
    """Text that a spreadsheet would take for a formula, or a reader for nothing, gets a `'`."""
    misread = value.startswith("'") or (value and value.casefold() in NO_VALUE)
    return f"'{value}" if misread else inert(value)


def match_files(root: Path, files: str, pattern: re.Pattern[str] | None) -> list[Entry]:
    """A file that `pattern` does not match has no label, and so is diagnosed."""
    entries = []
    for path in filesystem.find(root, files):
        name = filesystem.name_in(root, path)
        match = pattern and (pattern.fullmatch(path.name) or pattern.search(name))
        entries.append(_entry(path, match.groupdict("") if match else {}, name))
    return _one_spelling(entries)


def _entry(file: Path, cells: Mapping[str, str], where: str) -> Entry:
    try:
        return Entry(file, **{name: _value(name, cell) for name, cell in cells.items()})
    except DataError as error:
        raise DataError(f"{where}: {error}") from None


@lru_cache(maxsize=4096)  # most cells repeat one above them
def _value(name: str, cell: str) -> Any:
    if (value := value_of(cell, name in NAMES)) is None:
        return None
    if name == "unit":  # a plant's "Unit 3" is no unit of measurement, and no mistake
        named = [units.standard(part) for part in value.split("+")]
        return "+".join(named) if set(named) <= set(units.KNOWN) else None
    return _quantity(value, name) if name in UNITS else value


def _quantity(cell: str, name: str) -> float:
    digits = re.sub(r"[\s']", "", normalize("NFKC", cell).casefold()).removesuffix(UNITS[name])
    scale = 1000 if digits.endswith("k") else 1
    digits = digits.removesuffix("k")
    if scale == 1 and numbers.EITHER_WAY.fullmatch(digits):
        whole = re.sub("[.,]", "", digits)
        raise DataError(f'{name} "{cell}" is ambiguous; write {whole}, or fewer decimals')
    number = numbers.typed(digits, scaled=True) * scale
    if name == "rpm" and number == 0:
        return 0.0
    if not 1 <= number < 1e9:
        rest = "; 0 is a machine at rest" * (name == "rpm")
        raise DataError(f'{name} must be a number from 1 up, not "{cell}"{rest}')
    return number


def _one_spelling(entries: list[Entry]) -> list[Entry]:
    """`Normal` and `normal` are one label, spelt as most rows have it. Specimens likewise."""
    for column in ("label", "specimen"):
        typed = [value for entry in entries if (value := getattr(entry, column))]
        usual = {
            value.casefold(): value
            for value, _ in reversed(Counter(sorted(typed, reverse=True)).most_common())
        }
        entries = [
            replace(entry, **{column: usual[value.casefold()]})
            if (value := getattr(entry, column)) and usual[value.casefold()] != value
            else entry
            for entry in entries
        ]
    return entries
