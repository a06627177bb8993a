"""Replays a plant's history week by week through `run`, with retraining and nobody at the desk.

python -m benchmarks.replay HISTORY.parquet 2020-08-16 [--until DATE] [--known FAULTS.csv]

The history has `time` and a column per tag. The known faults have `start`, `end` and `tag`, which
is a regular expression, or empty for all. Readings within a day of one are not counted.
"""

import argparse
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from plantwatch import Site

SETTINGS = '[monitors.plant]\nkind = "sensors"\nfiles = "*.parquet"\nquiet_after = "never"\n'
DAY, WEEK = pd.Timedelta(days=1), pd.Timedelta(days=7)
DOUBTED, GROSS = ("faulty", "suspect", "process"), ("dropout", "spike")


def replay(history: pd.DataFrame, first: pd.Timestamp, folder: Path) -> Site:
    """Each week is judged by the champion of its time, and only then learned from."""
    (folder / "plantwatch.toml").write_text(SETTINGS)
    site, weeks = Site(folder), ((history.index - first) // WEEK).to_numpy().clip(min=-1)
    begun = len(list(folder.glob("week_*.parquet")))  # the last of these may have been cut off
    for week, rows in islice(history.groupby(weeks), max(begun - 1, 0), None):
        rows.reset_index().to_parquet(folder / f"week_{week + 1:03}.parquet")
        if week >= 0:
            site.run(train=False)
        site.run()
        print(f"to {rows.index[-1]:%Y-%m-%d}: {len(site.findings())} findings stand", flush=True)
    return site


def sound_readings(later: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    sound = later.notna()
    for fault in known.itertuples():
        tags = later.columns.str.fullmatch(".*" if pd.isna(fault.tag) else fault.tag)
        sound.loc[fault.start - DAY : fault.end + DAY, tags] = False
    return sound


def figures(site: Site, later: pd.DataFrame, known: pd.DataFrame) -> dict[str, float]:
    sound, alarms = sound_readings(later, known), site.alarms("plant")
    excused = later.notna() & ~sound
    alarms = alarms[(alarms.start >= later.index[0]) & ~alarms.kind.isin(GROSS)]
    unexplained = sum(
        not excused.loc[a.start : min(a.end, a.start + DAY), list(a.tags)].any(axis=None)
        for a in alarms.itertuples()
    )
    rows = pd.read_parquet(site.root / "state/lake/plant/assessments.parquet")
    status = rows.pivot(index="time", columns="tag", values="status").reindex_like(later)
    count, models = sound.sum().sum(), site.models()
    return {
        "alarms_per_tag_month": unexplained / (count * later.index.diff().median() / (30 * DAY)),
        "doubted": (status.isin(DOUBTED) & sound).sum().sum() / count,
        "shifted": ((status == "shifted") & sound).sum().sum() / count,
        "versions": len(models),
        "champions": rows.model_version.nunique(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path)
    parser.add_argument("first", help="the first day in service")
    parser.add_argument("--until", help="the last")
    parser.add_argument("--known", type=Path)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the site; a replay that was cut off goes on in it"
    )
    options = parser.parse_args()
    history = pd.read_parquet(options.history).set_index("time").astype(float)[: options.until]
    first, known = pd.Timestamp(options.first, tz="UTC"), pd.DataFrame()
    if options.known:
        known = pd.read_csv(options.known, parse_dates=["start", "end"])
    with TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        found = figures(replay(history, first, folder), history[first:], known)
    print({name: round(float(value), 3) for name, value in found.items()})


if __name__ == "__main__":
    main()
