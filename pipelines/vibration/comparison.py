"""Compares two vibration models on the recordings that neither has trained on."""

from collections.abc import Callable
from typing import cast

import pandas as pd

from data_contracts.errors import listing
from ml_core.comparison import Comparison, Measure
from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.evaluation.scores import CLIPS_PER_CLASS, answers
from ml_core.vibration.recording import Recording
from pipelines.registry.version import Version

MOST_DISPUTED = 0.2  # of the recordings: more is a mistake in the manifest, until a person says not
Excerpts = Callable[[pd.DataFrame], list[Recording]]


def compare(
    challenger: Version, champion: Version, spans: pd.DataFrame, excerpts: Excerpts
) -> Comparison:
    """Where a label was renamed, split or merged, each model is right if it gives its own name.

    A recording that moved between two labels that both know is disputed, and tests neither.
    """
    old = champion.split()
    spans = spans.assign(was=spans.signal.map(dict(zip(old.signal, old.label, strict=True))))
    shared = spans.dropna(subset="was").drop_duplicates("signal")
    moved = (shared.was != shared.label) & shared.was.isin(spans.label)
    disputed = shared[moved & shared.label.isin(old.label)]
    if len(disputed) > max(1, MOST_DISPUTED * len(shared)):
        return Comparison(
            f"{len(disputed)} of {len(shared)} recordings have swapped labels: "
            f"{listing(disputed.file, 3)}"
        )
    if lost := sorted(set(old.label) - set(spans.label) - set(shared.was)):
        return Comparison(f"it does not know {listing(lost)}, as the champion does")

    models = [cast(Diagnoser, version.load_held_out()) for version in (champion, challenger)]
    if models[0].channels != models[1].channels:
        return Comparison("the champion takes another number of channels", passes_unmeasured=True)
    test = _unseen(spans[(spans.role == "test") & ~spans.signal.isin(disputed.signal)], old)
    if test.empty:
        return Comparison("no held-out recording is new to both")
    # A new recording of a renamed class is right under the name that the champion has for it.
    renamed = shared[~shared.label.isin(old.label)].groupby("label").was.first()
    test = test.assign(was=test.was.astype("str").fillna(test.label.replace(dict(renamed))))
    classes = [
        Measure(
            f"verdicts right for {label}",
            _share_right(models[0], excerpts(own.assign(label=own.was))),
            _share_right(models[1], excerpts(own)),
        )
        for label, own in test.groupby("label")
    ]
    means = pd.DataFrame(classes)[["champion", "challenger"]].mean()
    basis = f"{len(test)} held-out recordings of {len(classes)} of {spans.label.nunique()} classes"
    return Comparison(basis, [Measure("verdicts right overall", *means), *classes])


def _unseen(test: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """The spans that the champion's training did not reach, nor another of their specimen."""
    trained = old[old.role == "train"]
    reached = test.signal.map(trained.groupby("signal").stop.max()).fillna(0)
    same_part = (test.method == "specimen") & test.specimen.isin(trained.specimen.dropna())
    return test[(test.start >= reached) & ~same_part]


def _share_right(model: Diagnoser, recordings: list[Recording]) -> float:
    judged = answers(model, recordings, CLIPS_PER_CLASS)
    return float((judged.verdict == judged.truth).mean())
