"""A study's MLflow experiment: a run per trial, which is also how a study knows where it was."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.entities import Run

from pipelines.registry.store import Store
from pipelines.study.base import Study


def experiment_name(study: Study) -> str:
    return f"{study.monitor.name}.study"  # no monitor's name has a dot


def finished(store: Store, study: Study, fingerprint: str) -> Run | None:
    experiment = store.client.get_experiment_by_name(experiment_name(study))
    wanted = f"tags.fingerprint = '{fingerprint}' AND attributes.status = 'FINISHED'"
    found = store.client.search_runs([experiment.experiment_id], wanted) if experiment else []
    return next(iter(found), None)


def experiment_of(store: Store, study: Study) -> str:
    """Its id. It is made if need be."""
    name = experiment_name(study)
    if experiment := store.client.get_experiment_by_name(name):
        return str(experiment.experiment_id)
    tags = {
        "plantwatch.monitor": study.monitor.name,
        "mlflow.experimentKind": "custom_model_development",
    }
    return store.client.create_experiment(
        name, store.artifacts and f"{store.artifacts}/{name}", tags
    )


@contextmanager
def started(store: Store, study: Study, name: str, fingerprint: str) -> Iterator[str]:
    """Yields the run's id. One that is broken off is not finished, so it is run again."""
    tags = {"fingerprint": fingerprint, "data_fingerprint": study.data_fingerprint}
    tags |= {"size": str(study.size)} | (
        {"data": "simulated"} if study.monitor.settings.simulated else {}
    )
    experiment = experiment_of(store, study)
    left_open = f"tags.fingerprint = '{fingerprint}' AND attributes.status = 'RUNNING'"
    for killed in store.client.search_runs([experiment], left_open):
        store.client.set_terminated(killed.info.run_id, "KILLED")
    run = store.client.create_run(experiment, tags=tags, run_name=name)
    try:
        yield run.info.run_id
    except BaseException:
        store.client.set_terminated(run.info.run_id, "FAILED")
        raise
    store.client.set_terminated(run.info.run_id)
