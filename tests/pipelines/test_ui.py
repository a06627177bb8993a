"""`plantwatch ui`: the real servers, and the daemon that runs a site unattended."""

import json
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from tests.sites import COMMAND, DEFAULTS, add, eventually, make_site, registered, run, web
from tests.toy import hum


def check_servers(addresses, family):
    query = {"query": "{ assetNodes { assetKey { path } } }"}
    assets = web.post(f"{addresses['Dagster:']}/graphql", json=query).text
    assert {"assetKey": {"path": ["pump", "report"]}} in json.loads(assets)["data"]["assetNodes"]
    assert web.get(addresses["MLflow:"].partition("#")[0] + "health").status_code == 200
    assert "pump: " in web.get(addresses["App:"]).text
    pids = {process.pid for process in family}
    listening = [c for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in pids]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


@pytest.mark.long
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_the_daemon_scores_a_new_file_retrains_on_schedule_and_stops_on_ctrl_c(tmp_path):
    site = make_site(tmp_path, settings=f'{DEFAULTS}settle = "1s"\nretrain = "* * * * *"\n')
    run(site)
    with subprocess.Popen(
        [*COMMAND, "ui", "--site", site], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            addresses = dict(ui.stdout.readline().split() for _ in range(3))
            add(site, "dropped.wav", hum("outer", seed=1))
            add(site, "labelled.wav", hum("inner", seed=1), "inner")
            family = psutil.Process(ui.pid).children(recursive=True)
            check_servers(addresses, family)

            eventually(lambda: "dropped.wav" in (site / "reports/index.html").read_text("utf-8"))
            assessed = pd.read_parquet(site / "state/lake/pump/assessments.parquet")
            assert list(assessed.verdict) == ["outer"]
            eventually(lambda: len(registered(site)[0]) == 2)
            query = {"query": "{ runsOrError { ... on Runs { results { tags { key value } } } } }"}
            runs = web.post(f"{addresses['Dagster:']}/graphql", json=query).text
            assert all(name in runs for name in ("new_files_pump", "retrain_pump"))
        finally:
            ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
    left = psutil.wait_procs(family, 5)[1]
    assert not [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
