"""Starts a simulated plant behind OPC UA, has plantwatch learn it, and lets a sensor drift."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from server import Plant

from pipelines.demo import heat_balance

SITE = Path(__file__).parent
UNITS = {"_flow_": "kg/s", "_power_": "MW", "_pressure_": "bar"}
TAGS = "feed_flow|steam_flow|thermal_power|feed_pressure"
DRIFTING, DRIFT_PER_ROW = "feed_flow_line1_kg_s_b", 0.1
DAY = heat_balance.DAY
LEARNED, PLAYED = 55 * DAY, 7 * DAY
ROW_S = 1  # for ten minutes of the plant, whose clock starts a week behind


def simulated() -> pd.DataFrame:
    readings = heat_balance.simulate().filter(regex=TAGS)[: LEARNED + PLAYED]
    readings[DRIFTING] += DRIFT_PER_ROW * (np.arange(len(readings)) - LEARNED - DAY // 4).clip(0)
    now = pd.Timestamp.now("UTC").floor("10min")
    return readings.set_axis(pd.date_range(end=now, periods=len(readings), freq="10min"))


def main() -> None:
    logging.getLogger("asyncua").setLevel(logging.ERROR)
    for number in (signal.SIGINT, signal.SIGTERM):  # so that either also stops the servers
        signal.signal(number, signal.default_int_handler)
    for made in ("state", "reports"):  # by the last start, whose simulated times were others
        shutil.rmtree(SITE / made, ignore_errors=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ |= {"SIMULATED_PLANT": f"opc.tcp://127.0.0.1:{port}", "PLANTWATCH_SITE": str(SITE)}
    readings, plantwatch = simulated(), [sys.executable, "-m", "pipelines.cli"]
    units = {tag: unit for tag in readings for word, unit in UNITS.items() if word in tag}
    with suppress(KeyboardInterrupt), (plant := Plant(readings, units)).serving(port):
        plant.show(LEARNED)
        print("Reading the simulated plant's history, and learning from it.", flush=True)
        subprocess.run([*plantwatch, "run"], check=True)
        print(f"\n{DRIFTING} is about to drift. Open the app, and watch.", flush=True)
        with subprocess.Popen([*plantwatch, "ui"]) as ui:
            try:
                while ui.poll() is None:
                    time.sleep(ROW_S)
                    plant.show(min(plant.shown + 1, len(readings)))
            finally:
                ui.terminate()


if __name__ == "__main__":
    main()
