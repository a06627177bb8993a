"""A run in a process of its own. A fork server imports this, and with it all that is slow."""

import importlib
import resource
import sys

from tests.sites import plantwatch

for module in (
    "matplotlib.figure",
    "torch._dynamo",
    "data_contracts.validation",
    "pipelines.orchestration.running",
    "pipelines.sensors.trainer",
    "pipelines.steps.champions",
    "pipelines.steps.judging",
    "pipelines.vibration.trainer",
):
    importlib.import_module(module)


def run_site(site, most_bytes):
    """With `most_bytes`, a write past that size fails as on a full disk."""
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    result = plantwatch("run", "--site", site)
    (site.parent / "stderr.txt").write_text(result.err[-10_000:])
    sys.exit(result.code)
