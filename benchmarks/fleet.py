"""What a fleet's runs cost, with one worker and the servers of `make test-fleet` on this machine.

python -m benchmarks.fleet 200 2000
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.interfaces import PER_MACHINE, add, make_site
from data_contracts import storage
from pipelines.orchestration.automation import Job, files_state
from pipelines.orchestration.running import run_monitors
from pipelines.site.file import load_site
from tests.fleet.services import BUCKET, services, started
from tests.sites import COMMAND


def measure(folder: Path, count: int) -> None:
    local, root = folder / str(count), storage.located(f"s3://{BUCKET}/{count}")
    local.mkdir()
    make_site(local, count)
    remote: Any = root
    remote.fs.put(f"{local}/", remote.path, recursive=True)
    site = load_site(root)
    (monitor,) = site.monitors.values()

    def timed(what: str, job: Job) -> None:
        began = time.perf_counter()
        (summary,) = run_monitors(site, [monitor], job)
        assert not summary.error, summary.error
        print(f"| {count:,} | {what} | {time.perf_counter() - began:.1f} s |", flush=True)

    with started(folder / "worker.log", [*COMMAND, "worker", "--site", root]):
        timed("The first run", "run")
        timed("Nothing new", "assess")
        # Each takes the place of a machine's latest, so that every machine's page is drawn anew.
        for number in range(PER_MACHINE - 1, count, PER_MACHINE):
            new = add(local, number, seed=count + number)
            (root / new.relative_to(local).as_posix()).write_bytes(new.read_bytes())
        timed(f"One new from each of {count // PER_MACHINE} machines", "assess")
    began = time.perf_counter()
    files_state(monitor)
    print(f"| {count:,} | The sensor's look at the files | {time.perf_counter() - began:.2f} s |")
    sizes = {name: remote.fs.du(f"{remote.path}/{name}") / 1e6 for name in ("state", "reports")}
    print(
        f"| {count:,} | Stored | {sizes['state']:.0f} MB, and {sizes['reports']:.0f} MB of report |"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        with services(Path(scratch)) as variables:
            os.environ.update(variables, HOME=scratch)
            for count in sys.argv[1:]:
                measure(Path(scratch), int(count))
