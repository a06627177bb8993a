"""Keeps a training's checkpoints in the site, where any machine can go on from them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from data_contracts import storage
from ml_core.training.progress import checkpoints_in


def _folder(root: Path, name: str) -> Path:
    return root / "state" / "checkpoints" / name


@contextmanager
def kept(root: Path, name: str, fingerprint: str) -> Iterator[None]:
    folder = _folder(root, name) / fingerprint
    if not storage.is_remote(folder):
        with checkpoints_in(folder):
            yield
        return

    def send(saved: Path) -> None:
        (folder / saved.name).write_bytes(saved.read_bytes())

    with TemporaryDirectory() as scratch, checkpoints_in(Path(scratch), on_saved=send):
        for file in storage.names_in(folder):
            Path(scratch, file).write_bytes((folder / file).read_bytes())
        yield


def discard(root: Path, name: str) -> None:
    folder = _folder(root, name)
    if not storage.is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
    for fit in storage.names_in(folder):
        storage.remove(folder / fit, storage.names_in(folder / fit))
