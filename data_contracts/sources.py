"""The user's files: finding them, and telling whether one has changed."""

import glob
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from data_contracts.errors import DataError

OWN_FOLDERS = ("state", "reports")


def find(root: Path, pattern: str) -> list[Path]:
    """The files that a glob matches, less the product's own and editors' lock files."""
    pattern = pattern.replace("\\", "/")
    names = (
        [pattern]
        if (root / pattern).is_file()
        else glob.glob(pattern, root_dir=root, recursive=True)
    )
    return sorted(
        root / name
        for name in names
        if (root / name).is_file()
        and Path(name).parts[0] not in OWN_FOLDERS
        and not Path(name).name.startswith("~$")
    )


def name_in(root: Path, path: Path) -> str:
    """How the catalogue names a file: relative to the site, so that the site can move."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


@contextmanager
def opening() -> Iterator[None]:
    """Turns the system's refusal to open a source file into its reason."""
    try:
        yield
    except FileNotFoundError:
        raise DataError("there is no such file") from None
    except OSError as error:
        raise DataError(f"it cannot be opened: {error.strerror or error}") from error


def identify(path: Path, hashes: Mapping[str, str]) -> tuple[str, str]:
    """A file's stamp and content hash. It is read only if `hashes` lacks its stamp."""
    with opening():
        status = path.stat()
        # The change time catches a rewrite that kept the size and put the modification time back.
        stamp = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        if stamp in hashes:
            return stamp, hashes[stamp]
        with path.open("rb") as source:
            return stamp, hashlib.file_digest(source, "sha256").hexdigest()
