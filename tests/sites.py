"""Small sites on the toy problem, and the command line that drives them."""

import contextlib
import io
import json
import sys
import time
from dataclasses import dataclass
from unittest.mock import patch

import pandas as pd
import pytest
import requests
from scipy.io import wavfile

from pipelines.cli import main
from pipelines.registry import versions
from pipelines.registry.store import open_store
from pipelines.roles import Dataset, Inbox
from pipelines.site.file import load_site
from pipelines.steps import ingesting, judging
from tests.toy import PITCHES_HZ, RATE_HZ, hum

COMMAND = [sys.executable, "-m", "pipelines.cli"]
DEFAULTS = """\
[monitors.pump]
kind = "vibration"
manifest = "manifest.csv"
"""
SETTINGS = f"""\
{DEFAULTS}model = "srmanet"
window = 256
width = 8
epochs = 6
"""


web = requests.Session()
web.trust_env = False


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def add(site, name, samples, label="", rate_hz=RATE_HZ):
    wavfile.write(site / name, rate_hz, samples)
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"{name},{label}\n")


def make_site(site, labels=PITCHES_HZ, settings=SETTINGS):
    site.mkdir(exist_ok=True)
    (site / "plantwatch.toml").write_text(settings)
    (site / "manifest.csv").write_text("file,label\n")
    for label in labels:
        add(site, f"{label}.wav", hum(label), label)
    return site


def registered(site, name="pump"):
    with open_store(site / "state") as store:
        return versions.all_versions(store, name), versions.aliases(store, name)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def plantwatch(*arguments, answer=""):
    """The real command, in this process so as not to import torch anew for each call."""
    with (
        patch.object(sys, "argv", ["plantwatch", *map(str, arguments)]),
        patch.object(sys, "stdin", io.StringIO(answer)),
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def run(site, *monitors):
    """What `plantwatch run` prints, once it has succeeded."""
    result = plantwatch("run", *monitors, "--site", site)
    assert result.code == 0, result.err
    return result.out


def judge(site):
    """What a run of `pump` without training does, less Dagster."""
    monitor = load_site(site).monitor("pump")
    ingesting.data(monitor)
    judging.assessments(monitor)
    judging.report(monitor)


def ingest(monitor):
    return Inbox.of(monitor).ingest()


def split(monitor):
    return Dataset.of(monitor).split(list)


def stored(site, monitor, table):
    """As a user's program reads it."""
    return pd.read_parquet(site / "state/lake" / monitor / f"{table}.parquet")
