"""The user's files: finding them, and telling whether one has changed."""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG

from data_contracts import limits
from data_contracts.errors import DataError, UnavailableError

OWN_FOLDERS = ("state", "reports")


def find(root: Path, pattern: str | Sequence[str]) -> list[Path]:
    """The files that one or more globs match, less the product's own and editors' lock files."""
    names: set[str] = set()
    for each in [pattern] if isinstance(pattern, str) else pattern:
        each = each.replace("\\", "/")
        found = [each] if is_file(root / each) else glob.glob(each, root_dir=root, recursive=True)
        names.update(map(os.path.normpath, found))
    return [
        root / name
        for name in sorted(names, key=lambda name: name.split(os.sep))
        if name.partition(os.sep)[0] not in OWN_FOLDERS
        and not os.path.basename(name).startswith("~$")
        and os.path.isfile(os.path.join(root, name))
    ]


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
    return os.path.isfile(path)


def name_in(root: Path, path: Path) -> str:
    """How the catalogue names a file: relative to the site, so that the site can move."""
    return str(path).removeprefix(str(root).rstrip(os.sep) + os.sep).replace(os.sep, "/")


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


def _status(path: Path) -> os.stat_result:
    with opening():
        status = os.stat(path)
    if not S_ISREG(status.st_mode):
        raise DataError("it is a folder or a device, not a file")
    if not status.st_size:
        raise DataError("it is empty")
    limits.check(status.st_size, limits.MOST_BYTES, "bytes")
    return status


def size_of(path: Path) -> int:
    """In bytes. What is no file, empty or too large is refused."""
    return _status(path).st_size


def stamp_of(path: Path) -> str:
    """Changes when the file does."""
    status = _status(path)
    # The change time catches a rewrite that kept the size and put the modification time back.
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def hash_of(path: Path) -> str:
    with opening(), path.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()
