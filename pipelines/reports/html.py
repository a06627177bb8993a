"""Writes pages as HTML that needs no network, and tables as CSV that is safe to open."""

import base64
import datetime as dt
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from data_contracts.fingerprints import fingerprint
from data_contracts.spreadsheets import inert
from data_contracts.storage import atomically
from pipelines.reports.pages import Chart, Page, Sparkline

MOST_ROWS = 2000
LONGEST_WORD = 22  # a longer one may be broken anywhere
PLOTLY = Path(str(files("plotly")), "package_data", "plotly.min.js")
TEMPLATES = Path(__file__).with_name("templates")


def write_single(page: Page, path: Path, zone: str = "UTC") -> None:
    """One file that holds all that it needs."""
    charted = any(isinstance(block, Chart) for block in page.blocks)
    write(render(page, zone, plotly=PLOTLY.read_text(encoding="utf-8") if charted else None), path)


def render(page: Page, zone: str, **context: object) -> bytes:
    """With times in `zone`. The template says what else it takes."""
    return _template().render(page=page, zone=zone, **context).encode(errors="replace")


@cache
def style() -> str:
    """Changes with the templates."""
    return fingerprint([path.read_text(encoding="utf-8") for path in sorted(TEMPLATES.iterdir())])


def write_script(path: Path) -> None:
    if not path.exists() or path.stat().st_size != PLOTLY.stat().st_size:
        write(PLOTLY.read_bytes(), path)


def as_csv(frame: pd.DataFrame) -> bytes:
    guarded = frame.map(lambda cell: inert(cell) if isinstance(cell, str) else cell)
    return str(guarded.to_csv(index=False)).encode("utf-8-sig")


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def shown(value: object, zone: str = "UTC") -> str:
    """A value as a person reads it. Nothing, for one that is missing."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(shown, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    if isinstance(value, dt.datetime):
        return f"{pd.Timestamp(value).tz_convert(zone) if value.tzinfo else value:%Y-%m-%d %H:%M}"
    return str(value)


def _outline(line: Sparkline) -> str:
    """A sparkline's points, in a box of 100 by 20."""
    values, scale = line.values, [*line.values, *line.reach]
    low, extent = min(scale), np.ptp(scale)
    heights = [20 - 20 * (value - low) / extent if extent else 19 for value in values]
    return " ".join(f"{100 * n / (len(values) - 1):.0f},{y:.1f}" for n, y in enumerate(heights))


@jinja2.pass_context
def _shown_in_zone(context: Any, value: object) -> str:
    return shown(value, context["zone"])


def write(content: bytes, path: Path) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content)


def write_if_changed(content: bytes, path: Path) -> bool:
    if changed := not path.exists() or path.read_bytes() != content:
        write(content, path)
    return changed


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["most_rows"] = MOST_ROWS
    environment.filters |= {
        "shown": _shown_in_zone,
        "kind": lambda value: type(value).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
        "outline": _outline,
        "unbroken": lambda text: any(len(word) > LONGEST_WORD for word in text.split()),
    }
    return environment.get_template("page.html")
