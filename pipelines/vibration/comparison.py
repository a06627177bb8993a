"""Compares two vibration models on the recordings that neither has trained on."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

import pandas as pd

from data_contracts.errors import listing
from data_contracts.tables import records
from ml_core.comparison import Comparison, Measure, p_of_losses
from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp.windows import evenly_spaced, spread_starts
from ml_core.vibration.evaluation.overlaps import Place, groups_of
from ml_core.vibration.evaluation.scores import CLIPS_PER_CLASS
from ml_core.vibration.recording import Recording
from pipelines.registry.version import Version

MOST_DISPUTED = 1 / 3  # of the recordings: more is a mistake in the manifest, until a person says
ENOUGH_UNITS = 5
LEARNED_CLIPS = 12
MARGINS = {"specimen": 0.02, "recording": 0.02, "clip": 0.1}  # a recording's clips err together
Excerpts = Callable[[pd.DataFrame], list[Recording]]


def compare(
    challenger: Version,
    champion: Version,
    spans: pd.DataFrame,
    excerpts: Excerpts,
    places: Mapping[str, Place],
) -> Comparison:
    """Where a label was renamed, split or merged, each model is right if it gives its own name.

    A recording that moved between two labels that both know is disputed, and tests neither.
    """
    if (old := champion.split()).empty:
        return Comparison("the champion has learned no label to compare on", passes_unmeasured=True)
    was = spans.signal.map(dict(zip(old.signal, old.label, strict=True))).astype("str")
    shared = spans.assign(was=was).dropna(subset="was").drop_duplicates("signal")
    moved = (shared.was != shared.label) & shared.was.isin(spans.label)
    disputed = shared[moved & shared.label.isin(old.label)]
    if len(disputed) > max(1, MOST_DISPUTED * len(shared)):
        return Comparison(
            f"{len(disputed)} of {len(shared)} recordings have swapped labels: "
            f"{listing(disputed.file, 3)}"
        )
    if lost := sorted(set(old.label) - set(spans.label) - set(shared.was)):
        return Comparison(f"it does not know {listing(lost)}, as the champion does")

    fits = [cast(Diagnoser, version.load_held_out()) for version in (champion, challenger)]
    if fits[0].channels != fits[1].channels:
        return Comparison("the champion takes another number of channels", passes_unmeasured=True)
    # A new recording of a renamed class is right under the name that the champion has for it.
    renamed = shared[~shared.label.isin(old.label)].groupby("label").was.first()
    spans = spans.assign(was=was.fillna(spans.label.replace(dict(renamed))))
    spans = _placed(spans[spans.was.isin(old.label) & ~spans.signal.isin(disputed.signal)], places)
    if spans.empty:
        return Comparison("they have no recording to be compared on", passes_unmeasured=True)
    # However little is held out, the registered fits show whether a class is lost.
    finals = [cast(Diagnoser, version.load()) for version in (champion, challenger)]
    learned = [
        _of_class(f"{label} in training", own)
        for label, own in _judged(finals, spans, excerpts, LEARNED_CLIPS).groupby("label")
    ]
    test = _unseen(spans[spans.role == "test"], _placed(old, places))
    if test.empty:
        return Comparison("their training data, as no held-out recording is new to both", learned)
    basis = f"{len(test)} held-out recordings of {test.label.nunique()} of {len(learned)} classes"
    return Comparison(basis, _tested(_judged(fits, test, excerpts, CLIPS_PER_CLASS)) + learned)


def _placed(spans: pd.DataFrame, places: Mapping[str, Place]) -> pd.DataFrame:
    """With each span's `source`, and where in that it `begins` and `ends`."""
    own = [places.get(signal, Place(signal, 0)) for signal in spans.signal]
    offsets = [place.offset for place in own]
    sources = [place.source for place in own]
    return spans.assign(source=sources, begins=spans.start + offsets, ends=spans.stop + offsets)


def _unseen(test: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """The spans that share no sample with the champion's training, nor their specimen."""
    trained = old[old.role == "train"]
    by_source = {
        source: pd.IntervalIndex.from_arrays(own.begins, own.ends, closed="left")
        for source, own in trained[trained.source.isin(test.source)].groupby("source")
    }
    reached = [
        source in by_source and by_source[source].overlaps(pd.Interval(*span, closed="left")).any()
        for source, *span in zip(test.source, test.begins, test.ends, strict=True)
    ]
    same_part = (test.method == "specimen") & test.specimen.isin(trained.specimen.dropna())
    return test[~(same_part | pd.Series(reached, test.index, bool))]


def _judged(
    fits: Sequence[Diagnoser], spans: pd.DataFrame, excerpts: Excerpts, per_class: int
) -> pd.DataFrame:
    """A row per clip that both are shown: the units that it is of, and whether each is right."""
    places = list(map(Place, spans.source, spans.begins, strict=True))
    spans = spans.assign(recording=groups_of(places, list(spans.stop - spans.start)))
    rows = []
    for label, members in spans.groupby("label"):
        own = members.iloc[evenly_spaced(len(members) - 1, per_class)]
        for span, whole in zip(records(own), excerpts(own), strict=True):
            count = len(whole.samples)
            length = min(count, max(fit.clip_length(whole) for fit in fits))
            most = min(count // length, per_class // len(own))
            for start in spread_starts(count, length, most):
                old, new = (f.diagnose(whole.excerpt(start, start + length)).verdict for f in fits)
                clip = f"{span['source']} {(span['begins'] + start) // length}"
                units = span["specimen"], span["recording"], clip
                rows.append((label, *units, old == span["was"], new == label))
    columns = ["label", *MARGINS, "champion", "challenger"]
    return pd.DataFrame(rows, columns=columns).astype({"champion": float, "challenger": float})


def _tested(clips: pd.DataFrame) -> list[Measure]:
    classes = clips.groupby("label")
    means = classes[["champion", "challenger"]].mean().mean()
    return [
        Measure("verdicts right overall", means.champion, means.challenger, _p_value(clips, 1)),
        *(_of_class(str(label), own, _p_value(own, len(classes))) for label, own in classes),
    ]


def _of_class(name: str, clips: pd.DataFrame, p_value: float = 1.0) -> Measure:
    old, new = float(clips.champion.mean()), float(clips.challenger.mean())
    return Measure(f"verdicts right for {name}", old, new, p_value, lost=old > 0.5 and new == 0)


def _p_value(clips: pd.DataFrame, family: int) -> float:
    """Paired on the largest unit of which there are enough."""
    named = clips[list(MARGINS)].dropna(axis=1)
    unit = next((u for u in named if named[u].nunique() >= ENOUGH_UNITS), "clip")
    losses = (clips.champion - clips.challenger).groupby(clips[unit]).mean()
    return p_of_losses(losses, MARGINS[unit], family)
