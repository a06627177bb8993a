"""Replays a plant's history week by week through `run`, with retraining and nobody at the desk.

python -m benchmarks.accuracy.replay HISTORY FIRST_DAY [--until DAY] [--known FAULTS.csv]
"""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.accuracy.plants import MONITOR, SETTINGS, WEEK, Plant, parser_for, show
from plantwatch import Site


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


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the site; a replay that was cut off goes on in it"
    )
    options = parser.parse_args()
    plant = Plant.of(options)
    with TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        site = replay(plant.history, plant.first, folder)
        rows = pd.read_parquet(site.root / "state/lake" / MONITOR / "assessments.parquet")
        versions = {"versions": len(site.models()), "champions": rows.model_version.nunique()}
        show(plant.false_alarms(site.alarms(MONITOR), rows) | versions)


if __name__ == "__main__":
    main()
