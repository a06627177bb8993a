"""Trains on a plant's earlier history, and scores the rest: as it is, and with faults planted.

python -m benchmarks.accuracy.sensors HISTORY FIRST_DAY [--until DAY] [--known FAULTS.csv]

A fault lasts a week, on a tag that moves and has a close partner. It is a bias of `--size`
standard deviations, a drift to twice that, or a stuck value.
"""

from collections.abc import Iterator
from itertools import cycle, groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy.plants import DAY, MONITOR, SETTINGS, WEEK, Plant, parser_for, show
from ml_core.sensors.evaluation.injection import inject
from pipelines.sensors.alarm_table import table_of
from plantwatch import Site

KINDS = {"bias": 1, "drift": 2, "stuck": 0}  # times the size
PARTNER = 0.9  # the least correlation
LEAST_MOVEMENT = 0.05  # standard deviations
APART = 3 * WEEK  # two faults in one copy of the history
MOST_COPIES = 21


def planted(
    plant: Plant, spread: pd.Series, size: float, seed: int
) -> Iterator[tuple[int, pd.Series]]:
    """For one copy of the history after another: its number, and a tag's faulty week."""
    later, rng, kinds = plant.later, np.random.default_rng(seed), cycle(KINDS)
    for copy in range(MOST_COPIES):
        first = later.index[0] + WEEK + copy * DAY
        for start in pd.date_range(first, later.index[-1] - WEEK, freq=APART):
            week = later.loc[start : start + WEEK, spread.index]
            fit = (plant.sound.loc[week.index, spread.index] | week.isna()).all()
            fit &= (week.std() > LEAST_MOVEMENT * spread) & (week[start + WEEK - DAY :].count() > 5)
            if fit.any():
                tag, kind = rng.choice(fit.index[fit]), next(kinds)
                amount = size * KINDS[kind] * spread[tag] * rng.choice([-1, 1])
                faulty = inject(week[[tag]].dropna(), tag, kind, 0, amount, rng)
                yield copy, faulty[tag]


def spread_of(earlier: pd.DataFrame) -> pd.Series:
    """The standard deviation, without wild values, of each tag that has a partner."""
    calm = earlier.clip(*(earlier.quantile(share) for share in (0.005, 0.995)), axis=1)
    return calm.std()[(calm.corr().abs() >= PARTNER).sum() > 1]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--size", type=float, default=0.5)
    parser.add_argument("--faults", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0, help="picks the faults")
    options = parser.parse_args()
    plant = Plant.of(options)
    spread, outcomes, errors = spread_of(plant.earlier), [], []
    faults = islice(planted(plant, spread, options.size, options.seed), options.faults)
    with TemporaryDirectory() as scratch:
        Path(scratch, "plantwatch.toml").write_text(SETTINGS)
        plant.earlier.reset_index().to_parquet(Path(scratch, "earlier.parquet"))
        (site := Site(scratch)).run()
        untouched = site.score(MONITOR, plant.later)
        before = plant.wide(untouched, "status") == "faulty"
        for _, own in groupby(faults, itemgetter(0)):
            weeks, readings = [week for _, week in own], plant.later.copy()
            for week in weeks:
                readings.loc[week.index, week.name] = week
            rows = site.score(MONITOR, readings)
            gained = ((plant.wide(rows, "status") == "faulty") & ~before).where(readings.notna())
            error = (plant.wide(rows, "estimate") - plant.later).abs()
            for week in weeks:
                last_day = slice(week.index[-1] - DAY, week.index[-1])
                blamed = gained[last_day].astype(float).mean() > 0.5
                outcomes.append(list(blamed.index[blamed]) == [week.name])
                errors.append(error.loc[last_day, week.name].mean() / spread[week.name])
    alarms = table_of(untouched.attrs["alarms"])
    figures = {"faults": len(outcomes), "isolated": np.mean(outcomes)}
    figures |= {"error": np.nanmedian(errors), "error_p90": np.nanquantile(errors, 0.9)}
    show(figures | plant.false_alarms(alarms, untouched))


if __name__ == "__main__":
    main()
