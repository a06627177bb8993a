import json
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from tests.sites import COMMAND, make_site

fetch = build_opener(ProxyHandler({})).open


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ui_serves_both_on_loopback_and_stops_on_ctrl_c(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "ui", "--site", make_site(tmp_path)], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            addresses = dict(ui.stdout.readline().split() for _ in range(2))
            query = json.dumps({"query": "{ assetNodes { assetKey { path } } }"}).encode()
            request = Request(
                f"{addresses['Dagster:']}/graphql", query, {"Content-Type": "application/json"}
            )
            assert {"assetKey": {"path": ["pump", "champion"]}} in json.load(fetch(request))[
                "data"
            ]["assetNodes"]
            assert fetch(f"{addresses['MLflow:']}/health").status == 200
            family = psutil.Process(ui.pid).children(recursive=True)
            listening = [
                c
                for c in psutil.net_connections()
                if c.status == "LISTEN" and c.pid in {p.pid for p in family}
            ]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        finally:
            ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
    left = psutil.wait_procs(family, 5)[1]
    assert not [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
