"""`mlflow models serve`, in an environment that has the models' libraries but not plantwatch."""

import json
import os
import socket
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager

import psutil
import pytest

from tests.sites import DEFAULTS, eventually, make_site, run, web
from tests.toy import RATE_HZ, hum, plant

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the environment is POSIX's")
READINGS = plant(600).filter(regex="flow")


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    sensors = '[monitors.plant]\nkind = "sensors"\nfiles = "tags.csv"\nepochs = 2\n'
    site = make_site(folder / "site", settings=DEFAULTS + sensors)
    READINGS.to_csv(site / "tags.csv")
    run(site)

    # A folder on the path lends its packages, but not the editable install, which needs a hook.
    venv.create(bare := folder / "bare", symlinks=True)
    (next(bare.glob("lib/*/site-packages")) / "lent.pth").write_text(sysconfig.get_path("purelib"))
    python, uvicorn = bare / "bin/python", bare / "bin/uvicorn"
    uvicorn.write_text(f"#!{python}\nfrom uvicorn.main import main\nmain()\n")
    uvicorn.chmod(0o755)
    environment = os.environ | {
        "PATH": f"{bare / 'bin'}:{os.defpath}",
        "PYTHONPATH": "",
        "MLFLOW_TRACKING_URI": f"sqlite:///{site}/state/mlflow.db",
    }
    where = {"cwd": folder, "env": environment}
    assert subprocess.run([python, "-c", "import ml_core"], **where).returncode

    @contextmanager
    def serve(name):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = f"-m models:/{name}@champion --env-manager local --host 127.0.0.1 --port {port}"
        server = psutil.Popen(
            [python, "-m", "mlflow", "models", "serve", *options.split()], **where
        )

        def up():
            assert server.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(up)
            url = f"http://127.0.0.1:{port}/invocations"
            yield lambda *rows: web.post(url, json={"dataframe_records": rows})
        finally:
            for process in (*server.children(recursive=True), server):
                process.kill()
            server.wait()

    return serve


def test_a_vibration_model_answers(serve):
    with serve("pump") as ask:
        sound = {"samples": hum("inner", seed=3).tolist(), "rate_hz": RATE_HZ}
        assert ask(sound).json()["predictions"][0]["verdict"] == "inner"
        for wrong, cause in (
            (sound | {"samples": "abc"}, "`samples` must be an array of numbers"),
            (sound | {"rate_hz": -1}, "no sampling rate"),
            ({"samples": [1, 2]}, "missing inputs ['rate_hz']"),
        ):
            answer = ask(wrong)
            assert answer.status_code == 400
            assert cause in answer.json()["message"]


def test_a_sensor_model_answers(serve):
    rows = READINGS[:20].reset_index().astype({"time": str}).to_dict("records")
    with serve("plant") as ask:
        answers = ask(*rows).json()["predictions"]
        assert [row["estimate"] for row in answers] == pytest.approx(
            READINGS[:20].to_numpy().ravel(), abs=0.5
        )
        broken = [
            row | {"flow_1": None if number > 4 else row["flow_1"]}
            for number, row in enumerate(rows)
        ]
        answers = json.loads(ask(*broken).text, parse_constant=pytest.fail)["predictions"]
        ((alarm,),) = (json.loads(row["alarms"]) for row in answers if row["alarms"])
        assert (alarm["tag"], alarm["kind"]) == ("flow_1", "dropout")
        for wrong, cause in (
            (rows[0] | {"time": "noon"}, "ISO 8601"),
            ({"time": rows[0]["time"], "other": 1}, "no readings of the model's tags"),
        ):
            answer = ask(wrong)
            assert answer.status_code == 400
            assert cause in answer.json()["message"]
