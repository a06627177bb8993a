"""A site of both kinds through two deliveries, and all that runs on it could be told apart by."""

import pandas as pd
from scipy.io import wavfile

from ml_core.sensors.evaluation.injection import inject
from tests.sites import DEFAULTS, add, make_site, registered
from tests.toy import RATE_HZ, hum, plant

SETTINGS = f"""\
{DEFAULTS}quiet_after = "never"
[monitors.plant]
kind = "sensors"
files = "tags.csv"
epochs = 2
quiet_after = "never"
"""
READINGS = inject(plant(1500).filter(regex="flow|twin"), "flow_2", "bias", 1100, 9, None)
OF_THE_RUN = ["key", "chain", "stamp", "recording", "run_id", "segment", "saved_at"]
OF_THE_RUN += [f"{done}_at" for done in ("ingested", "arrived", "assessed", "opened", "closed")]


def make(folder):
    site = make_site(folder, settings=SETTINGS)
    manifest = pd.read_csv(site / "manifest.csv").assign(recorded_at=None)
    manifest.to_csv(site / "manifest.csv", index=False)
    return site


def deliver(site, number):
    """The second overwrites the export, in part with the same rows, and calls for a training."""
    (READINGS[:800], READINGS[700:])[number].to_csv(site / "tags.csv")
    wavfile.write(site / f"new_{number}.wav", RATE_HZ, hum("outer", seed=1 + number))
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"new_{number}.wav,,2026-03-0{1 + number}\n")
    add(site, f"known_{number}.wav", hum("inner", seed=1 + number), "inner")


def state_of(site):
    """But for times and ids, and for the closed findings on steps that failed."""
    state = {}
    for name in ("pump", "plant"):
        versions, aliases = registered(site, name)
        state[name] = aliases, [version.tags for version in versions]
    for path in sorted([*site.glob("state/lake/**/*"), *site.glob("reports/**/*")]):
        if path.is_file():
            state[path.relative_to(site)] = _content(path) if path.suffix == ".parquet" else None
    return state


def _content(path):
    table = pd.read_parquet(path).drop(columns=OF_THE_RUN, errors="ignore")
    if "closed_by" in table:
        table = table[(table.category != "failed") | (table.state != "closed")]
        table = table.assign(start=table.start.where(table.end.notna()))  # else when it was noticed
    return table.to_csv(index=False)
