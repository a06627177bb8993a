"""The user's files: finding them, and telling whether one has changed."""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from data_contracts import limits, storage
from data_contracts.errors import DataError, UnavailableError

OWN_FOLDERS = ("state", "reports")


def find(root: Path, pattern: str | Sequence[str]) -> list[Path]:
    """The files that one or more globs match, less the product's own and editors' lock files."""
    names: set[str] = set()
    for each in [pattern] if isinstance(pattern, str) else pattern:
        each = each.replace("\\", "/")
        found = [each] if is_file(root / each) else _matches(root, each)
        names.update(map(os.path.normpath, found))
    return [
        root / name
        for name in sorted(names, key=lambda name: name.split(os.sep))
        if name.partition(os.sep)[0] not in OWN_FOLDERS
        and not os.path.basename(name).startswith("~$")
    ]


def _matches(root: Path, pattern: str) -> list[str]:
    if storage.is_remote(root):
        return storage.matches(root, pattern)
    found = glob.glob(pattern, root_dir=root, recursive=True)
    return [name for name in found if os.path.isfile(os.path.join(root, name))]


def walk(root: Path) -> list[Path]:
    """Every file below `root` that `find` can give. A linked folder is entered once."""
    seen, files = set(), []
    for folder, below, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        skipped = ("__MACOSX", *(OWN_FOLDERS if Path(folder) == root else ()))
        below[:] = sorted(name for name in below if name[0] != "." and name not in skipped)
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(filter(is_file, files))


def is_file(path: Path) -> bool:
    return path.is_file() if storage.is_remote(path) else os.path.isfile(path)


def name_in(root: Path, path: Path) -> str:
    """How the catalogue names a file: relative to the site, so that the site can move."""
    return str(path).replace(os.sep, "/").removeprefix(f"{root.as_posix().rstrip('/')}/")


@contextmanager
def opening() -> Iterator[None]:
    """Turns the system's refusal to read a source file into its reason."""
    try:
        yield
    except FileNotFoundError:
        raise UnavailableError("there is no such file") from None
    except OSError as error:
        raise UnavailableError(f"it cannot be read: {error.strerror or error}") from error
    except MemoryError:
        raise UnavailableError("there is not enough memory to read it") from None


class Status(NamedTuple):
    """`stamp` changes when the file does."""

    size: int
    modified_s: float
    stamp: str


def status_of(path: Path) -> Status:
    """What is no file, empty or too large is refused."""
    with opening():
        if storage.is_remote(path):
            entry = storage.entry(path)
            regular, size = entry["type"] == "file", entry["size"]
            modified = entry["LastModified"].timestamp() if "LastModified" in entry else 0
            marks = entry.get("ETag"), modified
        else:
            own = os.stat(path)
            regular, size, modified = S_ISREG(own.st_mode), own.st_size, own.st_mtime
            # The change time catches a rewrite that put the modification time back.
            marks = own.st_ino, f"{own.st_mtime_ns}:{own.st_ctime_ns}"
    if not regular:
        raise DataError("it is a folder or a device, not a file")
    if not size:
        raise DataError("it is empty")
    limits.check(size, limits.MOST_BYTES, "bytes")
    return Status(size, modified, f"{marks[0]}:{size}:{marks[1]}")


def size_of(path: Path) -> int:
    return status_of(path).size


def stamp_of(path: Path) -> str:
    return status_of(path).stamp


@contextmanager
def at_hand(path: Path) -> Iterator[Path]:
    """The file, or a copy of it on this machine."""
    with ExitStack() as stack:
        with opening():
            local = stack.enter_context(storage.local_copy(path))
        yield local


def hash_of(path: Path) -> str:
    with opening(), path.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()
