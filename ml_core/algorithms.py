"""Which code a model was trained by, and running that code beside today's.

An algorithm's version is the hash of its source, so no change of a constant can go unnoticed.
A copy of this package gets a name of its own, since Python imports each name only once.
"""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from ml_core import errors

PACKAGE = Path(__file__).parent
KINDS = ("vibration", "sensors")
_scratch: list[TemporaryDirectory[str]] = []  # kept, as modules are imported when first needed


def _sources(package: Path) -> Iterator[tuple[Path, str]]:
    """No verdict depends on `research`."""
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        if (name := path.relative_to(package)).parts[0] != "research":
            yield name, path.read_text(encoding="utf-8")


def _digest(package: Path, without: set[str]) -> str:
    digest = hashlib.sha256()
    for name, text in _sources(package):
        if name.parts[0] not in without:
            digest.update(f"{name.as_posix()}\n{text.replace(package.name, '')}".encode())
    return digest.hexdigest()[:16]


@cache
def version_of(kind: str) -> str:
    """Of the code that models of one kind run."""
    return _digest(PACKAGE, set(KINDS) - {kind})


def is_copy() -> bool:
    """Whether this is the code that a version carries."""
    return PACKAGE.name.endswith(_digest(PACKAGE, set()))


def copied(folder: Path, prefix: str, package: Path = PACKAGE) -> Path:
    """Writes the package into `folder`, under a name that only the same code shares."""
    copy = folder / f"{prefix}_{_digest(package, set())}"
    for name, text in _sources(package):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text(text.replace(package.name, copy.name), encoding="utf-8")
    return copy


def imported(package: Path, module: str) -> ModuleType:
    """A module of a stored package. It raises today's `ModelError`."""
    scratch = TemporaryDirectory()
    copy = copied(Path(scratch.name), "carried", package)
    if copy.name in sys.modules:
        scratch.cleanup()
    else:
        spec = importlib.util.spec_from_file_location(copy.name, copy / "__init__.py")
        assert spec
        sys.modules[copy.name] = importlib.util.module_from_spec(spec)
        sys.modules[f"{copy.name}.errors"] = errors
        _scratch.append(scratch)
    return importlib.import_module(f"{copy.name}.{module}")
