"""Times SRMANet's training at the paper's size. Needs only `ml_core`'s dependencies.

python -m benchmarks.srmanet
"""

import time

import numpy as np

from ml_core.device import pick_device
from ml_core.vibration.classifier import EPOCH_WINDOWS, Settings, WindowClassifier
from ml_core.vibration.recording import Recording

if __name__ == "__main__":
    noise = np.random.default_rng(0).normal(size=(10, 4000, 1))  # too short to spare validation
    recordings = [Recording(samples, 12_000, label=str(n)) for n, samples in enumerate(noise)]
    ends: list[float] = []
    WindowClassifier.fit(recordings, Settings(epochs=6), lambda _: ends.append(time.perf_counter()))
    seconds = np.median(np.diff(ends[:6]))
    print(f"{EPOCH_WINDOWS[0] / seconds:.0f} windows/s on {pick_device()}")
