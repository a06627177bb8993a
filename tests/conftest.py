import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # threads of workers side by side only hinder each other
    os.environ.setdefault("OMP_NUM_THREADS", "1")

for variable in ("MLFLOW_TRACKING_URI", "PLANTWATCH_SITE", "DAGSTER_HOME"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, none of which is in the repository."""
    folder = os.environ.get("PLANTWATCH_TEST_DATA")
    if not folder:
        pytest.skip("PLANTWATCH_TEST_DATA is not set")
    return Path(folder)
