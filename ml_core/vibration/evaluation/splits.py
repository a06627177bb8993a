"""Holds data out for testing, before any window is cut, as strictly as each class allows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ml_core.vibration.dsp.windows import cut_tail
from ml_core.vibration.evaluation.overlaps import Place, groups_of

TEST_SHARE = 0.2
Role = Literal["train", "test"]
Method = Literal["specimen", "recording", "time", "none"]


@dataclass(frozen=True)
class Item:
    """A labelled recording. `length` and `window` are in its own samples."""

    id: str
    label: str
    specimen: str | None
    length: int
    window: int
    place: Place | None = None


@dataclass(frozen=True)
class Span:
    """Samples `start` to `stop` of a recording, and how its class was split."""

    id: str
    role: Role
    start: int
    stop: int
    method: Method


def split(
    items: Sequence[Item], trained: Collection[str] = (), tested: Collection[str] = ()
) -> list[Span]:
    """Split each class by specimen, else by recording, else by time.

    Files that share samples count as one recording.

    `trained` and `tested` are the ids that the split before this one used so. They keep their
    side where the data allows, so that old and new models can meet on data that neither has seen.
    """
    places = [item.place or Place(item.id, 0) for item in items]
    cuts = [str(group) for group in groups_of(places, [item.length for item in items])]
    classes = _grouped(items, [item.label for item in items])
    by_specimen = {
        label
        for label, members in classes.items()
        if len({item.specimen for item in members} - {None}) > 1
    }
    # A recording that names no specimen could be of any, so in these classes it only trains.
    # A part that is its class's only specimen must train, whatever other labels it has had.
    free = {
        min(str(item.specimen) for item in unit): unit
        for unit in _specimens(items, cuts)
        if all(item.specimen and item.label in by_specimen for item in unit)
    }
    held = _hold_out(free, [item for item in items if item.specimen], trained, tested)
    by_specimen = {item.label for item in items if item.id in held}

    recordings = {min(item.id for item in unit): unit for unit in _grouped(items, cuts).values()}
    free = {k: u for k, u in recordings.items() if all(i.label not in by_specimen for i in u)}
    held |= _hold_out(free, items, trained, tested)
    methods: dict[str, Method] = {
        item.label: "specimen" if item.label in by_specimen else "recording"
        for item in items
        if item.id in held
    }

    spans = []
    for unit in recordings.values():
        whole_class = unit == classes[unit[0].label]
        spans += (_by_time(unit) if whole_class else []) or [
            Span(
                i.id, "test" if i.id in held else "train", 0, i.length, methods.get(i.label, "none")
            )
            for i in unit
        ]
    return spans


def describe_split(methods: Mapping[str, str]) -> str:
    """`methods` gives each class's. The words say how far to trust a score."""
    words = {
        "specimen": "by specimen",
        "recording": "by recording",
        "time": "by time within each recording",
        "none": "not at all, for want of data",
    }
    counts = Counter(methods.values())
    if len(counts) == 1:
        return words[next(iter(counts))]
    return ", ".join(
        f"{words[m]} ({counts[m]} of {len(methods)} classes)" for m in words if counts[m]
    )


def _grouped(items: Sequence[Item], keys: Sequence[str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return groups


def _specimens(items: Sequence[Item], cuts: Sequence[str]) -> list[list[Item]]:
    """The recordings of each specimen, with whatever shares samples with them."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    joined = DisjointSet([*cuts, *((item.specimen,) for item in items)])
    for item, cut in zip(items, cuts, strict=True):
        if item.specimen:
            joined.merge(cut, (item.specimen,))
    return list(_grouped(items, [str(joined[cut]) for cut in cuts]).values())


def _by_time(cuts: Sequence[Item]) -> list[Span]:
    """Splits the signal that they were cut from. A cut across the gap may be left with no span."""
    offsets = [item.place.offset if item.place else 0 for item in cuts]
    first = min(offsets)
    starts = [(item, offset - first) for item, offset in zip(cuts, offsets, strict=True)]
    length = max(start + item.length for item, start in starts)
    if not (gap := cut_tail(length, max(item.window for item in cuts), TEST_SHARE)):
        return []
    spans = [
        span
        for item, start in starts
        for span in (
            Span(item.id, "train", 0, min(item.length, gap[0] - start), "time"),
            Span(item.id, "test", max(0, gap[1] - start), item.length, "time"),
        )
        if span.stop - span.start >= item.window
    ]
    return spans if len({span.role for span in spans}) == 2 else []


def _hold_out(
    units: dict[str, list[Item]],
    items: Sequence[Item],
    trained: Collection[str],
    tested: Collection[str],
) -> set[str]:
    """Take whole units until each class has its share, leaving each something to train on."""
    total: dict[str, int] = defaultdict(int)
    taken: dict[str, int] = defaultdict(int)
    for item in items:
        total[item.label] += 1

    def precedence(name: str) -> tuple[bool, bool, bytes]:
        ids = [item.id for item in units[name]]
        seen, fresh = any(i in trained for i in ids), not any(i in tested for i in ids)
        return seen, fresh, hashlib.sha256(name.encode()).digest()

    held = set()
    for name in sorted(units, key=precedence):
        seen, fresh, _ = precedence(name)
        parts = _grouped(units[name], [item.label for item in units[name]])
        if any(taken[label] + len(part) == total[label] for label, part in parts.items()):
            continue
        needed = any(not taken[label] for label in parts)
        room = all(taken[k] + len(part) / 2 <= TEST_SHARE * total[k] for k, part in parts.items())
        if needed or (not seen and (room or not fresh)):
            for label, part in parts.items():
                taken[label] += len(part)
                held |= {item.id for item in part}
    return held
