"""A simulated site, for trying the product without a plant."""

from pathlib import Path

DEFAULT_FOLDER = Path("plantwatch-demo")
