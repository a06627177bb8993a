"""Holds DA-RNN and Informer against their original papers. Needs only `ml_core`'s dependencies.

python -m benchmarks.papers darnn NEW-DATA-1.T15.txt NEW-DATA-2.T15.txt
python -m benchmarks.papers informer ETTh1.csv
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ml_core.sensors.estimators import calendar, windows
from ml_core.sensors.estimators.base import Rows, Settings
from ml_core.sensors.estimators.papers import DarnnEstimator
from ml_core.sensors.networks.informer import PAPER_WIDTH, Informer
from ml_core.training.device import exact_inference, pick_device
from ml_core.training.loop import Batches, Recipe, train
from ml_core.training.progress import ignore
from ml_core.training.step import Batch


def darnn_on_sml2010(files: list[Path], width: int | None, seed: int) -> dict[str, float]:
    """Room temperature from 16 drivers, with a window of 10, on 3,200, 400 and 537 rows."""
    table = pd.concat(pd.read_csv(f, sep=r"\s+", skiprows=1, header=None) for f in sorted(files))
    times = pd.to_datetime(table[0] + " " + table[1], dayfirst=True).to_numpy()
    # Column 3 is the room. Left out: three constant columns, the day of the week, and the dining
    # room's temperature, which all but gives the answer.
    values = table[[3, *range(4, 18), 21, 22]].to_numpy(float)
    mean, scale = values[:3200].mean(axis=0), values[:3200].std(axis=0)
    rows = Rows(((values - mean) / scale).astype(np.float32), times)
    second = int(np.diff(times).argmax()) + 1  # six days lie between the files
    training = Rows(
        np.insert(rows.values[:3200], second, np.nan, axis=0),
        np.insert(times[:3200], second, times[second]),
    )

    estimator = DarnnEstimator(Settings("darnn", width, window=10, seed=seed), values.shape[1], [0])
    estimator.network.to(pick_device())
    estimator.fit(training, rows[3200:3600], ignore)
    errors = (estimator.estimate(rows, 3600)[0][:, 0] - rows.values[3600:, 0]) * scale[0]
    return {
        "mae_celsius": np.abs(errors).mean(),
        "rmse_celsius": np.sqrt(np.mean(errors**2)),
        "last_value_mae_celsius": np.abs(np.diff(values[3599:, 0])).mean(),
    }


def informer_on_etth1(files: list[Path], width: int | None, seed: int) -> dict[str, float]:
    """All 7 signals 24 hours ahead from 48, with its paper's learning rate and batch."""
    window, horizon, device = 48, 24, pick_device()
    table = pd.read_csv(files[0], index_col=0, parse_dates=True)
    scaled = (table - table[:8640].mean()) / table[:8640].std()
    fields = ("hour", "weekday")
    values = torch.tensor(scaled.to_numpy(np.float32), device=device)
    stamps = torch.tensor(calendar.stamps_of(table.index.to_numpy(), fields), device=device)

    def period(start: int, stop: int, shuffle: bool = False) -> Batches:
        ends = torch.arange(max(start, window) + horizon - 1, stop, device=device)

        def batches() -> Iterator[Batch]:
            for part in (ends[torch.randperm(len(ends))] if shuffle else ends).split(32):
                picked = windows.rows_of(part, window + horizon)
                yield values[picked], stamps[picked]

        return batches

    def errors(network: nn.Module, batch: Batch) -> Tensor:
        return network(batch[0][:, :window], batch[1]).float() - batch[0][:, window:]

    sizes = [calendar.FIELDS[name] for name in fields]
    network = Informer(table.shape[1], sizes, width or PAPER_WIDTH, start_token=48, factor=3).to(
        device
    )
    train(
        network,
        lambda network, batch: {"loss": errors(network, batch).square().mean()},
        period(0, 8640, shuffle=True),
        period(8640, 11_520),
        Recipe(6, 1e-4, "cosine", patience=3),
    )
    with exact_inference():
        missed = torch.cat([errors(network, batch) for batch in period(11_520, 14_400)()])
    return {"mse": missed.square().mean().item(), "mae": missed.abs().mean().item()}


if __name__ == "__main__":
    experiments = {"darnn": darnn_on_sml2010, "informer": informer_on_etth1}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=experiments)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--width", type=int, help="default: the paper's")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    started = time.perf_counter()
    figures = experiments[options.model](options.files, options.width, options.seed)
    shown = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
    print(f"{options.model} on {pick_device()}: {shown}, in {time.perf_counter() - started:.0f} s")
