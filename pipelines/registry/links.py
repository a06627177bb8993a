"""Links into MLflow's UI, and from its descriptions back to Dagster and the app."""

from pipelines.registry.store import MONITOR_TAG, Store
from pipelines.site import addresses
from pipelines.site.monitor import Monitor

RUN_DESCRIPTION = "mlflow.note.content"  # a tag
LEAD = "See it in "


def to_run(store: Store, monitor: Monitor, run_id: str) -> dict[str, str]:
    experiment_id = store.client.get_run(run_id).info.experiment_id
    return {"mlflow_run": addresses.of(monitor).mlflow_run(experiment_id, run_id)}


def to_version(store: Store, monitor: Monitor, number: int) -> dict[str, str]:
    """And to its run."""
    run_id = str(store.client.get_model_version(monitor.name, str(number)).run_id)
    page = addresses.of(monitor).mlflow_version(monitor, number)
    return {"mlflow_version": page} | to_run(store, monitor, run_id)


def leading_back(monitor: Monitor, description: str | None = None) -> str:
    """Markdown with the present links as its last line. What people have written stays."""
    ui = addresses.of(monitor)
    kept = [line for line in (description or "").splitlines() if not line.startswith(f"{LEAD}[")]
    back = (
        f"{LEAD}[plantwatch]({ui.app_page(monitor, 'model.html')}) "
        f"or [Dagster]({ui.dagster_assets(monitor)})."
    )
    return f"{'\n'.join(kept).rstrip()}\n\n{back}".lstrip()


def refresh(store: Store, monitor: Monitor) -> None:
    """If the UIs have moved. The model's own description is last, as it tells whether they have."""
    client, name = store.client, monitor.name
    described = client.get_registered_model(name).description
    if described == leading_back(monitor, described):
        return
    for version in client.search_model_versions(f"name = '{name}'"):
        text = leading_back(monitor, version.description)
        client.update_model_version(name, version.version, text)
    experiments = client.search_experiments(filter_string=f"tags.`{MONITOR_TAG}` = '{name}'")
    ids = [each.experiment_id for each in experiments]
    for run in client.search_runs(ids) if ids else ():
        text = leading_back(monitor, run.data.tags.get(RUN_DESCRIPTION))
        client.set_tag(run.info.run_id, RUN_DESCRIPTION, text)
    client.update_registered_model(name, leading_back(monitor, described))
