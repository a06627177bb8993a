"""One trial of a vibration study: fit a model by name, and score it class by class."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ml_core.training.stopwatch import Stopwatch
from ml_core.vibration import models
from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.evaluation.scores import clips_for
from ml_core.vibration.networks import classifier
from ml_core.vibration.networks.classifier import WindowClassifier
from ml_core.vibration.recording import Recording

# The paper trains on 30% of a minute of each of 12 classes: about a thousand windows an epoch.
PAPER = {"epochs": 60, "epoch_windows": 1024}
QUICK = {"epochs": 12, "epoch_windows": 256, "width": 16, "learning_rate": 2e-3}
CLIPS_PER_CLASS = {False: 200, True: 30}  # by `quick`
REHEARSED_WINDOWS = 3 * classifier.BATCH
REHEARSED_CLIPS = 2  # of each class

fit = models.fit_held_out  # a trial is only scored, so it needs no final fit


def recalls(model: Diagnoser, test: Sequence[Recording], clips_per_class: int) -> pd.DataFrame:
    """A row per class that the model knows: its `clips`, and the `accuracy` of the best guess."""
    clips = clips_for(model, [r for r in test if r.label in model.labels], clips_per_class)
    if isinstance(model, WindowClassifier):  # the same guesses, without a verdict's cost
        cut = np.concatenate([model.windows_of(clip, 1)[0] for clip in clips])
        guesses = [model.labels[best] for best in model.logits(cut).argmax(1)]
    else:
        guesses = [model.diagnose(clip).best_guess for clip in clips]
    truth = pd.Series([clip.label for clip in clips], name="label")
    return (truth == guesses).groupby(truth).agg(accuracy="mean", clips="size")


def rehearse(
    settings: Mapping[str, Any], recordings: Sequence[Recording], clips_per_class: int
) -> tuple[float, float]:
    """The seconds of a fit that does not stop early, and of one scoring, from a few steps."""
    watch = Stopwatch()
    if settings["model"] == models.DEFAULT_MODEL:
        model = fit(settings, recordings, recordings, watch)
        fitting = watch.seconds
    else:
        full = classifier.Settings(**settings)
        brief = {**settings, "epochs": 1, "epoch_windows": REHEARSED_WINDOWS}
        model = fit(brief, recordings, recordings, watch)
        # The last epoch is the one that pays for no first calls.
        epochs = full.epochs * (1 + classifier.SETTLING_SHARE)
        windows = epochs * (full.epoch_windows or classifier.EPOCH_WINDOWS[1])
        fitting = watch.laps[-1] * windows / REHEARSED_WINDOWS + watch.seconds - sum(watch.laps)
    start = time.perf_counter()
    scored = recalls(model, recordings, REHEARSED_CLIPS).clips.sum()
    clips = len(clips_for(model, recordings, clips_per_class))
    return fitting, (time.perf_counter() - start) * clips / scored
