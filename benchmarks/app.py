"""How long the app's pages take with 1,000 machines and 2,000 tags, and a year of data.

python -m benchmarks.app [--keep FOLDER] [--machines 1000] [--tags 2000]

The site is simulated. One machine and 20 tags go through a real run, and what that leaves in the
lake is copied under other names. It takes 5 GB of disk.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import requests
from scipy.io import wavfile

from benchmarks import growth
from data_contracts import tables
from data_contracts.lake.keyed import Keyed
from data_contracts.lake.stored import Partitioned, Single
from pipelines.demo.gearbox import RATE_HZ, Specimen
from pipelines.registry import versions
from pipelines.registry.store import open_store
from pipelines.reports.pages import page_name
from pipelines.sensors.pages import SensorsPages
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor
from pipelines.vibration.pages import VibrationPages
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
    likes = "".join(f'[machines."fan{_mark(n)}"]\nlike = "fan"\n' for n in range(1, machines))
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


def _mark(copy: int) -> str:
    return f"_{copy}" * bool(copy)


def copied(rows: pd.DataFrame, count: int, *named: str) -> pd.DataFrame:
    """Each row so many times in a row, with a mark on what the columns `named` hold."""
    marks = pd.array([_mark(n) for n in range(count)] * len(rows), "str")
    rows = rows.loc[rows.index.repeat(count)].reset_index(drop=True)
    return rows.assign(**{name: rows[name].astype("str") + marks for name in named})


def copy_table(
    monitor: Monitor, table: tables.Table, change: Callable[[pd.DataFrame], pd.DataFrame]
) -> None:
    stored = Partitioned(monitor.folder, table)
    for name in stored.names():
        stored.put(name, change(stored.read(names=[name])))


def copy_findings(monitor: Monitor, count: int, kind: str) -> None:
    def change(rows: pd.DataFrame) -> pd.DataFrame:
        rows = copied(rows, count, "subject", "owner", "recording")
        ids = pd.util.hash_pandas_object(rows[["id", "subject"]]).map("{:016x}".format).str[:10]
        return rows.assign(id=ids, page=[page_name(kind, name) for name in rows.subject])

    copy_table(monitor, tables.FINDINGS, change)


def copy_machine(monitor: Monitor, count: int) -> None:
    def by_month(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        return copied(rows, count, "machine", "recording").assign(**{column: lambda r: r.time})

    for table in (tables.CATALOGUE, tables.VERDICTS):
        stored = Partitioned(monitor.folder, table)
        stored.update(by_month(stored.read(), str(table.by)), table.of())
    indicators = Keyed(monitor.folder, tables.INDICATORS)
    values = indicators.values().items()
    indicators.put({r + _mark(n): ("", value) for r, value in values for n in range(count)})
    watches = Single(monitor.folder, tables.WATCHES)
    watches.write(copied(watches.read(), count, "machine", "place"))
    copy_findings(monitor, count, "machine")
    VibrationPages(monitor).summarise()


def copy_tags(monitor: Monitor, count: int) -> None:
    def estimates(rows: pd.DataFrame) -> pd.DataFrame:
        """Each copy is a little off, or the files would compress as real ones do not."""
        rows, numbers = copied(rows, count, "tag"), ["measured", "estimate", "low", "high"]
        noise = np.random.default_rng(0).normal(0, 0.01, (len(rows), 1))
        return rows.assign(**(rows[numbers] + noise))

    def alarms(rows: pd.DataFrame) -> pd.DataFrame:
        rows = copied(rows.dropna(subset="tag"), count, "tag")
        own = zip(rows.tag, map(json.loads, rows.parts), strict=True)
        parts = [json.dumps([first | {"tag": tag}]) for tag, (first, *_) in own]
        return rows.assign(tags=[[tag] for tag in rows.tag], parts=parts)

    def of_tags(table: pd.DataFrame) -> pd.DataFrame:
        rows = table.reset_index()
        named = {rows.columns[0], "tag"}
        return copied(rows, count, *named).set_index(rows.columns[0])

    copy_table(monitor, tables.ESTIMATES, estimates)
    copy_table(monitor, tables.ALARMS, alarms)
    copy_findings(monitor, count, "tag")
    periods, remark = (index := Single(monitor.folder, tables.PERIODS)).read_with_remark()
    remark["plan"]["tags"] = [t + _mark(n) for t in remark["plan"]["tags"] for n in range(count)]
    index.write(periods, remark)
    Single(monitor.folder, tables.OVERVIEW).path.unlink()
    with open_store(monitor.state) as store:
        champion = versions.champion_of(store, monitor.name)
        scores = champion.evaluation()
    scores = replace(scores, tables={k: of_tags(v) for k, v in scores.tables.items()})
    next(SensorsPages(monitor).drafts(replace(champion, evaluation=lambda: scores)))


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
