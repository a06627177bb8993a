"""The list of a monitor's recordings: from a manifest, or from a pattern in the files' names."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from data_contracts import sources
from data_contracts.errors import DataError, listing
from data_contracts.readers import text

UNITS = {"rate_hz": "hz", "rpm": "rpm"}
SYNONYMS = {"filename": "file", "file_name": "file", "path": "file", "rate": "rate_hz"}
NO_VALUE = ("", "nan", "n/a", "#n/a", "na", "null", "-", "?")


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


COLUMNS = [field.name for field in fields(Entry)]


def read_manifest(path: Path) -> list[Entry]:
    """Files are relative to the manifest. Columns that are not ours are the user's own."""
    try:
        with sources.opening():
            content = path.read_bytes()
        header, rows = _table(content.decode(text.encoding_of(content)))
        entries = []
        for line, row in rows:
            if any(row[len(header) :]):
                raise DataError(
                    f"line {line} has more cells than the header; quote any that hold a separator"
                )
            cells = {name: cell for name, cell in zip(header, row, strict=False) if name in COLUMNS}
            if not any(cells.values()) or (row[0].startswith("#") and not any(row[1:])):
                continue
            if not cells.get("file"):
                raise DataError(f"line {line} names no file")
            file = path.parent / cells.pop("file").replace("\\", "/")
            entries.append(_entry(file, cells, f"line {line}"))
    except (DataError, csv.Error) as error:
        raise DataError(f"Manifest {path}: {error}.") from error
    return _one_spelling(entries)


def match_files(root: Path, files: str, pattern: re.Pattern[str] | None) -> list[Entry]:
    """A file that `pattern` does not match has no label, and so is diagnosed."""
    entries = []
    for path in sources.find(root, files):
        name = sources.name_in(root, path)
        match = pattern and (pattern.fullmatch(path.name) or pattern.search(name))
        entries.append(_entry(path, match.groupdict("") if match else {}, name))
    return _one_spelling(entries)


def _table(content: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row with a `file` column, under the separator that gives it most."""
    tables = []
    for separator in (",", ";", "\t", "|"):
        reader = csv.reader(
            io.StringIO(content, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for index, (_, row) in enumerate(rows[:50]):
            header = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in row]
            header = [SYNONYMS.get(n, n) if SYNONYMS.get(n) not in header else n for n in header]
            if "file" in header:
                tables.append((header, rows[index + 1 :]))
                break
    if not tables:
        raise DataError(f"no row has a `file` heading; the columns are {listing(COLUMNS)}")
    header, rows = max(tables, key=lambda table: len(table[0]))
    for name in COLUMNS:
        if header.count(name) > 1:
            raise DataError(f"it has two `{name}` columns")
    return header, rows


def _entry(file: Path, cells: Mapping[str, str], where: str) -> Entry:
    values: dict[str, Any] = {
        name: " ".join(cell.split())
        for name, cell in cells.items()
        if cell.casefold() not in NO_VALUE
    }
    for name in UNITS.keys() & values.keys():
        values[name] = _quantity(values[name], name, where)
    return Entry(file, **values)


def _quantity(cell: str, name: str, where: str) -> float:
    digits = re.sub(r"[\s']", "", cell.casefold()).removesuffix(UNITS[name])
    scale = 1000 if digits.endswith("k") else 1
    digits = digits.removesuffix("k")
    if scale == 1 and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        whole = re.sub("[.,]", "", digits)
        raise DataError(f'{where}: {name} "{cell}" is ambiguous; write {whole}, or fewer decimals')
    if "," in digits and "." in digits:  # the last of the two marks the decimals
        digits = digits.replace(min(",.", key=digits.rindex), "")
    try:
        number = float(digits.replace(",", ".")) * scale
    except ValueError:
        number = math.nan
    if not 1 <= number < 1e9:
        raise DataError(f'{where}: {name} must be a number from 1 up, not "{cell}"')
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
            if (value := getattr(entry, column))
            else entry
            for entry in entries
        ]
    return entries
