"""The split of a monitor's labelled recordings, and which of them share samples."""

import math
from pathlib import Path

import pandas as pd

from data_contracts import tables
from data_contracts.errors import listing
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.stored import Single
from ml_core.vibration.evaluation import overlaps, splits
from ml_core.vibration.evaluation.overlaps import Link, Place


def split_table(
    store: RecordingStore, known: pd.DataFrame, window: int, before: pd.DataFrame
) -> pd.DataFrame:
    """A row per span of a labelled recording, with its side of the split."""
    _search(store, {*known.signal, *before.signal})
    rate_hz, places = known.rate_hz.min(), places_in(store.folder)
    items = [
        splits.Item(
            r["signal"],
            r["label"],
            r["specimen"],
            r["length"],
            math.ceil(window * r["rate_hz"] / rate_hz),
            places.get(r["signal"]),
        )
        for r in tables.records(known)
    ]
    sides = [set(before.signal[before.role == role]) for role in ("train", "test")]
    spans = pd.DataFrame(splits.split(items, *sides), columns=[*splits.Span.__annotations__])
    spans = spans.rename(columns={"id": "signal"}).astype({"signal": "str"})
    # Sorted, so that the manifest's order changes neither the model nor its fingerprint.
    return known.merge(spans, on="signal").sort_values(["label", "signal", "start"])


def sharing(folder: Path, known: pd.DataFrame) -> list[str]:
    """A line for the run's summary, if labelled files share samples."""
    places = places_in(folder)
    cuts = known[known.signal.isin(places)]
    groups = overlaps.groups_of([places[s] for s in cuts.signal], list(cuts.length))
    cuts = cuts.assign(group=groups).query("group.duplicated(keep=False)").sort_values("file")
    if cuts.empty:
        return []
    line = f"{len(cuts)} files share samples, so they are not split as separate recordings: "
    mixed = cuts.label[cuts.groupby("group").label.transform("nunique") > 1]
    labels = f"; some have different labels ({listing(sorted(set(mixed)), 5)})"
    return [line + listing(cuts.file, 3) + labels * bool(len(mixed))]


def places_in(folder: Path) -> dict[str, Place]:
    """By signal, as the last split found them."""
    _, remark = Single(folder, tables.MARKS).read_with_remark()
    return overlaps.places_of(Link(*link) for link in remark.get("links", []))


def _search(store: RecordingStore, signals: set[str]) -> None:
    """Reads only what is new. Marks outlast a label, as a champion may have trained on it."""
    stored, kept = Single(store.folder, tables.MARKS), store.catalogue(["signal", "length", "kept"])
    before, remark = stored.read_with_remark()
    lengths = dict(zip(kept.signal[kept.kept], kept.length[kept.kept], strict=True))
    marks = before[tables.among(before.signal, lengths)]
    old = set(marks.signal.unique())
    new = sorted(signals.intersection(lengths) - old)
    if not new and len(marks) == len(before):
        return
    samples = {signal: store.samples(signal, lengths[signal]) for signal in (*old, *new)}
    marks = pd.concat([marks, *(overlaps.marks_of(samples[s]).assign(signal=s) for s in new)])
    links = {Link(*link) for link in remark.get("links", [])}
    stored.write(marks, {"links": sorted(links.union(overlaps.links_of(new, marks, samples)))})
