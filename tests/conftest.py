import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # threads of workers side by side only hinder each other
    os.environ.setdefault("OMP_NUM_THREADS", "1")

for variable in ("MLFLOW_TRACKING_URI", "PLANTWATCH_SITE", "DAGSTER_HOME"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """So that nothing is left in the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, none of which is in the repository."""
    folder = os.environ.get("PLANTWATCH_TEST_DATA")
    if not folder:
        pytest.skip("PLANTWATCH_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def hook(monkeypatch):
    """A webhook on loopback, at `$HOOK`. `taken` has what it has answered with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.taken += [body] * (server.status == 200)
            self.send_response(server.status)
            if server.retry_after:
                self.send_header("Retry-After", server.retry_after)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.taken, server.status, server.retry_after = [], 200, None
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/s3cret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()
