"""Locks that end with their holder, however that ends: files, or on a fleet PostgreSQL's."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from data_contracts import storage
from pipelines.errors import SiteError
from pipelines.runtime import fleet


@contextmanager
def held(root: Path, name: str, wait: bool = True, once: bool = False) -> Iterator[bool]:
    """Yields whether it was taken, as it always is with `wait`. `once`: the name will not recur."""
    if fleet.is_on():
        from pipelines.runtime.database import advisory_lock

        with advisory_lock(name, wait) as taken:
            yield taken
        return
    if storage.is_remote(root):
        raise SiteError(f"{root} has no locks of its own. Set {fleet.DATABASE_VARIABLE}.")
    path, taken = root / "state" / "locks" / f"{name}.lock", False
    with ExitStack() as stack:
        with suppress(Timeout):
            taken = bool(stack.enter_context(FileLock(path, timeout=-1 if wait else 0)))
        yield taken
    if once and taken:
        with suppress(OSError):  # on Windows, another process may have it open
            path.unlink()


def turn_to_train(root: Path) -> AbstractContextManager[object]:
    """Trainings side by side each run several times slower. A worker has one at a time anyway."""
    return nullcontext() if fleet.is_on() else held(root, "training")
