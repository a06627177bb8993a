"""A training as an MLflow run: its settings, curves, fitted models and scores."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow.entities import Metric, Param, Run

from ml_core import bundle
from ml_core.evaluation import Evaluation
from ml_core.training.progress import Epoch
from pipelines.errors import SiteError
from pipelines.registry import experiments, links
from pipelines.registry.store import Store, if_there
from pipelines.registry.version import (
    EVALUATION,
    MODEL,
    SPLIT,
    Training,
    evaluation_in,
    rounded,
    split_in,
)
from pipelines.runtime import fleet
from pipelines.site.monitor import Monitor

SCORE_PREFIX = "held_out/"


def finished(store: Store, experiment: str, fingerprint: str) -> Run | None:
    found = experiments.find(store, experiment)
    wanted = f"tags.fingerprint = '{fingerprint}' AND attributes.status = 'FINISHED'"
    return next(
        iter(store.client.search_runs([found.experiment_id], wanted) if found else []), None
    )


def by_id(store: Store, run_id: str | None) -> Run | None:
    """Even one that is deleted, until `mlflow gc` removes it."""
    return if_there(store.client.get_run, run_id) if run_id else None


def require_run(store: Store, name: str, training: Training) -> Run:
    if run := finished(store, name, training.fingerprint):
        return run
    raise SiteError(
        "No model is trained on the present data and settings. Materialise `model` first."
    )


def new_run(store: Store, monitor: Monitor, training: Training) -> AbstractContextManager[str]:
    tags = {
        "fingerprint": training.fingerprint,
        "algorithm": training.algorithm,
        "data_fingerprint": training.data_fingerprint,
        "data_summary": training.summary,
    }
    name = f"{training.parameters['model']}-{training.fingerprint[:8]}"
    return started(store, monitor, monitor.name, name, tags)


@contextmanager
def started(
    store: Store, monitor: Monitor, experiment: str, name: str, tags: dict[str, str]
) -> Iterator[str]:
    """Yields the run's id. Only a run that gets to its end counts as finished.

    The caller has the fingerprint in `tags` to itself, so another open run with it was killed.
    """
    client, within = store.client, experiments.ensure(store, monitor, experiment)
    left_open = f"tags.fingerprint = '{tags['fingerprint']}' AND attributes.status = 'RUNNING'"
    for killed in client.search_runs([within], left_open):
        client.set_terminated(killed.info.run_id, "KILLED")
    tags = tags | ({"data": "simulated"} if monitor.settings.simulated else {}) | fleet.worker_tag()
    tags[links.RUN_DESCRIPTION] = links.leading_back(monitor)
    run_id = client.create_run(within, tags=tags, run_name=name).info.run_id
    status = "FAILED"
    try:
        yield run_id
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)


def log_parameters(store: Store, run_id: str, parameters: Mapping[str, object]) -> None:
    store.client.log_batch(
        run_id, params=[Param(k, as_text(v)[:5000]) for k, v in parameters.items()]
    )


def as_text(parameter: object) -> str:
    """One that has parts is JSON."""
    if isinstance(parameter, Mapping | list | tuple):
        return json.dumps(parameter, default=_parts, ensure_ascii=False)
    return str(parameter)


def _parts(value: object) -> object:
    return getattr(value, "__dict__", None) or str(value)


def log_figures(store: Store, run_id: str, figures: Mapping[str, float], step: int = 0) -> None:
    now = int(time.time() * 1000)
    # Labels and tags are the user's text, and MLflow takes few characters in a name.
    metrics = [
        Metric(re.sub(r"[^\w/-]", "_", k)[:250], float(v), now, step) for k, v in figures.items()
    ]
    store.client.log_batch(run_id, metrics)


def log_epoch(store: Store, run_id: str, epoch: Epoch) -> None:
    figures = {f"{epoch.stage}/{name}": value for name, value in epoch.figures.items()}
    log_figures(store, run_id, figures, epoch.number)


def log_files(store: Store, run_id: str, files: Mapping[str, bytes], folder: str) -> None:
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        store.files_of(run_id).log_artifacts(scratch, folder)


def log_fit(
    store: Store, run_id: str, name: str, model: bundle.Model, data_fingerprint: str
) -> None:
    with TemporaryDirectory() as scratch:
        bundle.save(model, Path(scratch), data_fingerprint)
        store.files_of(run_id).log_artifacts(scratch, name)


@contextmanager
def fetched(store: Store, run_id: str, name: str) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        yield Path(store.files_of(run_id).download_artifacts(name, scratch))


def log_split(store: Store, run_id: str, training: Training) -> None:
    log_files(store, run_id, {"windows.parquet": training.split.read_bytes()}, SPLIT)


def load_split(store: Store, run_id: str) -> pd.DataFrame:
    with fetched(store, run_id, SPLIT) as folder:
        return split_in(folder)


def load_plots(store: Store, run: Run, folder: str) -> dict[str, bytes]:
    if not store.files_of(run.info.run_id).list_artifacts(folder):
        return {}
    with fetched(store, run.info.run_id, folder) as path:
        return {png.stem: png.read_bytes() for png in sorted(path.glob("*.png"))}


def load_fit(store: Store, run_id: str, name: str) -> bundle.Model:
    with ExitStack() as stack:
        folder = stack.enter_context(fetched(store, run_id, name))
        code = fetched(store, run_id, f"{MODEL}/code")
        return bundle.load(folder, lambda: stack.enter_context(code))


def log_evaluation(
    store: Store, run_id: str, evaluation: Evaluation, plots: Mapping[str, bytes]
) -> None:
    figures = dict(evaluation.figures)
    for table, column in evaluation.itemised.items():
        items = evaluation.tables[table][column].dropna().items()
        figures |= {f"{column}/{str(item).replace('/', '_')}": value for item, value in items}
    log_figures(store, run_id, {SCORE_PREFIX + k: rounded(v) for k, v in figures.items()})
    files = {f"{name}.png": plot for name, plot in plots.items()}
    files |= {f"{name}.html": table.to_html().encode() for name, table in evaluation.tables.items()}
    log_files(store, run_id, files | {"evaluation.json": evaluation.to_json().encode()}, EVALUATION)
    store.client.set_tag(run_id, "scores", evaluation.summary())
    store.client.set_tag(run_id, "split", evaluation.split)  # last: it marks the run as evaluated


def is_evaluated(run: Run) -> bool:
    return "split" in run.data.tags


def load_evaluation(store: Store, run: Run) -> Evaluation:
    with fetched(store, run.info.run_id, f"{EVALUATION}/evaluation.json") as path:
        return evaluation_in(path.parent)
