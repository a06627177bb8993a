"""What a page of a report is made of. All text is plain: the template escapes it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from data_contracts.fingerprints import fingerprint


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Link:
    """A block of its own, or a value in `Facts` or a `Table`. `to` is relative to the page."""

    text: str
    to: str


@dataclass(frozen=True)
class Badge:
    """A value that stands out. `tone` is `bad`, `warn`, `good` or `plain`."""

    text: str
    tone: str


@dataclass(frozen=True)
class Noted:
    """A value, with lines in small print below it."""

    value: object
    notes: Sequence[str]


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
class Chart:
    """Plotly's traces and layout."""

    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    caption: str = ""


Block = Heading | Text | Link | Facts | Table | Picture | Chart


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
