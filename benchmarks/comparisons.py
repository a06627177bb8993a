"""The papers' main comparisons at full size, in pieces that go on from one another.

SRMANet beside its rivals on CWRU, and DA-RNN beside Informer on Condat. Needs only `ml_core`'s
dependencies. Each finished trial is a file in --out; run it again until none is left.

python -m benchmarks.comparisons --cwru FOLDER --condat FILE.csv [--out FOLDER] [--quick]
"""

import argparse
import json
import multiprocessing
import os
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from scipy.io import loadmat

from benchmarks.speed.worker import ROOT
from ml_core.research.sensors import experiments as sensors
from ml_core.research.vibration import experiments as vibration
from ml_core.research.vibration.conditions import Conditions
from ml_core.research.vibration.partitions import FOLDS, Window, fold_by_time
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.estimators.base import Settings
from ml_core.training.progress import Epoch, OnEpoch, checkpoints_in
from ml_core.vibration.models import DEFAULT_MODEL
from ml_core.vibration.networks import ABLATIONS, NETWORKS
from ml_core.vibration.recording import Recording

WINDOW = Window(2048, 12_000)
CONDAT_UNTIL, CONDAT_INTERVAL = "2020-08-15", pd.Timedelta("10min")
CHECKPOINT_S = 20
Scores = dict[str, float]


@dataclass(frozen=True)
class Trial:
    data: str
    model: str
    fold: int
    run: Callable[[OnEpoch], Scores]

    def result_in(self, out: Path) -> Path:
        return out / f"{self.data}_{self.model}_{self.fold}.json"


def cwru_fold(folder: Path, model: str, fold: int, quick: bool, on_epoch: OnEpoch) -> Scores:
    """A study's fold, and that fit's accuracy at the other loads."""
    recordings = [
        Recording(
            loadmat(folder / Path(row.file).name)[row.channel].astype("float32"),
            *(row.rate_hz, row.rpm),
            label=row.label,
            specimen=row.specimen,
            load=str(row.load),
        )
        for row in pd.read_csv(ROOT / "examples/cwru/manifest.csv").itertuples()
    ]
    benchmark, clips = Conditions.of(recordings).benchmark, vibration.CLIPS_PER_CLASS[quick]
    size = {} if model == DEFAULT_MODEL else vibration.QUICK if quick else vibration.PAPER
    parts = fold_by_time(benchmark, WINDOW, fold)
    fitted = vibration.fit({"model": model, **size}, parts.training, recordings, on_epoch)
    others = [recording for recording in recordings if recording.load != benchmark[0].load]
    tests = {"accuracy": parts.test, "other_loads": others}
    return {k: 100 * vibration.recalls(fitted, v, clips).accuracy.mean() for k, v in tests.items()}


def condat_periods(file: Path, model: str, quick: bool, on_epoch: OnEpoch) -> Scores:
    """`file` has a column of times and one for each tag, at ten minutes or finer."""
    history = pd.read_csv(file, index_col=0)
    history.index = pd.to_datetime(history.index, utc=True)
    history = history.resample(CONDAT_INTERVAL).mean()[:CONDAT_UNTIL].dropna(how="all")
    size = {"targets": sensors.few_targets(list(history)), "window": sensors.QUICK_WINDOW}
    settings = Settings(model, **(size | sensors.QUICK.get(model, {}) if quick else {}))
    periods = sensors.Periods.of(history)
    fitted = sensors.fit(settings, periods.training, CONDAT_INTERVAL.total_seconds(), on_epoch)
    planted, alarms = sensors.detection(fitted, periods, sensors.FAULTS[quick])
    errors = sensors.errors(fitted, periods)[0].median().add_prefix("mse_").to_dict()
    return errors | dict(planted[["caught", "isolated"]].mean()) | {"other_alarms": alarms}


def trials(options: argparse.Namespace) -> Iterator[Trial]:
    """The longest come first."""
    for model in ESTIMATORS if options.condat else ():
        run = partial(condat_periods, options.condat, model, options.quick)
        yield Trial("condat", model, 0, run)
    for model in [*NETWORKS, DEFAULT_MODEL, *ABLATIONS] if options.cwru else ():
        for fold in range(FOLDS):
            run = partial(cwru_fold, options.cwru, model, fold, options.quick)
            yield Trial("cwru", model, fold, run)


def carry_out(trial: Trial, out: Path, deadline: float, threads: int) -> None:
    """At the deadline it stops, and leaves its checkpoints."""

    def watch(_: Epoch | None = None) -> None:
        if time.time() > deadline:
            raise TimeoutError

    torch.set_num_threads(threads)
    result, started = trial.result_in(out), time.time()
    try:
        watch()
        with checkpoints_in(result.with_suffix(""), CHECKPOINT_S):
            scores = trial.run(watch)
    except TimeoutError:
        return
    result.write_text(json.dumps({"data": trial.data, "model": trial.model, **scores}))
    shutil.rmtree(result.with_suffix(""), ignore_errors=True)
    print(f"{result.stem}: {time.time() - started:.0f} s", flush=True)


def show(results: list[Path]) -> None:
    """Means, and the standard deviation where there are folds."""
    table = pd.DataFrame([json.loads(result.read_text()) for result in results])
    for data, own in table.groupby("data") if results else ():
        by_model = own.drop(columns="data").dropna(axis=1, how="all").groupby("model", sort=False)
        summary = by_model.agg(["mean", "std"]).dropna(axis=1, how="all")
        print(f"\n{data}\n{summary.assign(trials=by_model.size()).round(4).to_string()}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cwru", type=Path, help="the recordings of examples/cwru")
    parser.add_argument("--condat", type=Path, help="the history of examples/solar_plant")
    parser.add_argument("--out", type=Path, default=ROOT / "build/comparisons")
    parser.add_argument("--quick", action="store_true", help="small networks, for a CPU")
    parser.add_argument("--models", nargs="+", help="only these")
    parser.add_argument("--minutes", type=float, default=7, help="for which this piece trains")
    parser.add_argument("--workers", type=int, default=1, help="trials at a time")
    options = parser.parse_args(arguments)
    out = options.out / ("quick" if options.quick else "full")
    out.mkdir(parents=True, exist_ok=True)
    wanted = [t for t in trials(options) if not options.models or t.model in options.models]
    deadline = time.time() + 60 * options.minutes
    threads = max(1, (os.cpu_count() or 1) // options.workers)
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        pending = [trial for trial in wanted if not trial.result_in(out).exists()]
        list(pool.map(partial(carry_out, out=out, deadline=deadline, threads=threads), pending))
    done = [trial.result_in(out) for trial in wanted if trial.result_in(out).exists()]
    show(done)
    print(f"\n{len(done)} of {len(wanted)} trials are done.")


if __name__ == "__main__":
    main()
