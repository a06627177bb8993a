"""The peak memory of training and evaluating on 2 GB and on 20 GB of recordings.

Samples are generated as they are sliced, where the lake would read them, so no disk is needed.

python -m benchmarks.memory
"""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np

from benchmarks.speed.worker import peak_bytes
from ml_core.vibration.models import DEFAULT_MODEL, fit_held_out
from ml_core.vibration.recording import Recording

RATE_HZ, SAMPLES, CLASSES = 25_000, 2_500_000, 4  # a recording is 10 MB
NARROW = 8  # a network's width does not bear on how it reads, and the paper's takes minutes


@dataclass(frozen=True)
class Generated:
    """A tone in noise. Every slice is new memory."""

    seed: int

    def __len__(self) -> int:
        return SAMPLES

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, _ = span.indices(SAMPLES)
        noise = np.random.default_rng([self.seed, start]).standard_normal(stop - start, np.float32)
        tone = np.sin(np.arange(start, stop) * (1 + self.seed % CLASSES) / 4, dtype=np.float32)
        return (noise + tone)[:, None]


def measure(model: str, gigabytes: int) -> str:
    from ml_core.vibration.evaluation.scores import evaluate

    start = time.perf_counter()
    recordings = [
        Recording(Generated(n), RATE_HZ, 1800, label=f"class_{n % CLASSES}")
        for n in range(gigabytes * 10**9 // (4 * SAMPLES))
    ]
    held = len(recordings) // 5
    network = {} if model == DEFAULT_MODEL else {"width": NARROW, "epochs": 1}
    fit = fit_held_out({"model": model, **network}, recordings[held:])
    evaluate(fit, recordings[:held], {})
    seconds = time.perf_counter() - start
    return f"| `{model}` | {gigabytes} GB | {peak_bytes() / 1e9:.2f} GB | {seconds:.0f} s |"


if __name__ == "__main__":
    print("\n| Training | Recordings | Peak memory | Time |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for model in ("spectral", "srmanet"):
            for gigabytes in (2, 20):
                print(fresh.submit(measure, model, gigabytes).result(), flush=True)
    print()
