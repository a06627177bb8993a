"""Sorts a folder's files into manifests, recordings, histories and those that cannot be read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_contracts.errors import DataError, SettingNeededError
from data_contracts.readers import READERS, TABLES
from data_contracts.readers.text.times import Clock
from data_contracts.sources import filesystem
from data_contracts.sources.manifest import Entry, read_manifest
from pipelines.drafting.inspection import HISTORY, Inspection, inspect

MANIFEST_BYTES = 5_000_000
# Stand-ins that let a file's tags be seen while the user has yet to give the setting.
STAND_INS: dict[str, Callable[[Clock], Clock]] = {
    "day_first": lambda clock: replace(clock, day_first=True),
    "good_quality": lambda clock: replace(clock, good_quality=("good",)),
    "timezone": lambda clock: replace(clock, timezone="Etc/UTC"),
}


@dataclass
class Survey:
    """`needs` has, by file and setting, why the file cannot be read without it."""

    manifests: dict[Path, list[Entry]] = field(default_factory=dict)
    recordings: dict[Path, Inspection] = field(default_factory=dict)
    histories: dict[Path, Inspection] = field(default_factory=dict)
    unread: dict[Path, str] = field(default_factory=dict)
    needs: dict[Path, dict[str, str]] = field(default_factory=dict)


def survey(root: Path, clock: Clock) -> Survey:
    found = Survey()
    files = [path for path in filesystem.walk(root) if path.suffix.lower() in READERS]
    for path in files:
        if entries := _listed_in(path, clock.layout.encoding):
            found.manifests[path] = entries
    listed = {e.file.resolve() for entries in found.manifests.values() for e in entries}
    for path in files:
        if path not in found.manifests and path.resolve() not in listed:
            _look_at(path, clock, found)
    return found


def _listed_in(path: Path, code_page: str | None) -> list[Entry]:
    """A manifest is a small table with a `file` column that names a file that is there."""
    with suppress(DataError):
        if path.suffix.lower() in TABLES and filesystem.size_of(path) < MANIFEST_BYTES:
            entries = read_manifest(path, code_page)
            return entries if any(filesystem.is_file(entry.file) for entry in entries) else []
    return []


def _look_at(path: Path, clock: Clock, found: Survey) -> None:
    try:
        seen = inspect(path, clock)
    except SettingNeededError as error:
        found.needs.setdefault(path, {})[error.setting] = str(error)
        _look_at(path, STAND_INS[error.setting](clock), found)
    except DataError as error:
        reason = str(error)
        if "manifest" in path.stem.casefold():
            try:
                read_manifest(path)
            except DataError as as_manifest:
                reason = str(as_manifest.__cause__)
        found.unread[path] = reason
    else:
        (found.histories if seen.kind == HISTORY else found.recordings)[path] = seen
