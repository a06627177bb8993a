"""Freezes a small simulated site, as the release on the path writes it, for the upgrade tests.

cd CHECKOUT_OF_THE_RELEASE; python PATH/freeze.py /srv/mill PATH/site-COMMIT.tar.xz
"""

import json
import os
import shutil
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

sys.path.insert(0, os.getcwd())

from scipy.io import wavfile

from tests.sites import plantwatch, run
from tests.toy import PITCHES_HZ, RATE_HZ, hum, plant

SETTINGS = """\
# All of this site's data is simulated.
[monitors.pumps]
kind = "vibration"
simulated = true
manifest = "manifest.csv"
quiet_after = "never"
webhook = "$HOOK"

[monitors.plant]
kind = "sensors"
simulated = true
files = "exports/*.csv"
train_until = 2026-01-08
epochs = 6
width = 8
quiet_after = "never"
webhook = "$HOOK"
"""
site, posted = Path(sys.argv[1]), []


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()


def record(name, samples, label="", machine="", day=""):
    wavfile.write(site / name, RATE_HZ, (samples * 8000).astype("i2"))
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write(f"{name},{label},{machine},{day}\n")


def command(*words):
    result = plantwatch(*words, "--site", site)
    assert result.code == 0, result.err
    return result


server = HTTPServer(("127.0.0.1", 0), Hook)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ.update(HOOK=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1")
(site / "exports").mkdir(parents=True)
(site / "plantwatch.toml").write_text(SETTINGS)
(site / "manifest.csv").write_text("file,label,machine,recorded_at\n")
for label in PITCHES_HZ:
    record(f"{label}.wav", hum(label), label)
for number, label in enumerate(("normal", "outer", "outer"), start=1):
    record(f"feed_{number}.wav", hum(label, seed=number), "", "feed", f"2026-03-0{2 * number}")
record("spare.wav", hum("normal", seed=7), "", "spare", "2026-03-06")
record("loose.wav", hum("inner", seed=8))
record("dead.wav", 0 * hum("inner"))
readings = plant(2000).filter(regex="flow|heat").round(2)
readings.loc["2026-01-12 12:00":, "heat_2"] += 3
readings.loc["2026-01-10 06:00", "flow_1"] += 500
readings[:1500].to_csv(site / "exports/a.csv")
readings[1500:].to_csv(site / "exports/b.csv")
run(site)
command("accept", "pumps", "spare", "--note", "New bearing")
run(site)
answers = {
    "posted": posted,
    "pumps": command("score", "pumps", site / "feed_3.wav", "--json").records,
    "plant": command("score", "plant", site / "exports/b.csv", "--json").records,
    "models": command("models").out,
}
(site / "answers.json").write_text(json.dumps(answers, indent=1))
for folder in ("reports", "state/dagster", "state/locks"):
    shutil.rmtree(site / folder)
with tarfile.open(sys.argv[2], "w:xz") as archive:
    archive.add(site, "site", filter=lambda f: None if "__pycache__" in f.name else f)
