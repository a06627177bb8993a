"""Runs the GPU tests, then times SRMANet's and DA-RNN's training. With no GPU, it uses the CPU.

Given the options of `benchmarks.comparisons`, it runs a piece of those instead. Needs only
`ml_core`'s dependencies, pytest and hypothesis.

python -m benchmarks.gpu [--cwru FOLDER] [--condat FILE.csv]
"""

import subprocess
import sys

from benchmarks import comparisons
from benchmarks.speed.__main__ import main
from benchmarks.speed.worker import ROOT
from ml_core.training.device import pick_device

if __name__ == "__main__":
    device = pick_device().type
    if device == "cpu":
        print("torch finds no GPU, so all that follows is on the CPU.", flush=True)
    if sys.argv[1:]:
        comparisons.main()
        sys.exit()
    # A test that takes the `device` fixture has the device in its name.
    command = [sys.executable, "-m", "pytest", "-q", "tests/ml_core", "-k", device]
    tests = subprocess.run(command, cwd=ROOT, check=False)
    main(["srmanet", "darnn", "--device", device])
    sys.exit(tests.returncode)
