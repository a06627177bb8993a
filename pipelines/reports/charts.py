"""The parts of Plotly charts, thinned so that a year of data weighs as little as a week."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np

from pipelines.reports.pages import Chart

BUCKETS = 600  # about two pixels each
BREAK = 6  # times the usual step: a longer one is a gap, which no line crosses
INK, BLUE, PALE_BLUE, RED, GREY = "#1c2430", "#1f6fd6", "rgba(31,111,214,0.2)", "#c8301f", "#7a8594"
MARKS = ("#c8301f", "#1b8a4a", "#b07800", "#8145b5", "#0e8c96", "#c2408f", GREY, BLUE)
Part = dict[str, Any]


def label(text: object) -> str:
    """Plotly reads a little HTML in its labels."""
    return html.escape(str(text), quote=False)


def line(x: np.ndarray, y: np.ndarray, name: str, colour: str, buckets: int = BUCKETS) -> Part:
    """Keeps each bucket's lowest and highest value, so that no spike is lost."""
    if len(x) > 2 * buckets:
        x, low, high = _ranges(x, y, y, buckets)
        x, y = x.repeat(2), np.column_stack([low, high]).ravel()
    x, y = _broken(x, y)
    style = {"color": colour, "width": 1}
    return {"x": plain(x), "y": plain(y), "name": label(name), "mode": "lines", "line": style}


def band(x: np.ndarray, low: np.ndarray, high: np.ndarray, name: str) -> Part:
    """An outline for each unbroken stretch."""
    x, low, high = _broken(*_ranges(x, low, high, BUCKETS))
    known = np.isfinite(low) & np.isfinite(high)
    xs, ys = list[Any](), list[Any]()
    for rows in np.split(np.arange(len(x)), np.flatnonzero(~known)):
        rows = rows[known[rows]]
        xs += [*plain(np.append(x[rows], x[rows[::-1]])), None]
        ys += [*plain(np.append(low[rows], high[rows[::-1]])), None]
    style = {"mode": "none", "fill": "toself", "fillcolor": PALE_BLUE, "hoverinfo": "skip"}
    return {"x": xs, "y": ys, "name": label(name), **style}


def span(start: np.datetime64, end: np.datetime64) -> Part:
    """Shades a stretch of time. Its outline shows even where it is a single row."""
    x0, x1 = plain(np.array([start, end]))
    style = {"fillcolor": RED, "opacity": 0.13, "line": {"color": RED}, "layer": "below"}
    return {"type": "rect", "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1, **style}


def marks(places: Iterable[float], over: np.ndarray, name: str, number: int) -> Part:
    """Upright dotted lines as high as `over`, which the legend names and can hide."""
    x = [value for place in places for value in (round(place, 3), round(place, 3), None)]
    style = {"color": MARKS[number % len(MARKS)], "width": 1.2, "dash": "dot"}
    y = [*plain(np.array([over.min(), over.max()])), None] * (len(x) // 3)
    return {"x": x, "y": y, "name": label(name), "mode": "lines", "line": style}


def chart(traces: list[Part], x: str, y: str, caption: str, shapes: Iterable[Part] = ()) -> Chart:
    def axis(title: str) -> Part:
        return {"title": {"text": label(title), "standoff": 6}, "automargin": True}

    layout = {
        "xaxis": axis(x),
        "yaxis": axis(y),
        "shapes": list(shapes),
        "margin": {"l": 60, "r": 10, "t": 30, "b": 40},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    }
    return Chart(traces, layout, caption)


def plain(values: np.ndarray) -> list[Any]:
    """For JSON: times as text, and numbers to a ten-thousandth of their range, or None."""
    if values.dtype.kind == "M":
        return list(np.datetime_as_string(values, "auto").tolist())
    values = values.astype(np.float64)
    known = np.isfinite(values)
    extent = np.ptp(values[known]) if known.any() else 0
    rounded = values.round(4 - int(np.floor(np.log10(extent)))) if extent else values
    return list(np.where(known, rounded, np.array(None)).tolist())


def _ranges(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, buckets: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By rows, not by time, or a long gap would use up the buckets."""
    starts = np.arange(0, len(x), -(-len(x) // buckets))
    return x[starts], np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)


def _broken(x: np.ndarray, *ys: np.ndarray) -> list[np.ndarray]:
    steps = np.diff(x).astype(np.float64)
    usual = np.median(steps[steps > 0]) if steps.any() else 0
    gaps = 1 + np.flatnonzero(steps > BREAK * usual)
    return [np.insert(x, gaps, x[gaps]), *(np.insert(y, gaps, np.nan) for y in ys)]
