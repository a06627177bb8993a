"""Pictures of a fit: its training curves and its confusion matrix."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ml_core.evaluation import Evaluation
from ml_core.training.progress import Epoch
from pipelines.reports.plots.canvas import drawing, short

MOST_CELLS_LABELLED = 30


def training_curves(history: Sequence[Epoch]) -> bytes:
    """A panel per figure. Later stages follow the earlier along the same axis."""
    curves = pd.DataFrame([epoch.figures for epoch in history], range(1, len(history) + 1))
    stages = pd.Series([epoch.stage for epoch in history], curves.index)
    names = [name for name in curves.columns if not name.startswith("validation_")]
    with drawing(png := io.BytesIO(), 4.2 * len(names), 3.2) as figure:
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            for stage, part in curves.groupby(stages, sort=False):
                for column, suffix in ((name, ""), (f"validation_{name}", ", validation")):
                    if column in part and part[column].notna().any():
                        axes.plot(part[column], marker=".", label=f"{stage}{suffix}")
            axes.set(xlabel="epoch", ylabel=name)
            axes.legend()
    return png.getvalue()


def of_evaluation(evaluation: Evaluation) -> dict[str, bytes]:
    """A heat map of each table that is a matrix of counts."""
    matrices = {k: v for k, v in evaluation.tables.items() if v.index.equals(v.columns)}
    return {
        name: _heat_map(table, f"Held-out fit, split {evaluation.split}")
        for name, table in matrices.items()
    }


def _heat_map(counts: pd.DataFrame, title: str) -> bytes:
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    names, side = short(counts.index), min(14, 3.5 + 0.32 * len(counts))
    with drawing(png := io.BytesIO(), side, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel=counts.columns.name, ylabel=counts.index.name)
        figure.suptitle(title, wrap=True)
        for row, column in np.argwhere(shares) if len(names) <= MOST_CELLS_LABELLED else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(
                int(column),
                int(row),
                str(counts.iat[row, column]),
                ha="center",
                va="center",
                color=colour,
            )
    return png.getvalue()
