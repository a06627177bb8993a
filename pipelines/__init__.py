"""When things run, and what people see. The only package that imports the other two."""

import os

# Before any module here can import them: nothing about a plant leaves its computers.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
