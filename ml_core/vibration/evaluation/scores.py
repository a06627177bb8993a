"""Scores a vibration model on clips of recordings that it has not seen."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from ml_core.evaluation import Evaluation
from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp.windows import spread_starts
from ml_core.vibration.evaluation.splits import describe_split
from ml_core.vibration.recording import Recording

CLIPS_PER_CLASS = 100


def clips_for(
    model: Diagnoser, recordings: Sequence[Recording], clips_per_class: int
) -> list[Recording]:
    """Evenly spaced, and as long as the model takes at a time."""
    counts, clips = Counter(recording.label for recording in recordings), []
    taken: Counter[str | None] = Counter()
    for recording in recordings:
        if taken[recording.label] >= clips_per_class:
            continue
        length = min(model.clip_length(recording), len(recording.samples))
        most = max(1, clips_per_class // counts[recording.label])
        for start in spread_starts(len(recording.samples), length, most, overlap=0.5):
            clips.append(recording.excerpt(start, start + length))
            taken[recording.label] += 1
    return clips


def answers(
    model: Diagnoser, recordings: Sequence[Recording], clips_per_class: int
) -> pd.DataFrame:
    """A row per clip, each judged alone: its `truth`, and the model's diagnosis."""
    clips = clips_for(model, recordings, clips_per_class)
    return pd.DataFrame([{"truth": clip.label, **vars(model.diagnose(clip))} for clip in clips])


def evaluate(
    model: Diagnoser, held_out: Sequence[Recording], methods: Mapping[str, str]
) -> Evaluation:
    """Classes weigh equally in the overall figures, which are the best guess's unless they say."""
    if not held_out:
        return Evaluation(describe_split(methods))
    judged = answers(model, held_out, CLIPS_PER_CLASS)
    truth, guesses = list(judged.truth), list(judged.best_guess)
    labels = sorted({*model.labels, *map(str, truth), *guesses})
    precision, recall, f1, clips = precision_recall_fscore_support(
        truth, guesses, labels=labels, average=None, zero_division=0.0
    )
    figures = {"precision": precision, "recall": recall, "f1": f1, "clips": clips.astype(int)}
    classes = pd.DataFrame(figures, pd.Index(labels, name="label"))
    classes = classes[classes.clips > 0].assign(split=pd.Series(methods))
    confusion = pd.crosstab(pd.Series(truth), pd.Series(guesses))
    confusion = confusion.reindex(index=labels, columns=labels, fill_value=0)
    return Evaluation(
        describe_split(methods),
        {
            "balanced_accuracy": classes.recall.mean(),
            "verdict_right": (judged.verdict == judged.truth).groupby(judged.truth).mean().mean(),
            "mean_confidence": judged.confidence.groupby(judged.truth).mean().mean(),
            "macro_f1": classes.f1.mean(),
            "clips": len(truth),
        },
        {
            "per_class": classes,
            "confusion_matrix": confusion.rename_axis(index="truth", columns="answer"),
        },
        {"per_class": "recall"},
    )
