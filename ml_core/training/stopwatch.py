"""Times a training epoch by epoch, to tell how long a larger one would take."""

import time

from ml_core.training.progress import Epoch


class Stopwatch:
    """Listens as `on_epoch`. `laps` has each epoch's seconds, with whatever came before it."""

    def __init__(self) -> None:
        self.start = time.perf_counter()
        self.laps: list[float] = []

    def __call__(self, epoch: Epoch) -> None:
        self.laps.append(self.seconds - sum(self.laps))

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.start
