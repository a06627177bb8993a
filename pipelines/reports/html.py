"""Writes pages as HTML that needs no network, and tables as CSV that is safe to open."""

import base64
import datetime as dt
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from data_contracts.spreadsheets import inert
from data_contracts.storage import atomically
from pipelines.reports.pages import Chart, Link, Page

MOST_ROWS = 2000
PLOTLY = Path(str(files("plotly")), "package_data", "plotly.min.js")


def write_single(page: Page, path: Path) -> None:
    """One file that holds all that it needs."""
    charted = any(isinstance(block, Chart) for block in page.blocks)
    write(_render(page, plotly=PLOTLY.read_text(encoding="utf-8") if charted else None), path)


def linked(page: Page, script: str, trail: Sequence[Link] = ()) -> bytes:
    """A page among others. They share Plotly's `script`, and `trail` leads back up."""
    return _render(page, script=script, trail=trail)


def write_script(path: Path) -> None:
    if not path.exists() or path.stat().st_size != PLOTLY.stat().st_size:
        write(PLOTLY.read_bytes(), path)


def as_csv(frame: pd.DataFrame) -> bytes:
    guarded = frame.map(lambda cell: inert(cell) if isinstance(cell, str) else cell)
    return str(guarded.to_csv(index=False)).encode("utf-8-sig")


def heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def shown(value: object) -> str:
    """A value as a person reads it. Nothing, for one that is missing."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(shown, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, dt.datetime) else str(value)


def _render(page: Page, **context: object) -> bytes:
    return _template().render(page=page, most_rows=MOST_ROWS, **context).encode(errors="replace")


def write(content: bytes, path: Path) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shown": shown,
        "kind": lambda value: type(value).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return environment.get_template("page.html")
