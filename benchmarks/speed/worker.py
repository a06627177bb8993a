"""One side of a benchmark in a process of its own, and so with its own packages and peak memory."""

import json
import pkgutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.speed.work import Job

SHORTEST_TURN_S = 0.3
ROOT = Path(__file__).resolve().parents[2]


def peak_bytes() -> int:
    """The most memory that this process has had resident."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


class Worker:
    def __init__(self, process: subprocess.Popen[str], function: str) -> None:
        self.process, self.function = process, function

    def _ask(self, request: dict[str, Any]) -> dict[str, float]:
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.function} failed; its error is above.")
        return json.loads(answer)

    def prepare(self, job: Job) -> None:
        """Builds the work, and runs it once to warm up."""
        self._ask(vars(job) | {"folder": str(job.folder)})

    def turn(self) -> tuple[float, float]:
        """The amount done per second, and the peak memory so far in bytes."""
        answer = self._ask({})
        return answer["rate"], answer["peak"]


@contextmanager
def started(function: str, python: str, clock: str = "perf_counter") -> Iterator[Worker]:
    """`function` is named as `module:name`, and maps a `Job` to its `Work`."""
    command = [python, "-m", "benchmarks.speed.worker", function, clock]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        yield Worker(process, function)


def _serve(function: str, clock: str) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # what a library prints is no answer
    build, now = pkgutil.resolve_name(function), getattr(time, clock)
    for request in map(json.loads, sys.stdin):
        if request:
            work = build(Job(**request | {"folder": Path(request["folder"])}))
        start, runs = now(), 0
        while not runs or now() - start < SHORTEST_TURN_S:
            work.run()
            runs += 1
        rate = runs * work.amount / (now() - start)
        print(json.dumps({"rate": rate, "peak": peak_bytes()}), file=answers, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
