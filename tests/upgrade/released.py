"""A simulated site that the release 292df58 wrote, and `freeze.py` froze."""

import tarfile
from pathlib import Path


def unpacked(folder):
    with tarfile.open(Path(__file__).with_name("site-292df58.tar.xz")) as archive:
        archive.extractall(folder / "released", filter="data")
    return folder / "released/site"
