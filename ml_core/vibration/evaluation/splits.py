"""Holds data out for testing, before any window is cut, as strictly as each class allows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ml_core.vibration.dsp.windows import cut_tail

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

    `trained` and `tested` are the ids that the split before this one used so. They keep their
    side where the data allows, so that old and new models can meet on data that neither has seen.
    """
    classes = _grouped(items, [item.label for item in items])
    by_specimen = {
        label
        for label, members in classes.items()
        if len({item.specimen for item in members} - {None}) > 1
    }
    # A recording that names no specimen could be of any, so in these classes it only trains.
    named = [item for item in items if item.specimen]
    specimens = _grouped(named, [str(item.specimen) for item in named])
    # A part that is its class's only specimen must train, whatever other labels it has had.
    free = {k: unit for k, unit in specimens.items() if all(i.label in by_specimen for i in unit)}
    held = _hold_out(free, named, trained, tested)
    by_specimen = {item.label for item in items if item.id in held}

    rest = [item for item in items if item.label not in by_specimen]
    held |= _hold_out({item.id: [item] for item in rest}, rest, trained, tested)

    spans = []
    for item in items:
        if len(classes[item.label]) > 1:
            method: Method = "specimen" if item.label in by_specimen else "recording"
            spans.append(
                Span(item.id, "test" if item.id in held else "train", 0, item.length, method)
            )
        elif cut := cut_tail(item.length, item.window, TEST_SHARE):
            spans.append(Span(item.id, "train", 0, cut[0], "time"))
            spans.append(Span(item.id, "test", cut[1], item.length, "time"))
        else:
            spans.append(Span(item.id, "train", 0, item.length, "none"))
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
