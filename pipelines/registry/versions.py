"""A monitor's registered versions, and the aliases `champion` and `challenger`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from data_contracts.errors import listing
from pipelines.errors import SiteError
from pipelines.monitors.base import Champion, Monitor
from pipelines.registry import runs
from pipelines.registry.store import Store

CHAMPION = "champion"
CHALLENGER = "challenger"
MODEL = "model"


def all_versions(store: Store, name: str) -> list[ModelVersion]:
    return sorted(
        store.client.search_model_versions(f"name = '{name}'"), key=lambda v: int(v.version)
    )


def version_of(store: Store, name: str, run: Run) -> ModelVersion | None:
    found = store.client.search_model_versions(f"name = '{name}' AND run_id = '{run.info.run_id}'")
    return next(iter(found), None)


def aliases(store: Store, name: str) -> dict[str, int]:
    found = store.client.search_registered_models(f"name = '{name}'")
    if not found:
        return {}
    return {
        alias: int(number)
        for alias, number in store.client.get_registered_model(name).aliases.items()
    }


def register(store: Store, monitor: Monitor, run: Run) -> ModelVersion:
    """The version appears last and in one step, so that none is ever half there."""
    from pipelines.registry.packaging import package

    client, run_id = store.client, run.info.run_id
    with runs.fetched(store, run_id, runs.FINAL_FIT) as fit, TemporaryDirectory() as scratch:
        package(monitor, fit, Path(scratch, MODEL))
        client.log_artifacts(run_id, str(Path(scratch, MODEL)), MODEL)
    if not client.search_registered_models(f"name = '{monitor.name}'"):
        client.create_registered_model(
            monitor.name, description=f"A plantwatch {monitor.settings.kind} monitor."
        )
    tags = {
        k: v
        for k, v in run.data.tags.items()
        if k in ("data", "data_fingerprint", "split", "scores")
    }
    data = "simulated data" if monitor.settings.simulated else "data"
    description = (
        f"{run.data.params['model']}, refitted on all the {data}. Scores: {tags['scores']}."
    )
    source = f"{run.info.artifact_uri}/{MODEL}"
    return client.create_model_version(monitor.name, source, run_id, tags, description=description)


def champion_of(store: Store, name: str) -> Champion:
    number = aliases(store, name).get(CHAMPION)
    if number is None:
        raise no_champion(name)
    return _candidate(store, store.client.get_model_version(name, str(number)))


def no_champion(name: str) -> SiteError:
    return SiteError(f'The monitor "{name}" has no champion yet. Train one: plantwatch run {name}')


def promote(store: Store, name: str, number: int | None = None) -> int:
    """Make a version, by default the challenger, the champion, once it has loaded and answered."""
    current = aliases(store, name)
    number = number or current.get(CHALLENGER)
    known = {int(version.version): version for version in all_versions(store, name)}
    if number not in known:
        missing = f"version {number}" if number else "challenger"
        raise SiteError(
            f'"{name}" has no {missing}. Its versions: {listing(map(str, known)) or "none"}.'
        )
    _candidate(store, known[number]).load()
    store.client.set_registered_model_alias(name, CHAMPION, str(number))
    if current.get(CHALLENGER) == number:
        store.client.delete_registered_model_alias(name, CHALLENGER)
    return number


def _candidate(store: Store, version: ModelVersion) -> Champion:
    run_id, stored = str(version.run_id), f"{MODEL}/artifacts/{runs.FINAL_FIT}"
    return Champion(int(version.version), run_id, lambda: runs.load_fit(store, run_id, stored))
