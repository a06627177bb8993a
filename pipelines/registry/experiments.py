"""Finds a monitor's MLflow experiment, though people may rename or delete it."""

from mlflow.entities import Experiment, LifecycleStage

from pipelines.registry.store import MONITOR_TAG, Store
from pipelines.site.monitor import Monitor

NAME_TAG = "plantwatch.experiment"  # the name that it was made with


def find(store: Store, name: str) -> Experiment | None:
    named = store.client.get_experiment_by_name(name)
    if named and named.lifecycle_stage == LifecycleStage.ACTIVE:
        return named
    renamed = store.client.search_experiments(filter_string=f"tags.`{NAME_TAG}` = '{name}'")
    return next(iter(renamed), None)


def ensure(store: Store, monitor: Monitor, name: str) -> str:
    """Its id. It is made if need be."""
    client = store.client
    if experiment := find(store, name):
        if NAME_TAG not in experiment.tags:
            client.set_experiment_tag(experiment.experiment_id, NAME_TAG, name)
        return str(experiment.experiment_id)
    if deleted := client.get_experiment_by_name(name):
        # It keeps its name from any other, and can only be renamed while it is not deleted.
        client.restore_experiment(old := deleted.experiment_id)
        client.rename_experiment(old, f"{name}.deleted.{old}")
        client.delete_experiment(old)
    tags = {
        MONITOR_TAG: monitor.name,
        NAME_TAG: name,
        "mlflow.experimentKind": "custom_model_development",
    }
    return client.create_experiment(name, store.artifacts and f"{store.artifacts}/{name}", tags)


def is_of(store: Store, experiment_id: str, monitor: str) -> bool:
    experiment = store.client.get_experiment(experiment_id)
    return monitor in (experiment.name, experiment.tags.get(MONITOR_TAG))
