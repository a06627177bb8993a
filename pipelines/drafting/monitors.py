"""Drafts a monitor for each manifest, for the other recordings, and for each set of tags."""

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.errors import listing
from data_contracts.readers.historian.quality import OPC_DA, OPC_UA
from data_contracts.readers.layout import UNSTATED
from data_contracts.readers.text.times import Clock
from data_contracts.readers.text.units import standard
from data_contracts.sources import filesystem
from data_contracts.sources.manifest import COLUMNS, as_cell
from ml_core.sensors.tags import MEASUREMENT
from ml_core.vibration.dsp.level import UNITS
from pipelines.drafting.inspection import LEFT_OUT, Column, Inspection
from pipelines.drafting.labels import is_healthy, labels_and_machines
from pipelines.drafting.survey import Survey
from pipelines.site.layout import TextSettings

NO_VIBRATION = re.compile(r"tach|key|trig|pulse|speed|rpm|temp|current|torque|label", re.IGNORECASE)


@dataclass
class Draft:
    """`hints` are settings shown as comments. `needed` stands before a result; `check` does not."""

    name: str
    about: str
    settings: dict[str, object]
    hints: dict[str, str]
    needed: list[str] = field(default_factory=list)
    check: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)


VIBRATION_HINTS = {
    "rate_hz": "25600  # for recordings where neither the manifest nor the file says",
    "rpm": "1480  # likewise; the nominal shaft speed",
    "unit": '"g"  # where neither names one; results then carry the velocity RMS',
    "healthy": '"normal"  # the label of the healthy class',
}
SENSOR_HINTS = {
    "timezone": '"Europe/Oslo"  # of times without an offset; otherwise UTC',
    "day_first": "true  # whether 01/02/2026 is in February",
    "missing": "-9999  # a number that stands for no value",
    "good_quality": "[192]  # the quality codes to trust",
    "train_until": "2026-01-15  # learn from a sound period up to here, and assess what follows",
    "running": '"POWER > 10"  # when the plant runs; standstill is also recognised unasked',
    "interval": '"10min"  # average to this',
}


def of_manifest(root: Path, manifest: Path, count: int) -> Draft:
    name = manifest.parent.name if manifest.stem.casefold() == "manifest" else manifest.stem
    settings: dict[str, object] = {
        "kind": "vibration",
        "manifest": filesystem.name_in(root, manifest),
    }
    return Draft(
        name, f"{count} recordings, as your manifest lists them", settings, VIBRATION_HINTS
    )


def of_recordings(
    root: Path, found: dict[Path, Inspection], manifest: str, clock: Clock
) -> tuple[Draft, str]:
    """The monitor, and the text of its manifest."""
    files = [path.relative_to(root) for path in found]
    text, chosen, rateless, speedless = io.StringIO(), Counter[str](), [], 0
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    labels, machines = labels_and_machines(files)
    for file, label, machine, seen in zip(files, labels, machines, found.values(), strict=True):
        likely = _likely_channels(seen)
        channel = likely[0].name if len(seen.channels) > 1 else ""
        chosen.update([channel] if len(likely) > 1 else [])
        rateless += [] if likely[0].rate_hz else [file.as_posix()]
        speeds = re.findall(r"(?<![\d.,])(0|[1-9]\d{1,5}) ?rpm", file.as_posix().casefold())
        rpm = speeds[-1] if speeds and not seen.rpm else ""
        speedless += not rpm and seen.rpm is None
        # "./" keeps a name such as =a.wav from being taken for a formula, or #a.wav for a comment.
        name = "./" * (not file.as_posix()[0].isalnum()) + file.as_posix()
        writer.writerow(
            {
                "file": name,
                "label": as_cell(label),
                "rpm": rpm,
                "channel": as_cell(channel),
                "machine": as_cell(machine),
            }
        )

    classes = sorted({label.casefold(): label for label in labels if label}.values())
    about = f"{len(files)} recordings" + f", labelled {listing(classes)}" * bool(classes)
    draft = Draft("vibration", about, {"kind": "vibration", "manifest": manifest}, VIBRATION_HINTS)
    stated = _found_in(found.values()) | _stated(clock)
    draft.settings |= {key: stated[key] for key in TextSettings.model_fields if key in stated}
    if named := sorted(set(machines) - {""}):
        draft.check.append(f"`machine` in {manifest}: {listing(named)} are the folders' names")
    healthy = next(filter(is_healthy, classes), None)
    if healthy and healthy.casefold() not in ("normal", "healthy"):
        draft.settings["healthy"] = healthy
    if rateless:
        draft.needed.append(
            f"`rate_hz`, in {manifest} or for the monitor: {len(rateless)} file(s) do not state "
            f"their sampling rate ({listing(rateless, 3)})"
        )
    if chosen:
        draft.check.append(
            f"`channel` in {manifest}: {chosen.total()} file(s) have several, and the first is "
            f"taken ({listing(chosen, 3)}); `plantwatch inspect FILE` lists the others"
        )
    if speedless:
        draft.check.append(
            f"`rpm`, in {manifest} or for the monitor: {speedless} file(s) do not state the shaft "
            "speed, which lets a diagnosis carry over between speeds"
        )
    if not classes:
        draft.check.append(
            f"`machine`, `point` and `recorded_at` in {manifest}: each point of a machine is "
            "compared with its own past, and needs no label"
        )
    else:
        draft.check.append(f"`label` in {manifest}: the labels are the folders' names")
    return draft, text.getvalue()


def _stated(clock: Clock) -> dict[str, object]:
    usual = vars(Clock()) | vars(UNSTATED)
    given = vars(clock) | vars(clock.layout) | {"layout": UNSTATED}
    return {key: _as_typed(value) for key, value in given.items() if value != usual[key]}


def _found_in(files: Collection[Inspection]) -> dict[str, object]:
    """What all the files agree on, so that a later one is not guessed differently."""
    found: dict[str, list[object]] = {}
    for seen in files:
        for key, value in seen.layout.items():
            found.setdefault(key, []).append(value)
    # A day of nothing but bad codes is no evidence against the other days.
    if OPC_DA in found.get("good_quality", ()):
        found["good_quality"] = [OPC_DA]
    elif found.get("good_quality") != [OPC_UA] * len(files):
        found.pop("good_quality", None)
    return {
        key: _as_typed(values[0])
        for key, values in found.items()
        if values.count(values[0]) == (len(files) if key.endswith("_column") else len(values))
    }


def _as_typed(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value
    return value[0] if len(value) == 1 and isinstance(value[0], str) else list(value)


def _likely_channels(seen: Inspection) -> list[Column]:
    """Those that look most like vibration: by moving at all, by their unit, then by their name."""

    def merit(channel: Column) -> tuple[bool, ...]:
        vibrates = standard(channel.unit or "") in UNITS
        return channel.varies, vibrates, not NO_VIBRATION.search(channel.name)

    best = max(map(merit, seen.channels))
    return [channel for channel in seen.channels if merit(channel) == best]


def of_histories(root: Path, found: Survey, clock: Clock) -> list[Draft]:
    """Exports belong together if they share most of their tags, or each hold one in one folder."""
    groups: list[tuple[set[object], list[Path]]] = []
    for path, seen in found.histories.items():
        tags: set[object] = {c.name for c in seen.channels} if seen.channels[1:] else {path.parent}
        files = [path]
        for other in [g for g in groups if 2 * len(g[0] & tags) >= min(len(g[0]), len(tags))]:
            groups.remove(other)
            tags, files = tags | other[0], other[1] + files
        groups.append((tags, files))
    return [_sensors(root, sorted(files), found, clock) for _, files in groups]


def _sensors(root: Path, files: list[Path], found: Survey, clock: Clock) -> Draft:
    seen = [found.histories[path] for path in files]
    tags = {column.name for each in seen for column in each.channels}
    start, end = min(str(each.start) for each in seen), max(str(each.end) for each in seen)
    needs = {k: (p, v) for p in files for k, v in found.needs.get(p, {}).items()}
    period = "" if "day_first" in needs else f", from {start[:10]} to {end[:10]}"
    own_folder = files[0].parent != root and len({path.parent for path in files}) == 1
    draft = Draft(
        files[0].parent.name if own_folder else "sensors",
        f"{len(tags)} tags in {len(files)} export(s){period}",
        {"kind": "sensors", "files": _globs(root, files, found)},
        SENSOR_HINTS,
    )
    layout = _found_in(seen) | _stated(clock)
    draft.settings |= {key: value for key, value in layout.items() if key not in needs}
    if any(each.on_change for each in seen):  # so that every later file is put on the same rows
        usual = max(seen, key=lambda each: each.rows or 0)
        draft.settings["interval"] = f"{max(usual.interval_s or 0, 0.001):g}s"
    draft.needed += [f"{filesystem.name_in(root, path)}: {why}" for path, why in needs.values()]
    if any(note.endswith("taken as UTC") for each in seen for note in each.notes):
        draft.check.append("`timezone`: the times have no offset, and are taken as UTC")
    for path, each in zip(files, seen, strict=True):
        doubts = (note for note in each.notes if "repeat" in note or note.startswith(LEFT_OUT))
        draft.check += [f"{filesystem.name_in(root, path)}: {note}" for note in doubts]
    if markers := sorted({f"{marker:g}" for each in seen for marker in each.suspect_markers}):
        draft.check.append(f"`find_markers`: {listing(markers)} is taken to stand for no value")
    longest = max(seen, key=lambda each: each.rows or 0).channels
    draft.types = {c.name: c.type for c in longest if c.type and c.type != MEASUREMENT}
    for name in sorted(set(draft.types.values())):
        own = [tag for tag in draft.types if draft.types[tag] == name]
        draft.check.append(f"`type` of {listing(own, 12)}: taken as {name}")
    draft.check.append("`train_until`: without it, the whole history is taken as sound")
    return draft


def _globs(root: Path, files: list[Path], found: Survey) -> str | list[str]:
    """A folder's glob takes in later exports too, and serves unless it matches other data."""
    others = {*found.manifests, *found.recordings, *found.histories}.difference(files)
    others |= {entry.file for entries in found.manifests.values() for entry in entries}
    if found.recordings:
        others.add(root / "manifest.csv")
    mixed = {(path.parent, path.suffix) for path in others}
    globs = dict.fromkeys(
        glob.escape(path.relative_to(root).as_posix())
        if (path.parent, path.suffix) in mixed
        else Path(glob.escape(str(path.parent.relative_to(root))), f"*{path.suffix}").as_posix()
        for path in files
    )
    return list(globs) if len(globs) > 1 else next(iter(globs))
