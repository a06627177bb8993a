"""Times `plantwatch run` on the demo's heat balance, repeated with other seeds to more tags.

python -m benchmarks.tags 77 500
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

from pipelines.demo.heat_balance import simulate

ROWS = 33_000


def measure(tags: int) -> str:
    units = [simulate(seed).add_prefix(f"unit{seed}_") for seed in range(-(-tags // 77))]
    with TemporaryDirectory() as scratch:
        site = Path(scratch)
        pd.concat(units, axis=1).iloc[:ROWS, :tags].to_parquet(site / "history.parquet")
        settings = '[monitors.plant]\nkind = "sensors"\nfiles = "history.parquet"\n'
        (site / "plantwatch.toml").write_text(settings)
        started, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "pipelines.cli", "run", "--site", scratch]
        run = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, run.memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - started
    return f"{tags} tags: {seconds:.0f} s, {peak / 1e9:.2f} GB, exit {run.returncode}"


if __name__ == "__main__":
    for count in sys.argv[1:]:
        print(measure(int(count)), flush=True)
