"""Runs a plantwatch command from a cold start, and shows what it took."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def command(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    started, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "pipelines.cli", *map(str, arguments)]
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"plantwatch {arguments[0]} failed")
    return time.perf_counter() - started, peak / 1e9


def show(what: str, measure: Callable[[int], tuple[float, float]], repeats: int = 3) -> None:
    seconds, memory = zip(*map(measure, range(repeats)), strict=True)
    print(f"| {what} | {statistics.median(seconds):.3g} s | {max(memory):.2f} GB |", flush=True)
