"""Writes the demo site: simulated recordings and historian exports, and a site file."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from scipy.io import wavfile

from ml_core.sensors.evaluation.injection import inject
from pipelines.demo import heat_balance, pump
from pipelines.demo.gearbox import (
    BEARING,
    CONDITIONS,
    LOADS,
    RATE_HZ,
    SPEEDS_RPM,
    STAGE,
    Damage,
    Specimen,
)
from pipelines.demo.pump import Pump
from pipelines.errors import SiteError
from pipelines.site.monitor import SITE_FILE

SECONDS = 3
SPECIMENS = 3
IN_SERVICE = {"conveyor": "outer", "crusher": "sun_broken_2", "mill": "crack", "mixer": "normal"}
OVERDRIVEN = "mixer"  # its last recording is clipped
WEEKS = pd.date_range(end="2026-02-13", periods=6, freq="7D").date
GROWTH = (0, 0, 0, 0, 0.8, 1)  # of each one's damage
PLANTED = (  # tag, kind, onset and size
    ("sea_inlet_temperature_C_b", "bias", "2026-01-20 09:00", 1.2),
    ("feed_flow_line1_kg_s_a", "drift", "2026-01-24 00:00", 12.0),
    ("reactor_pressure_bar_c", "stuck", "2026-01-30 14:00", 0.0),
    ("heater3_outlet_C_a", "noise", "2026-02-07 06:00", 2.0),
)
DAYS = pd.date_range(end=WEEKS[-1], periods=60, freq="D")
PUMPS = ("feed_pump", "spare_pump")
SPALL_DAY = 30
POINTS = {"drive_end": 1.0, "free_end": 0.3}  # how much of the drive end's impacts each hears
MARKER = "SIMULATED.txt"
SETTINGS = f"""\
# The plantwatch demo. All of its data is simulated.

[monitors.gearbox]
kind = "vibration"
simulated = true
quiet_after = "never"
manifest = "recordings/manifest.csv"
machine = "rig"

[monitors.pumps]
kind = "vibration"
simulated = true
quiet_after = "never"
manifest = "pumps/manifest.csv"
unit = "g"

[machines.feed_pump]
power_kw = 45
mounting = "rigid"
bearing.designation = "6205-2RS JEM"

[machines.spare_pump]
like = "feed_pump"

[monitors.heat_balance]
kind = "sensors"
simulated = true
quiet_after = "never"
files = "historian/*.csv"
train_until = {heat_balance.TRAIN_UNTIL}

[monitors.heat_balance.tags]
"*_C_?".unit = "°C"
"*_bar_?".unit = "bar"
"*_mbar_?".unit = "mbar"
"*_kg_s_?".unit = "kg/s"
"*_m3_s_?".unit = "m³/s"
"*_MW_?".unit = "MW"
"*_Hz_?".unit = "Hz"
"*_rpm_?".unit = "rpm"
"""
GEOMETRY = f"""
[machines.NAME.planetary]
sun = {STAGE.sun}
planet = {STAGE.planet}
ring = {STAGE.ring}
planets = {STAGE.planets}

[machines.NAME.bearing]
balls = {BEARING.balls}
ball_diameter = {BEARING.ball_diameter}
pitch_diameter = {BEARING.pitch_diameter}
"""


def make_demo(folder: Path) -> Path:
    """A demo that is already there is kept. A folder that holds anything else is refused."""
    marker = folder / MARKER
    if not marker.exists() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SiteError(f"{folder} is in use. Give the demo a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not marker.exists():
        planted = "".join(
            f"  {kind} of {tag} from {onset} UTC\n" for tag, kind, onset, _ in PLANTED
        )
        planted += "".join(
            f"  {machine} ends as {label}\n" for machine, label in IN_SERVICE.items()
        )
        planted += f"  feed_pump has outer race damage from {DAYS[SPALL_DAY]:%Y-%m-%d}\n"
        marker.write_text(f"`plantwatch demo` simulated all data here, and planted:\n{planted}")
    with FileLock(folder / "state" / "locks" / "demo.lock"):
        if not (folder / SITE_FILE).exists():  # written last, so a broken-off demo is made again
            _write_recordings(folder / "recordings")
            _write_pumps(folder / "pumps")
            _write_history(folder / "historian")
            machines = "".join(GEOMETRY.replace("NAME", name) for name in ("rig", *IN_SERVICE))
            (folder / SITE_FILE).write_text(SETTINGS + machines, encoding="utf-8")
    return folder


def _write_recordings(folder: Path) -> None:
    rows = []

    def write(name: str, samples: np.ndarray, **facts: object) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(folder / name, RATE_HZ, samples.astype(np.float32))
        rows.append({"file": name, **facts})

    for label in CONDITIONS:
        specimens = [Specimen(label, number) for number in range(SPECIMENS)]
        for (i, rpm), (j, load) in itertools.product(enumerate(SPEEDS_RPM), enumerate(LOADS)):
            number = (i + j) % SPECIMENS  # each specimen meets every speed and every load
            samples = specimens[number].record(rpm, load, SECONDS)
            name = f"known/{label}_{rpm}rpm_{load}A.wav"
            write(name, samples, label=label, rpm=rpm, load=load, specimen=f"{label}-{number}")

    # Further specimens, unlabelled and in service. SIMULATED.txt tells the reader the truth.
    rpm, load = SPEEDS_RPM[1], LOADS[2]
    for machine, label in IN_SERVICE.items():
        specimen = Specimen(label, SPECIMENS)
        final = vars(specimen.damage)
        for day, share in zip(WEEKS, GROWTH, strict=True):
            specimen.damage = Damage(**{fault: share * depth for fault, depth in final.items()})
            samples = specimen.record(rpm, load, SECONDS, gain=1)
            if machine == OVERDRIVEN and day == WEEKS[-1]:
                samples = np.clip(samples, *np.quantile(samples, [0.05, 0.95]))
            name = f"new/{machine}_{day}.wav"
            write(name, samples, rpm=rpm, load=load, machine=machine, recorded_at=day)
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)


def _write_pumps(folder: Path) -> None:
    """No recording has a label. The feed pump's bearing spalls, and on Sundays both stand."""
    rows, seeds = [], itertools.count()
    folder.mkdir(exist_ok=True)
    for machine, (number, day), point in itertools.product(PUMPS, enumerate(DAYS), POINTS):
        age = number - SPALL_DAY
        outer = 0.1 * 1.14**age * POINTS[point] if machine == PUMPS[0] and age >= 0 else 0
        state = Pump(0 if day.day_name() == "Sunday" else pump.RPM, outer=outer)
        name = f"{machine}_{point}_{day:%Y-%m-%d}.wav"
        wavfile.write(folder / name, pump.RATE_HZ, state.record(next(seeds), 1))
        rows.append((name, machine, point, pump.RPM, day.date()))
    columns = ["file", "machine", "point", "rpm", "recorded_at"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "manifest.csv", index=False)


def _write_history(folder: Path) -> None:
    """An export per month."""
    readings, rng = heat_balance.simulate(), np.random.default_rng(0)
    for tag, kind, onset, size in PLANTED:
        readings = inject(readings, tag, kind, readings.index.get_loc(onset), size, rng)
    folder.mkdir(exist_ok=True)
    for month, rows in readings.round(5).groupby(readings.index.strftime("%Y-%m")):
        rows.to_csv(folder / f"simulated_{month}.csv")
