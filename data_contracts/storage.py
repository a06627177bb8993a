"""A site is a folder here, or a prefix in an object store, which fsspec reaches.

A remote path is a `UPath`. It has `Path`'s methods, and goes under that type.
"""

import glob
import io
import os
import posixpath
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from psutil import pid_exists

from data_contracts.errors import DataError

PARTIAL = ".partial"
LISTING_S = 2  # for which a folder's listing stands in for asking about each of its files
_listings: dict[str, tuple[float, dict[str, dict[str, Any]]]] = {}


def located(name: Path | str) -> Path:
    if "://" not in str(name):
        return Path(name).expanduser().resolve()
    from upath import UPath

    try:
        path = UPath(str(name).rstrip("/"), use_listings_cache=False)  # other machines write too
        path.fs  # noqa: B018
    except (ImportError, ValueError) as error:
        raise DataError(f'{error}. For s3://, install the extra: pip install ".[fleet]"') from None
    return cast(Path, path)


def is_remote(path: Path) -> bool:
    return not isinstance(path, Path)


def _plain(path: Any) -> str:
    """An object store knows no `..`."""
    return str(posixpath.normpath(path.path))


def listing(folder: Any) -> dict[str, dict[str, Any]]:
    """What a remote folder holds now, by name."""
    try:
        entries = folder.fs.ls(_plain(folder), detail=True)
    except FileNotFoundError:
        return {}
    return {name: e for e in entries if (name := posixpath.basename(e["name"]))}


def matches(root: Any, pattern: str) -> list[str]:
    """The files that a glob matches, by their names relative to a remote `root`."""
    found = root.fs.glob(posixpath.normpath(f"{glob.escape(root.path)}/{pattern}"), detail=True)
    names = (posixpath.relpath(k, root.path) for k, v in found.items() if v["type"] == "file")
    return [name for name in names if not posixpath.basename(name).startswith(".")]


def entry(path: Any) -> dict[str, Any]:
    """fsspec's facts about a remote file."""
    folder = _plain(path.parent)
    if folder not in _listings or time.monotonic() - _listings[folder][0] > LISTING_S:
        entries = listing(path.parent)
        _listings[folder] = time.monotonic(), entries
    if path.name not in _listings[folder][1]:
        raise FileNotFoundError(str(path))
    return _listings[folder][1][path.name]


@contextmanager
def local_copy(path: Any) -> Iterator[Path]:
    """For readers that need a real file. A local one is its own copy."""
    if not is_remote(path):
        yield path
        return
    with TemporaryDirectory() as scratch:
        path.fs.get_file(_plain(path), str(copy := Path(scratch, path.name)))
        yield copy


@contextmanager
def reading(path: Any, whole: bool) -> Iterator[Any]:
    """What pyarrow can open. `whole` is one request, so it cannot meet a writer half way."""
    if not is_remote(path):
        yield path
        return
    with io.BytesIO(path.read_bytes()) if whole else path.open("rb", block_size=2**20) as source:
        yield source


@contextmanager
def uploading(path: Any) -> Iterator[Path]:
    """Yields a local file to write. An object appears whole or not at all, with no renaming."""
    with TemporaryDirectory() as scratch:
        yield (written := Path(scratch, f"part{path.suffix}"))  # which gives the content type
        path.fs.put_file(str(written), _plain(path))


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which then replaces `path` in one step."""
    if is_remote(path):
        with uploading(path) as local:
            yield local
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.{os.getpid()}{PARTIAL}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def names_in(folder: Path) -> set[str]:
    if is_remote(folder):
        return set(listing(folder))
    return set(os.listdir(folder)) if folder.is_dir() else set()


def remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        with suppress(PermissionError, IsADirectoryError):  # in use, or not ours
            (folder / name).unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Those that a killed process left. Each bears its writer's process id."""
    writers = {n: n.split(".")[-2] for n in names_in(folder) if n.endswith(PARTIAL)}
    remove(
        folder, [n for n, pid in writers.items() if not (pid.isdigit() and pid_exists(int(pid)))]
    )


def move(source: Path, target: Path) -> None:
    """After a kill the file is in one place or in both, and never in neither."""
    if is_remote(source):
        target.write_bytes(source.read_bytes())
        source.unlink()
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def remove_folder(folder: Path) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
    elif names_in(folder):
        cast(Any, folder).fs.rm(_plain(folder), recursive=True)
