"""Times the product beside its peers, in turns, and prints a Markdown table.

python -m benchmarks.speed [ROW ...] [--peers PYTHON]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.rows import ROWS, Row
from benchmarks.speed.work import Job
from benchmarks.speed.worker import ROOT, started

HEADINGS = "Work, Beside, Input, Unit, plantwatch, Peer, Ratio (range), Peak GB: ours / peer"
PAUSE_S = 0.1  # for the other side's threads to stop spinning


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def figure(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"


def measure(row: Row, folder: Path, options: argparse.Namespace) -> Iterator[str]:
    """A line for each input. The small one comes first, as a peak of memory can only rise."""
    if row.prepared:
        subprocess.run([sys.executable, "-m", row.module, folder], cwd=ROOT, check=True)
    clock = "process_time" if options.processor_time else "perf_counter"
    python = options.peers if row.outside else sys.executable
    with (
        started(f"{row.module}:product", sys.executable, clock) as product,
        started(f"{row.module}:peer", python, clock) as peer,
    ):
        for large, size in enumerate(row.inputs):
            turns = {product: [], peer: []}
            for worker in turns:
                worker.prepare(Job(bool(large), folder, options.device))
            for worker in [product, peer] * options.rounds:
                time.sleep(PAUSE_S)
                turns[worker].append(worker.turn())
            ours, theirs = ([rate for rate, _ in own] for own in turns.values())
            ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
            yield line(
                *(("", "") if large else (row.title, row.peer)),
                size,
                row.unit,
                figure(median(ours)),
                figure(median(theirs)),
                f"{median(ratios):.2f}× ({min(ratios):.1f} to {max(ratios):.1f})",
                " / ".join(f"{own[-1][1] / 1e9:.2f}" for own in turns.values()),
            )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--peers", default=sys.executable, help="a Python with the `bench` extra")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--processor-time", action="store_true", help="for one thread a side")
    options = parser.parse_args(arguments)
    options.peers = os.path.abspath(shutil.which(options.peers) or options.peers)
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    print(f"On {options.device}, with {os.cpu_count()} cores.\n")
    print(line(*HEADINGS.split(", ")), "|---" * len(HEADINGS.split(", ")) + "|", sep="\n")
    for name in options.rows or ROWS:
        with TemporaryDirectory() as folder:
            for text in measure(ROWS[name], Path(folder), options):
                print(text, flush=True)


if __name__ == "__main__":
    main()
