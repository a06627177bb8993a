"""How long the app's pages take with 1,000 machines and 2,000 tags, and a year of data.

python -m benchmarks.app [--keep FOLDER] [--machines 1000] [--tags 2000]

The site is simulated. One machine and 20 tags go through a real run, and what that leaves in the
lake is copied under other names. It takes 5 GB of disk.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import requests
from scipy.io import wavfile

from benchmarks import growth
from benchmarks.copies import copy_machine, copy_tags, mark
from data_contracts import tables
from data_contracts.lake.stored import Partitioned
from pipelines.demo.gearbox import RATE_HZ, Specimen
from pipelines.reports.pages import page_name
from pipelines.site.file import load_site
from plantwatch import Site

DAYS, FAULTY_FROM, TAGS, REPEATS = 365, 330, 20, 5
SETTINGS = f"""{growth.SETTINGS}files = "tags.parquet"
train_until = 2025-01-21
[monitors.fans]
kind = "vibration"
manifest = "manifest.csv"
simulated = true
quiet_after = "never"
unit = "g"
[machines.fan.fault_orders]
outer = 3.585
"""


def run_small(folder: Path, machines: int) -> None:
    likes = "".join(f'[machines."fan{mark(n)}"]\nlike = "fan"\n' for n in range(1, machines))
    (folder / "plantwatch.toml").write_text(SETTINGS + likes)
    readings = pd.concat(day[::10] for day in islice(growth.days(TAGS), DAYS))
    readings.iloc[FAULTY_FROM * 144 :, 7] += 2
    readings.reset_index().to_parquet(folder / "tags.parquet")
    specimens, rows = [Specimen("normal", 0), Specimen("outer", 0)], []
    for day in range(DAYS):
        samples = specimens[day >= FAULTY_FROM].record(1800, 1, 3).astype("f4")
        wavfile.write(folder / f"{day}.wav", RATE_HZ, samples)
        rows.append((f"{day}.wav", "fan", 1800, growth.START + pd.Timedelta(days=day)))
    columns = ["file", "machine", "rpm", "recorded_at"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "manifest.csv", index=False)
    Site(folder).run()


def pages(site: Site) -> Iterator[tuple[str, str]]:
    findings = site.findings().groupby("monitor").last()
    fan, tag = findings.subject["fans"], findings.subject["plant"]
    machine, own = f"monitors/fans/{page_name('machine', fan)}", page_name("tag", tag)
    recording = Partitioned(site.root / "state/lake/fans", tables.CATALOGUE)
    recording = recording.where(["recording"], machine=[fan]).recording.iloc[-1]
    yield from {
        "The overview": "",
        "A search": "?search=tag_7",
        "A monitor": "monitors/fans/index.html",
        "A machine": machine,
        "One indicator": f"{machine}?indicator=outer_envelope_g",
        "A recording": f"{machine}?recording={recording}",
        "A waterfall": f"{machine}?recording={recording}&waterfall=envelope",
        "A machine's finding": f"findings/{findings.id['fans']}",
        "A work order": f"findings/{findings.id['fans']}/work-order",
        "All tags": "monitors/plant/tags.html",
        "A tag's year": f"monitors/plant/{own}",
        "A tag's day": f"monitors/plant/{own}?start=2025-06-01&end=2025-06-01",
        "A tag's three days": f"monitors/plant/{own}?start=2025-06-01&end=2025-06-03",
        "A tag's finding": f"findings/{findings.id['plant']}",
    }.items()


def measure(folder: Path) -> None:
    """Only waveforms and the table of findings are remembered between requests."""
    asked = list(pages(Site(folder)))
    command = [sys.executable, "-m", "pipelines.cli", "ui", "--app-only", "--site", str(folder)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui,
        requests.Session() as web,
    ):
        try:
            web.trust_env = False
            home = web.get(ui.stdout.readline().split()[1]).url
            print("| Page | First, s | Median, s |\n|---|---|---|")
            for name, page in asked:
                seconds = []
                for _ in range(1 + REPEATS):
                    began = time.perf_counter()
                    web.get(home + page).raise_for_status()
                    seconds.append(time.perf_counter() - began)
                print(f"| {name} | {seconds[0]:.2f} | {statistics.median(seconds[1:]):.2f} |")
        finally:
            ui.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the site, which is made only once")
    parser.add_argument("--machines", type=int, default=1000)
    parser.add_argument("--tags", type=int, default=2000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if not (folder := options.keep or Path(scratch, "site")).exists():
            folder.mkdir()
            run_small(folder, options.machines)
            copy_machine(load_site(folder).monitor("fans"), options.machines)
            copy_tags(load_site(folder).monitor("plant"), options.tags // TAGS)
        measure(folder)


if __name__ == "__main__":
    main()
