"""Times the command line and a served model, on simulated sites of so many recordings.

python -m benchmarks.interfaces 1000 10000
"""

import compileall
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import requests
from scipy.io import wavfile

from benchmarks.commands import command, show
from benchmarks.copies import copy_machine
from benchmarks.speed.worker import ROOT
from pipelines.demo.gearbox import RATE_HZ, Specimen
from pipelines.demo.site import GEOMETRY
from pipelines.site.file import load_site

LABELS = ("normal", "outer", "inner", "sun_broken_2")
PER_MACHINE = 100
COPIES = 10  # of what the run left in the lake, for the commands that only read
SETTINGS = """\
[monitors.gearbox]
kind = "vibration"
simulated = true
manifest = "manifest.csv"
rpm = 1800
"""
SIGNALS = {label: Specimen(label, 0).record(1800, 1, 20).astype(np.float32) for label in LABELS}


def add(
    site: Path,
    number: int,
    label: str = "",
    seed: int = 0,
    machine: int | None = None,
    when: pd.Timestamp | None = None,
) -> Path:
    """One second, unlike any other. By default each machine has one an hour."""
    rng = np.random.default_rng([number, seed, len(label)])
    name = f"m{0 if label else number // PER_MACHINE if machine is None else machine}"
    start = rng.integers(19 * RATE_HZ)
    samples = SIGNALS[label or "normal"][start : start + RATE_HZ]
    path = site / name / f"{label}{number}.wav"
    path.parent.mkdir(exist_ok=True)
    wavfile.write(path, RATE_HZ, samples + rng.normal(0, 0.01, RATE_HZ).astype(np.float32))
    age = pd.Timedelta(hours=PER_MACHINE - number % PER_MACHINE)
    when = when or pd.Timestamp.now().floor("D") - age
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"{name}/{path.name},{label},{name},{when}\n")
    return path


def make_site(site: Path, recordings: int) -> None:
    machines = (
        GEOMETRY.replace("NAME", f"m{n}") for n in range(max(10, recordings // PER_MACHINE + 1))
    )
    (site / "plantwatch.toml").write_text(SETTINGS + "".join(machines))
    (site / "manifest.csv").write_text("file,label,machine,recorded_at\n")
    for number in range(5 * len(LABELS)):
        add(site, number, LABELS[number % len(LABELS)])
    for number in range(recordings):
        add(site, number)


def served(site: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = f"mlflow models serve -m models:/gearbox@champion --env-manager local --port {port}"
    environment = os.environ | {
        "MLFLOW_TRACKING_URI": f"sqlite:///{site}/state/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = psutil.Popen([sys.executable, "-m", *serve.split()], env=environment, **quiet)
    web, row = requests.Session(), {"samples": SIGNALS["outer"][:RATE_HZ].tolist(), "rpm": 1800}
    body = {"dataframe_records": [row | {"rate_hz": RATE_HZ, "machine": "m0"}]}
    request = requests.Request("POST", f"http://127.0.0.1:{port}/invocations", json=body).prepare()

    def ask(_: int) -> tuple[float, float]:
        started = time.perf_counter()
        web.send(request).raise_for_status()
        seconds = time.perf_counter() - started
        return seconds, max(p.memory_info().rss for p in server.children(recursive=True)) / 1e9

    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                ask(0)
                break
            time.sleep(0.2)
        show("A served request for one second of signal", ask, 30)
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()


def measure(site: Path, count: int) -> None:
    make_site(site, count)
    show(f"The first `run`, on {count:,} recordings", lambda _: command("run", "--site", site), 1)
    show(f"`run` with nothing new among {count:,}", lambda _: command("run", "--site", site))

    def one_more(number: int) -> tuple[float, float]:
        add(site, count + number)
        return command("run", "--site", site)

    show(f"`run` with one new among {count:,}, to its report", one_more)
    measure_reading(site, count)


def measure_reading(site: Path, count: int) -> None:
    asked = {
        "`findings`": ["findings"],
        "One machine's `trend`": ["trend", "gearbox", "m0"],
        "`score` of one file": ["score", "gearbox", site / "m0" / "0.wav"],
    }
    for name, words in asked.items():
        show(f"{name} among {count:,}", lambda _, words=words: command(*words, "--site", site))


if __name__ == "__main__":
    for package in ("data_contracts", "ml_core", "pipelines"):  # as installing does
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| Through the interfaces | Time | Peak memory |\n|---|---|---|")
    show("`--help`", lambda _: command("--help"), 5)
    for number, count in enumerate(list(map(int, sys.argv[1:])) or [1000, 10_000]):
        with TemporaryDirectory() as scratch:
            measure(Path(scratch), count)
            if not number:
                served(Path(scratch))
            copy_machine(load_site(Path(scratch)).monitor("gearbox"), COPIES)
            measure_reading(Path(scratch), COPIES * count)
