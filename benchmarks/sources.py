"""Fills in a simulated year from PostgreSQL, and times a new row's way to its assessment.

Needs `initdb`, `postgres` and `psql` on the PATH, and the extra `postgres`.

python -m benchmarks.sources [--days 365] [--tags 100]
"""

import argparse
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from pipelines.sensors.segments import Judged
from tests.fleet.services import Postgres, started
from tests.sites import COMMAND, eventually

QUERY = "SELECT time, tag, value FROM h WHERE time >= :start AND time < :end"
SITE = """\
[monitors.plant]
kind = "sensors"
simulated = true
sql = {{ url = "$HISTORIAN", query = "{query}" }}
train_from = {first:%Y-%m-%d}
train_until = {last:%Y-%m-%d}
epochs = 2
"""
FILL = """\
INSERT INTO h SELECT t, 'tag_' || n, (10 + n) * (2 + sin(date_part('epoch', t) / 13751)) + random()
FROM generate_series(timestamptz '{}', '{}', '1 min') t, generate_series(1, {}) n
"""
INGEST = """\
from pipelines.site.file import load_site
from pipelines.steps import ingesting
print(ingesting.data(load_site().monitor("plant")).lines[0])
"""
PEER = """\
import os, pandas as pd, sqlalchemy as sa
with sa.create_engine(os.environ["HISTORIAN"]).connect() as connection:
    for day in pd.date_range("{}", periods={}):
        period = dict(start=day, end=day + pd.Timedelta(days=1))
        rows = pd.read_sql(sa.text("{}"), connection, params=period)
        rows.pivot(index="time", columns="tag", values="value").to_parquet("{}")
"""
PEER_DAYS, NEW_ROWS = 20, 5
MINUTE = pd.Timedelta(minutes=1)


def timed(program: str) -> tuple[float, float]:
    """Seconds, and the peak of the memory in GB."""
    began, process = time.perf_counter(), subprocess.Popen([sys.executable, "-c", program])
    _, status, used = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - began, used.ru_maxrss / 1e6


def delays(site: Path, server: Postgres, last: pd.Timestamp, tags: int) -> list[float]:
    """From a row's commit until it is judged, with one written each minute."""
    found = []
    with started(site / "ui.log", [*COMMAND, "ui"]):
        for row in (last + number * MINUTE for number in range(1, NEW_ROWS + 2)):
            assert server.ask(FILL.format(row, row, tags))
            began = time.perf_counter()
            eventually(lambda r=row: Judged(site / "state/lake/plant").terms.judged_to >= r, 600)
            found.append(time.perf_counter() - began)
            time.sleep(max(60 - found[-1], 0))
    return found[1:]  # the first waits for the servers to start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--tags", type=int, default=100)
    options = parser.parse_args()
    last = pd.Timestamp.now("UTC").floor("min") - 10 * MINUTE
    first, day = last - pd.Timedelta(days=options.days), pd.Timedelta(days=1)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (site := folder / "site").mkdir()
        settings = SITE.format(query=QUERY, first=last - 14 * day, last=last - 2 * day)
        (site / "plantwatch.toml").write_text(settings)
        server = Postgres(folder, secrets.token_hex(12))
        os.environ |= {"HISTORIAN": f"{server.address}/postgres", "PLANTWATCH_SITE": str(site)}
        with server.running():
            assert server.ask("CREATE UNLOGGED TABLE h (time timestamptz, tag text, value float8)")
            assert server.ask(FILL.format(first, last, options.tags))
            assert server.ask("CREATE INDEX ON h (time); ANALYZE h")
            seconds, peak = timed(INGEST)
            rate = options.days * 1440 * options.tags / seconds
            print(f"Filled in: {seconds:.0f} s, {rate:,.0f} values/s, {peak:.2f} GB", flush=True)
            days = min(PEER_DAYS, options.days)
            seconds, _ = timed(PEER.format(first, days, QUERY, folder / "peer.parquet"))
            print(f"pandas.read_sql: {days * 1440 * options.tags / seconds:,.0f} values/s")
            subprocess.run([*COMMAND, "run"], check=True, stdout=subprocess.DEVNULL)
            found = delays(site, server, last, options.tags)
            print(
                f"A new row is judged in {statistics.median(found):.0f} s, at most {max(found):.0f}"
            )


if __name__ == "__main__":
    main()
