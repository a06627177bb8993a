"""A monitor's registered versions, and the aliases `champion` and `challenger`."""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from pipelines.errors import SiteError
from pipelines.registry import runs
from pipelines.registry.packaging import Signature, package
from pipelines.registry.runs import MODEL
from pipelines.registry.store import Store
from pipelines.registry.version import Version
from pipelines.site.monitor import Monitor

CHAMPION = "champion"
CHALLENGER = "challenger"
# Tags of a version.
DECISION = "decision"  # the gate's, with its reason
BY_HAND = "by_hand"  # what a person last did with it
REPLACED = "replaced"  # once it has been the champion: the version before it, or 0
ROLLED_BACK = "rolled_back"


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


def register(store: Store, monitor: Monitor, run: Run, signature: Signature) -> ModelVersion:
    """The version appears last and in one step, so that none is ever half there."""
    client, run_id = store.client, run.info.run_id
    with runs.fetched(store, run_id, runs.FINAL_FIT) as fit, TemporaryDirectory() as scratch:
        package(signature, fit, Path(scratch, MODEL))
        store.files_of(run_id).log_artifacts(str(Path(scratch, MODEL)), MODEL)
    if not client.search_registered_models(f"name = '{monitor.name}'"):
        client.create_registered_model(
            monitor.name, description=f"A plantwatch {monitor.settings.kind} monitor."
        )
    tags = {
        k: v
        for k, v in run.data.tags.items()
        if k in ("data", "data_fingerprint", "data_summary", "split", "scores")
    }
    data = "simulated data" if monitor.settings.simulated else "data"
    description = (
        f"{run.data.params['model']}, refitted on all the {data}. Scores: {tags['scores']}."
    )
    source = f"{run.info.artifact_uri}/{MODEL}"
    return client.create_model_version(monitor.name, source, run_id, tags, description=description)


def champion_of(store: Store, name: str) -> Version:
    number = aliases(store, name).get(CHAMPION)
    if number is None:
        raise no_champion(name)
    return view(store, store.client.get_model_version(name, str(number)))


def numbered(store: Store, name: str, number: int) -> Version | None:
    found = (version for version in all_versions(store, name) if int(version.version) == number)
    return next((view(store, version) for version in found), None)


def no_champion(name: str) -> SiteError:
    return SiteError(f'The monitor "{name}" has no champion yet. Train one: plantwatch run {name}')


def former_champions(store: Store, name: str) -> list[Version]:
    """Oldest first, and the present one last. One that was rolled back does not count."""
    present = aliases(store, name).get(CHAMPION)
    served = [
        v for v in all_versions(store, name) if REPLACED in v.tags or int(v.version) == present
    ]
    served = [v for v in served if ROLLED_BACK not in v.tags or int(v.version) == present]
    return [view(store, v) for v in sorted(served, key=lambda v: int(v.version) == present)]


def view(store: Store, version: ModelVersion) -> Version:
    run_id = str(version.run_id)
    return Version(
        int(version.version),
        run_id,
        _created(version),
        cache(partial(runs.load_fit, store, run_id, f"{MODEL}/artifacts/{runs.FINAL_FIT}")),
        cache(partial(runs.load_fit, store, run_id, runs.HELD_OUT_FIT)),
        cache(lambda: runs.load_evaluation(store, store.client.get_run(run_id))),
        cache(partial(runs.load_split, store, run_id)),
    )


def overview(store: Store, name: str) -> pd.DataFrame:
    """A row per version, oldest first."""
    held = aliases(store, name)
    rows = [
        (
            int(v.version),
            ", ".join(alias for alias, number in held.items() if number == int(v.version)),
            _created(v),
            v.tags["data_summary"] + ", simulated" * ("data" in v.tags),
            v.tags["scores"],
            "; ".join(filter(None, map(v.tags.get, (DECISION, BY_HAND)))),
        )
        for v in all_versions(store, name)
    ]
    return pd.DataFrame(rows, columns=["version", "alias", "trained", "data", "scores", "decision"])


def _created(version: ModelVersion) -> pd.Timestamp:
    return pd.Timestamp(version.creation_timestamp, unit="ms", tz="UTC")
