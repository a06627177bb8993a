"""Plotly charts. A long series is thinned, and each point that is left keeps its own place."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from data_contracts import tables
from pipelines.reports import journal
from pipelines.reports.html import cut
from pipelines.reports.pages import Chart, Cursors

MOST_POINTS = 1200  # about two to a pixel
MOST_EVENTS = 20
BREAK = 6  # times the usual step: a longer one is a gap, which no line crosses
INK, BLUE, PALE_BLUE, RED, GREY = "#1c2430", "#1f6fd6", "rgba(31,111,214,0.2)", "#c8301f", "#7a8594"
AMBER, GRID = "#e09000", "#e6e9ee"
COLOURS = (BLUE, "#1b8a4a", "#8145b5", "#0e8c96", "#c2408f", "#8a6100", INK)
HOVER = "%{y:.7~g} at %{x}"
THINNED = "thinned"
THINNING = "It is thinned to the lowest and highest point of each stretch."
Part = dict[str, Any]
"""The properties of a trace, a shape or an annotation. Plotly checks them once, in `chart`."""


def label(text: object, most: int = 48) -> str:
    """Plotly reads a little HTML in its labels, and wraps none."""
    return html.escape(cut(str(text), most), quote=False)


def on_the_clock(times: pd.Series, zone: str) -> np.ndarray:
    """Plotly knows no time zones."""
    return np.asarray(times.dt.tz_convert(zone).dt.tz_localize(None))


def line(
    x: np.ndarray,
    y: np.ndarray,
    name: str,
    colour: str,
    most: int = MOST_POINTS,
    about: np.ndarray | None = None,
    **style: Any,
) -> Part:
    """`about` has each point's `customdata`."""
    kept = _extremes(y, most // 2) if len(y) > most else np.arange(len(y))
    gaps = np.unique(np.searchsorted(kept, _gaps(x))) if not style.get("connectgaps") else []
    rows = np.insert(kept, breaks := [gap for gap in gaps if 0 < gap < len(kept)], kept[breaks])
    points = {"x": _placed(x[rows]), "y": np.insert(y[kept], breaks, np.nan)}
    points |= {} if about is None else {"customdata": about[rows]}
    return _trace(name, colour) | {"meta": THINNED if len(y) > most else None} | points | style


def even_line(first: float, step: float, y: np.ndarray, name: str, colour: str, most: int) -> Part:
    """Of evenly spaced points, which need no place of their own unless they are thinned."""
    if len(y) > most:
        return line(first + step * np.arange(len(y)), y.astype(np.float32), name, colour, most)
    return _trace(name, colour) | {"x0": first, "dx": step, "y": y.astype(np.float32)}


def band(x: np.ndarray, low: np.ndarray, high: np.ndarray, name: str) -> Part:
    """An outline for each unbroken stretch."""
    known = np.isfinite(low) & np.isfinite(high)
    places, levels = [], []
    for rows in np.split(np.arange(len(x)), np.union1d(np.flatnonzero(~known), _gaps(x))):
        if len(rows := rows[known[rows]]):
            places += [rows, rows[::-1], rows[:1]]
            levels += [low[rows], high[rows[::-1]], [np.nan]]
    return {
        "x": _placed(x[np.concatenate(places or [np.arange(0)])]),
        "y": np.concatenate(levels or [[]]).astype(np.float32),
        "name": label(name),
        "mode": "none",
        "fill": "toself",
        "fillcolor": PALE_BLUE,
        "hoverinfo": "skip",
    }


def span(start: np.datetime64, end: np.datetime64) -> Part:
    """Shades a stretch of time. Its outline shows even where it is a single row."""
    x0, x1 = _placed(np.array([start, end]))
    style = {"fillcolor": RED, "opacity": 0.13, "line": {"color": RED}, "layer": "below"}
    return dict(type="rect", x0=x0, x1=x1, yref="paper", y0=0, y1=1, **style)


def level(y: float, name: str, colour: str = GREY) -> Part:
    """A limit, across the chart."""
    return {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": y,
        "y1": y,
        "line": {"color": colour, "dash": "dash", "width": 1},
        "label": {
            "text": label(name),
            "textposition": "start",
            "yanchor": "top",
            "font": {"color": colour, "size": 11},
        },
    }


def events(entries: pd.DataFrame, times: pd.Series, zone: str) -> list[Part]:
    """For a chart of `times`. What was done since the data ends is marked at its end."""
    if entries.empty:
        return []
    entries = journal.distinct(entries)
    at = entries.since.fillna(entries["at"]).clip(upper=times.max())
    entries = entries.assign(at=on_the_clock(at, zone))[at >= times.min()]
    return [
        _event(
            row["at"].to_datetime64(),
            row["deed"],
            f"{row['who']}: {row['note'] or row['deed']}",
            0.95 - 0.13 * (number % 4),
        )
        for number, row in enumerate(tables.records(entries.tail(MOST_EVENTS)))
    ]


def _event(at: np.datetime64, name: str, detail: str, height: float) -> Part:
    """What a person did, on a line down to the axis. `height` is the label's, from 0 to 1."""
    (x,) = _placed(np.array([at]))
    return {
        "x": x,
        "y": 0,
        "yref": "y domain",
        "ax": 0,
        "ay": height,
        "ayref": "y domain",
        "text": label(name),
        "hovertext": label(detail, 120),
        "arrowcolor": INK,
        "arrowwidth": 1,
        "arrowhead": 0,
        "bgcolor": "white",
        "bordercolor": INK,
    }


def marks(places: Sequence[float], top: float, name: str, colour: str, bottom: float) -> Part:
    """Upright dotted lines, which the legend names and can hide."""
    points = {"x": np.repeat(places, 3), "y": np.tile([bottom, top, np.nan], len(places))}
    style = {"line_dash": "dot", "hovertemplate": None, "hoverinfo": "name+x"}
    return _trace(name, colour) | points | style


def chart(
    traces: Sequence[Part],
    x: str,
    y: str,
    caption: str,
    cursors: Cursors | None = None,
    leads_to: str | None = None,
    **layout: Any,
) -> Chart:
    """`layout` is as for Plotly's `Layout`, such as `shapes` or `xaxis_range`."""

    def axis(title: str) -> Part:
        style = {"automargin": True, "gridcolor": GRID, "zeroline": False, "ticklabelstandoff": 4}
        return {"title": {"text": label(title), "standoff": 6}, **style}

    usual = {
        "template": "none",
        "xaxis": axis(x),
        "yaxis": axis(y) | {"exponentformat": "none"},
        "margin": {"l": 60, "r": 10, "t": 30, "b": 40},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    }
    caption += f" {THINNING}" * any(trace.get("meta") == THINNED for trace in traces)
    return Chart(go.Figure(list(traces), usual | layout), caption, cursors, leads_to)


def _trace(name: str, colour: str) -> Part:
    line = {"color": colour, "width": 1}
    return {"name": label(name), "mode": "lines", "line": line, "hovertemplate": HOVER}


def _placed(x: np.ndarray) -> Any:
    """Times go as text, since Plotly would read numbers in the browser's zone."""
    return np.datetime_as_string(x, "auto").astype(object) if x.dtype.kind == "M" else x


def _extremes(y: np.ndarray, buckets: int) -> np.ndarray:
    """The rows of each bucket's lowest and highest value, in order. No spike is lost."""
    length = -(-len(y) // buckets)
    table = np.pad(y, (0, -len(y) % length), constant_values=np.nan).reshape(-1, length)
    starts, missing = length * np.arange(len(table)), np.isnan(table)
    lowest = np.where(missing, np.inf, table).argmin(axis=1)
    highest = np.where(missing, -np.inf, table).argmax(axis=1)
    return np.union1d(starts + lowest, starts + highest)


def _gaps(x: np.ndarray) -> np.ndarray:
    """The rows that follow one."""
    steps = np.diff(x).astype(np.float64)
    usual = np.quantile(steps[steps > 0], 0.75) if (steps > 0).any() else 0
    return 1 + np.flatnonzero(steps > BREAK * usual)
