"""What a page of the report or the app is made of. All text is plain: the template escapes it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from data_contracts.fingerprints import fingerprint

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Notice:
    """Text that stands out, in a `Badge`'s tones."""

    text: str
    tone: str = "warn"


@dataclass(frozen=True)
class Link:
    """A block of its own, or a value in `Facts` or a `Table`. `to` is relative to the page."""

    text: str
    to: str


@dataclass(frozen=True)
class Row:
    """Links and other values, side by side."""

    values: Sequence[object]


@dataclass(frozen=True)
class Sparkline:
    """A small trend, as a value. Its scale takes in `reach` too, so that noise stays small."""

    values: Sequence[float]
    reach: Sequence[float] = ()


@dataclass(frozen=True)
class Badge:
    """A value that stands out. `tone` is `bad`, `warn`, `good` or `plain`."""

    text: str
    tone: str


@dataclass(frozen=True)
class Noted:
    """A value, with lines in small print below it."""

    value: object
    notes: Sequence[object]


@dataclass(frozen=True)
class Facts:
    """Those whose value is missing are left out."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Table:
    """The frame's columns; its index is not shown."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str = ""


@dataclass(frozen=True)
class Cursors:
    """For a spectrum: the unit of its axis, and the spacing of sidebands to begin with."""

    unit: str
    spacing: float | None


@dataclass(frozen=True)
class Chart:
    """In the app, a click on a point `leads_to` this address and its `customdata` or line's `uid`.

    Zooming one that `refines` asks for its page again, with the period as `start` and `end`.
    """

    figure: Figure
    caption: str = ""
    cursors: Cursors | None = None
    leads_to: str | None = None
    refines: bool = False


@dataclass(frozen=True)
class Field:
    """`type` is that of an HTML input. With `options`, by value, it is a choice."""

    name: str
    label: str
    value: str = ""
    type: str = "text"
    options: Mapping[str, str] | None = None
    required: bool = False


@dataclass(frozen=True)
class Form:
    """It is posted `to` an address. Without one, it asks for its own page with another query."""

    fields: Sequence[Field]
    button: str
    to: str | None = None
    hint: str = ""


@dataclass(frozen=True)
class Choices:
    """Forms by their titles, of which a person opens one."""

    forms: Mapping[str, Form]
    opened: str | None = None


@dataclass(frozen=True)
class Blanks:
    """Lines to fill in by hand."""

    labels: Sequence[str]


Block = (
    Heading | Text | Notice | Link | Row | Facts | Table | Picture | Chart | Form | Choices | Blanks
)


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    simulated: bool = False


@dataclass(frozen=True)
class Draft:
    """A file of a monitor's report, which is built again only when its `key` has changed."""

    name: str
    key: str
    build: Callable[[], Page | pd.DataFrame]


def page_name(kind: str, subject: str) -> str:
    """A file name for any text. The hash keeps apart names that differ in case or in symbols."""
    return f"{kind}-{re.sub(r'[^A-Za-z0-9]+', '-', subject)[:40]}-{fingerprint(subject)[:8]}.html"
