"""Pictures of a table of numbers. Axes are named after its index and its columns."""

import io
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipelines.reports.plots.canvas import drawing, short

MOST_NAMES = 80  # along one axis
MARKERS = "osD^v"


def bars(table: pd.DataFrame, quantity: str, chance: float | None = None) -> bytes:
    """A group of bars per row."""
    with drawing(png := io.BytesIO(), 8.5, 3.4) as figure:
        axes, width = figure.subplots(), 0.8 / table.shape[1]
        for number, (name, values) in enumerate(table.items()):
            places = np.arange(len(table)) - 0.4 + (number + 0.5) * width
            axes.bar(places, values, width, label=str(name))
        if chance is not None:
            axes.axhline(chance, color="black", linestyle=":", label="chance")
        axes.set_xticks(range(len(table)), short(table.index))
        axes.set(ylabel=quantity)
        figure.legend(loc="outside right upper")
    return png.getvalue()


def dots(panels: Mapping[str, pd.DataFrame], quantity: str) -> bytes:
    """A panel per table, a line per row and a dot per column, on a log scale."""
    first = next(iter(panels.values()))
    with drawing(png := io.BytesIO(), 10, min(18, 1.6 + 0.24 * len(first))) as figure:
        row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (title, table) in zip(row, panels.items(), strict=True):
            for number, (name, values) in enumerate(table.items()):
                marker = MARKERS[number % len(MARKERS)]
                axes.plot(values, range(len(table)), marker, markersize=5, alpha=0.8, label=name)
            axes.set(title=title, xlabel=quantity, xscale="log", ylim=(len(first) - 0.5, -0.5))
            # The default labels of a log scale are mathematics, which is turned off.
            axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
            axes.grid(alpha=0.3)
        if len(first) <= MOST_NAMES:
            row[0].set_yticks(range(len(first)), short(first.index))
        figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return png.getvalue()


def heat_maps(panels: Mapping[str, pd.DataFrame], quantity: str, neutral: float) -> bytes:
    """One above another, on one scale: blue below `neutral`, and red above."""
    from matplotlib.colors import CenteredNorm

    heights = [min(10, 0.9 + 0.17 * len(table)) for table in panels.values()]
    named = [table.columns.dtype == "str" for table in panels.values()]
    reach = max(np.nanmax(np.abs(table.to_numpy(float) - neutral)) for table in panels.values())
    scale = CenteredNorm(neutral, max(reach, 0.05 * neutral))
    with drawing(png := io.BytesIO(), 10, 0.3 + sum(heights) + 1.8 * sum(named)) as figure:
        column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, table), words in zip(column, panels.items(), named, strict=True):
            image = axes.imshow(table.to_numpy(float), "RdBu_r", scale, aspect="auto")
            axes.set(title=title, xlabel=table.columns.name, facecolor="0.6")
            if len(table) <= MOST_NAMES:
                axes.set_yticks(range(len(table)), short(table.index))
            if not words:
                axes.xaxis.get_major_locator().set_params(integer=True)
            elif table.shape[1] <= MOST_NAMES:
                axes.set_xticks(range(table.shape[1]), short(table.columns), rotation=90, size=7)
        figure.colorbar(image, ax=list(column), label=quantity, fraction=0.03, pad=0.01)
    return png.getvalue()


def scatters(panels: Mapping[str, np.ndarray], labels: list[str]) -> bytes:
    """Panels of points (count, 2), which have the same `labels` in each."""
    import matplotlib

    rows, truth = -(-len(panels) // 3), np.array(labels)
    colours = matplotlib.colormaps["tab10"]
    with drawing(png := io.BytesIO(), 10, 2.8 * rows) as figure:
        grid = figure.subplots(rows, 3, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
        names = sorted(set(labels))
        for axes, (title, points) in zip(grid.flat, panels.items(), strict=False):
            for number, name in enumerate(names):
                marker = MARKERS[number // 10 % len(MARKERS)]
                axes.plot(*points[truth == name].T, marker, ms=4, color=colours(number % 10))
            axes.set_title(title, size=9)
        figure.legend(grid[0, 0].lines, short(names), loc="outside right upper")
    return png.getvalue()
