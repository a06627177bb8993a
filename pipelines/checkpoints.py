"""Keeps a training's checkpoints in the site, where any machine can go on from them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from data_contracts import lake, storage
from ml_core.bundle import Model
from ml_core.history import Epoch, OnEpoch, checkpoints_in
from pipelines.monitors.base import Monitor


def _folder(monitor: Monitor) -> Path:
    return monitor.root / "state" / "checkpoints" / monitor.name


def fit(monitor: Monitor, on_epoch: OnEpoch) -> tuple[Model, Model]:
    kept = _folder(monitor) / monitor.fingerprint()
    if not storage.is_remote(kept):
        with checkpoints_in(kept):
            return monitor.fit(on_epoch)

    with TemporaryDirectory() as scratch, checkpoints_in(local := Path(scratch)):
        for name in lake.names_in(kept):
            (local / name).write_bytes((kept / name).read_bytes())
        sent = {path: path.stat().st_mtime_ns for path in local.iterdir()}

        def send(epoch: Epoch) -> None:
            on_epoch(epoch)
            for path in sorted(local.glob("*.safetensors")):
                if sent.get(path) != path.stat().st_mtime_ns:
                    (kept / path.name).write_bytes(path.read_bytes())
                    sent[path] = path.stat().st_mtime_ns

        return monitor.fit(send)


def discard(monitor: Monitor) -> None:
    folder = _folder(monitor)
    if not storage.is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
    for fit in lake.names_in(folder):
        lake.remove(folder / fit, lake.names_in(folder / fit))
