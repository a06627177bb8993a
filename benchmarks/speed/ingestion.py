"""A historian's CSV into the lake, validated, beside a bare conversion with pandas."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.speed.work import Job, Work

MEGABYTES = {False: 2, True: 85}


def prepare(folder: Path) -> None:
    """The simulated heat balance's 77 tags, repeated until each file has its size."""
    from pipelines.demo.heat_balance import simulate

    history = simulate()
    heading, *rows = history.to_csv(index=False).splitlines()
    row_bytes = np.mean([len(row) for row in rows]) + len("2020-01-01 00:00:00,\n")
    for size in MEGABYTES.values():
        times = pd.date_range("2020-01-01", periods=round(size * 1e6 / row_bytes), freq="10min")
        lines = (f"{time},{rows[n % len(rows)]}\n" for n, time in enumerate(times.astype(str)))
        (folder / f"{size}.csv").write_text(f"time,{heading}\n{''.join(lines)}", newline="")


def _file(job: Job) -> tuple[Path, float]:
    path = job.folder / f"{MEGABYTES[job.large]}.csv"
    return path, path.stat().st_size / 1e6


def product(job: Job) -> Work:
    from data_contracts.lake.history import History
    from data_contracts.readers.text.times import Clock

    path, amount = _file(job)

    def ingest() -> None:
        with TemporaryDirectory(dir=job.folder) as lake:
            history = History(Path(lake))
            assert history.exports.ingest(job.folder, dict.fromkeys([path], Clock())).read == 1
            history.update(None)

    return Work(ingest, amount)


def peer(job: Job) -> Work:
    path, amount = _file(job)

    def convert() -> None:
        table = pd.read_csv(path)
        table["time"] = pd.to_datetime(table["time"], utc=True)
        with TemporaryDirectory(dir=job.folder) as lake:
            table.to_parquet(Path(lake) / "history.parquet")

    return Work(convert, amount)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
