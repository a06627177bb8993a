"""Tests SRMANet's weights on simulated faults, whose impacts fall at known times.

python -m benchmarks.faithfulness [WIDTH [EPOCHS [SEEDS]]]
"""

import sys

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from ml_core.research.vibration import faithfulness
from ml_core.research.vibration.explanation import Explanation
from ml_core.vibration.dsp import windows
from ml_core.vibration.networks import gradients
from ml_core.vibration.networks.classifier import Settings, WindowClassifier
from ml_core.vibration.recording import Recording
from pipelines.demo.gearbox import RATE_HZ, Specimen

STRIKING = ("pitting", "crack", "sun_broken_2", "inner", "outer")
RPM, LOAD, SECONDS = 1800, 1.0, 10
RINGING = 20  # samples, or 2 ms, from each strike on count as its impact
WINDOWS_PER_CLASS = 40


class WatchedSpecimen(Specimen):
    """Notes the samples at which something strikes the housing."""

    def record_with_impacts(self) -> tuple[np.ndarray, np.ndarray]:
        self.strikes = np.zeros(SECONDS * RATE_HZ)
        signal = self.record(RPM, LOAD, SECONDS)
        return signal[:, None], np.convolve(self.strikes, np.ones(RINGING))[: len(signal)] > 0

    def _ring(self, force: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
        if np.count_nonzero(force) < len(force) / 2:  # rubbing and noise never rest
            self.strikes += force != 0
        return super()._ring(force, weights)


def measure(settings: Settings) -> pd.DataFrame:
    """Trains on three specimens of each class, and tests on a fourth of each that strikes."""
    training = [
        Recording(Specimen(label, n).record(RPM, LOAD, SECONDS)[:, None], RATE_HZ, label=label)
        for label in ("normal", *STRIKING)
        for n in range(3)
    ]
    model = WindowClassifier.fit_held_out(training, settings)
    cuts, flags = [], []
    for label in STRIKING:
        signal, struck = WatchedSpecimen(label, 3).record_with_impacts()
        starts = windows.spread_starts(len(signal), settings.window, WINDOWS_PER_CLASS)
        cuts.append(windows.cut(signal, starts, settings.window))
        flags.append(struck[starts[:, None] + np.arange(settings.window)])
    cut, labels = np.concatenate(cuts), np.repeat(STRIKING, WINDOWS_PER_CLASS).tolist()
    seen, sources = Explanation(model, cut, labels), gradients.main_sources(model.network)

    naive = gradients.signal_weights(faithfulness.untrained(model).network, cut, *sources)
    maps = seen.weights(*sources) | {f"{k}, untrained": v for k, v in naive.items()}
    maps["the signal's power"] = uniform_filter1d(cut[..., 0] ** 2, gradients.SMOOTHING)
    maps["chance"] = np.ones(cut.shape[:2])
    on_impacts = pd.DataFrame(
        {
            name: map(faithfulness.weight_on, np.split(weights, len(STRIKING)), flags)
            for name, weights in maps.items()
        },
        STRIKING,
    ).T
    right = np.array(model.labels)[model.logits(cut).argmax(1)] == labels
    print(f"seed {settings.seed}: {right.mean():.3f} of the test windows right", flush=True)
    return on_impacts.assign(on_impacts=on_impacts.mean(axis=1)).join(seen.faithfulness(*sources))


if __name__ == "__main__":
    width, epochs, seeds = [*map(int, sys.argv[1:]), *(128, 60, 3)[len(sys.argv) - 1 :]]
    sized = {"width": width, "epochs": epochs, "epoch_windows": 256}
    tables = pd.concat(measure(Settings(**sized, seed=seed)) for seed in range(seeds))
    by_map = tables.groupby(level=0, sort=False)
    for title, table in (("mean", by_map.mean()), ("least", by_map.min()), ("most", by_map.max())):
        print(f"\nSimulated data; the {title} over the seeds\n{table.round(3).to_string()}")
