"""Bearings by their designation: the catalogue that is shipped, and the site's own."""

import csv
import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from data_contracts.errors import DataError, suggestion
from data_contracts.readers.text import numbers
from data_contracts.sources.lists import Layout, text_of, value_of
from ml_core.vibration.train import BEARING_FAULTS

SHIPPED = Path(__file__).with_name("bearings.csv")
GEOMETRY = ("balls", "ball_diameter", "pitch_diameter", "contact_angle_deg")
LAYOUT = Layout(
    ("designation", "maker", *GEOMETRY, *BEARING_FAULTS, "bsf"),
    {
        "bpfo": "outer",
        "bpfi": "inner",
        "ftf": "cage",
        "manufacturer": "maker",
        "rollers": "balls",
        "roller_diameter": "ball_diameter",
        "ball_diameter_mm": "ball_diameter",
        "pitch_diameter_mm": "pitch_diameter",
        **dict.fromkeys(("angle", "contact_angle", "contact_angle_degrees"), "contact_angle_deg"),
    },
)


@dataclass(frozen=True)
class Row:
    """Its numbers are read only when a machine names it, so that no other row can stop a site."""

    where: str
    cells: dict[str, str]

    @property
    def name(self) -> str:
        return f"{self.cells.get('maker', '')} {self.cells['designation']}".strip()

    def is_called(self, designation: str, maker: str) -> bool:
        """The maker may also be written before the designation."""
        named = _plain(designation) in (_plain(self.cells["designation"]), _plain(self.name))
        return named and _plain(maker) in ("", _plain(self.cells.get("maker", "")))

    def keys(self) -> dict[str, Any]:
        """As a bearing's table in the site file has them."""
        given = {k: self._number(k) for k in self.cells if k not in ("designation", "maker")}
        orders = {"ball": 2 * given["bsf"]} if "bsf" in given else {}
        orders |= {fault: given[fault] for fault in BEARING_FAULTS if fault in given}
        return {k: given[k] for k in GEOMETRY if k in given} | {"fault_orders": orders}

    def _number(self, column: str) -> float:
        # No order or diameter runs to thousands, so 3.585 and 3,585 are both decimals.
        number = numbers.typed(normalize("NFKC", self.cells[column]).rstrip("°"), scaled=True)
        if not math.isfinite(number):
            raise ValueError(
                f'{self.where}: {column} must be a number, not "{self.cells[column]}".'
            )
        return int(number) if number.is_integer() else number


@dataclass(frozen=True)
class Catalogue:
    """The name and the text of the site's own file."""

    name: str = ""
    text: str = ""

    @cached_property
    def own(self) -> list[Row]:
        return _rows(self.name, self.text) if self.name else []

    @property
    def rows(self) -> list[Row]:
        return self.own + _shipped()

    def find(self, designation: str, maker: str) -> Row:
        """The site's own rows come before the shipped ones."""
        own, shipped = (
            [row for row in rows if row.is_called(designation, maker)]
            for rows in (self.own, _shipped())
        )
        found = own or shipped
        if not found:
            name = f"{maker} {designation}".strip()
            raise ValueError(
                f'"{name}" is in no catalogue. {suggestion(name, (r.name for r in self.rows))} '
                "Otherwise give its geometry, or add it to a file that `bearing_catalogue` names."
            )
        if other := next((row for row in found if row.keys() != found[0].keys()), None):
            same = _plain(other.name) == _plain(found[0].name)
            raise ValueError(
                f'"{designation}" can be {found[0].name} ({found[0].where}) or {other.name} '
                f"({other.where}), which differ. {'Remove one' if same else 'Give its `maker`'}."
            )
        return found[0]


def catalogue(own: Path | None) -> Catalogue:
    try:
        return Catalogue(own.name, text_of(own)) if own else Catalogue()
    except DataError as error:
        raise DataError(f"bearing_catalogue: {own}: {error}.") from error


@lru_cache(maxsize=1)
def _shipped() -> list[Row]:
    return _rows("plantwatch's catalogue", SHIPPED.read_text(encoding="utf-8"))


def _rows(name: str, text: str) -> list[Row]:
    try:
        filled = [
            (line, {k: value for k, cell in cells.items() if (value := value_of(cell))})
            for line, _, cells in LAYOUT.rows(text)
        ]
    except (DataError, csv.Error) as error:
        raise DataError(f"{name}: {error}.") from error
    return [Row(f"{name}, line {line}", cells) for line, cells in filled if "designation" in cells]


@lru_cache(maxsize=2**16)  # each bearing of a site is compared with every row
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold())
