"""Pictures of signals in time: waveforms, the weights laid on them, and a tag's estimates."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pipelines.reports.plots.canvas import drawing, short

WEIGHT = "weight (the mean is 1)"
MOST_WEIGHT = 3


def waveforms(
    names: Sequence[str], signals: np.ndarray, rate_hz: float, weights: np.ndarray | None = None
) -> bytes:
    """Signals (count, time) one above another, each to its own scale, coloured by `weights`."""
    from matplotlib.collections import LineCollection

    time_ms = 1000 * np.arange(signals.shape[1]) / rate_hz
    peaks = np.abs(signals).max(axis=1, keepdims=True).clip(min=1e-12)
    heights = np.arange(len(signals))[:, None] - 0.47 * signals / peaks
    with drawing(png := io.BytesIO(), 10, 0.8 + 0.55 * max(3, len(signals))) as figure:
        axes = figure.subplots()
        if weights is None:
            axes.plot(time_ms, heights.T, linewidth=0.5, color="tab:blue")
        else:
            points = np.stack([np.broadcast_to(time_ms, heights.shape), heights], axis=2)
            steps = np.stack([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 2, 2)
            lines = LineCollection(list(steps), array=weights[:, 1:].ravel(), cmap="turbo", lw=0.7)
            lines.set_clim(0, MOST_WEIGHT)
            figure.colorbar(axes.add_collection(lines), label=WEIGHT, extend="max", pad=0.01)
        axes.set(xlabel="ms", xlim=(0, time_ms[-1]), ylim=(len(signals) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), short(names))
    return png.getvalue()


def weight_strips(
    names: Sequence[str], signals: np.ndarray, rate_hz: float, rows: Mapping[str, np.ndarray]
) -> bytes:
    """A column per signal (count, time), and beneath it a strip for each row's weights."""
    stop_ms, height = 1000 * signals.shape[1] / rate_hz, 0.3 + 0.17 * len(rows)
    with drawing(png := io.BytesIO(), 10, 1.7 + height) as figure:
        grid = figure.subplots(2, len(names), squeeze=False, height_ratios=(1, height), sharex=True)
        for number, (above, below) in enumerate(grid.T):
            above.plot(np.linspace(0, stop_ms, signals.shape[1]), signals[number], linewidth=0.5)
            above.set(title=short(names)[number], yticks=[])
            image = below.imshow(
                [weights[number] for weights in rows.values()],
                "turbo",
                aspect="auto",
                interpolation="none",
                extent=(0, stop_ms, len(rows) - 0.5, -0.5),
                vmin=0,
                vmax=MOST_WEIGHT,
            )
            below.set(xlabel="ms", yticks=[])
        grid[1, 0].set_yticks(range(len(rows)), list(rows))
        figure.colorbar(image, ax=list(grid.flat), label=WEIGHT, extend="max", pad=0.01)
    return png.getvalue()


def estimates(periods: Mapping[str, pd.DataFrame], tag: str) -> bytes:
    """A panel per period. Each is indexed by time, with `measured` and then a column per model."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    with drawing(png := io.BytesIO(), 10, 0.6 + 1.7 * len(periods)) as figure:
        column = figure.subplots(len(periods), squeeze=False)[:, 0]
        for axes, (name, table) in zip(column, periods.items(), strict=True):
            axes.plot(table.measured, color="0.75", linewidth=3, label="measured")
            for model, values in table.drop(columns="measured").items():
                axes.plot(values, linewidth=0.8, label=model)
            axes.set(ylabel=name)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
        figure.suptitle(tag)
        figure.legend(*column[0].get_legend_handles_labels(), loc="outside right upper")
    return png.getvalue()
