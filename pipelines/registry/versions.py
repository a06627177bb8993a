"""A monitor's registered versions, and the aliases `champion` and `challenger`."""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from pipelines.errors import SiteError
from pipelines.registry import experiments, links, runs
from pipelines.registry.packaging import Signature, package
from pipelines.registry.store import Store, if_there
from pipelines.registry.version import (
    BUNDLE,
    CHAMPION,
    FINAL_FIT,
    HELD_OUT_FIT,
    MODEL,
    Version,
    no_champion,
)
from pipelines.site.monitor import Monitor

# Tags of a version.
DECISION = "decision"  # the gate's, with its reason
BY_HAND = "by_hand"  # what a person last did with it
REPLACED = "replaced"  # once it has been the champion: the version before it, or 0
ROLLED_BACK = "rolled_back"

REGISTERED_AS = "version"  # a run's tag, which outlasts that version


def all_versions(store: Store, name: str) -> list[ModelVersion]:
    return sorted(
        store.client.search_model_versions(f"name = '{name}'"), key=lambda v: int(v.version)
    )


def version_of(store: Store, name: str, run: Run) -> ModelVersion | None:
    found = store.client.search_model_versions(f"name = '{name}' AND run_id = '{run.info.run_id}'")
    return min(found, key=lambda version: int(version.version), default=None)


def registered_model(store: Store, name: str) -> RegisteredModel | None:
    return if_there(store.client.get_registered_model, name)


def aliases(store: Store, name: str) -> dict[str, int]:
    model = registered_model(store, name)
    return {alias: int(number) for alias, number in model.aliases.items()} if model else {}


def register(store: Store, monitor: Monitor, run: Run, signature: Signature) -> ModelVersion:
    """The version appears last and in one step, so that none is ever half there."""
    client, run_id = store.client, run.info.run_id
    with runs.fetched(store, run_id, FINAL_FIT) as fit, TemporaryDirectory() as scratch:
        package(signature, fit, Path(scratch, MODEL))
        store.files_of(run_id).log_artifacts(str(Path(scratch, MODEL)), MODEL)
    if not registered_model(store, monitor.name):
        what = f"A plantwatch {monitor.settings.kind} monitor."
        client.create_registered_model(monitor.name, description=links.leading_back(monitor, what))
    tags = {
        k: v
        for k, v in run.data.tags.items()
        if k in ("data", "data_fingerprint", "data_summary", "split", "scores")
    }
    data = "simulated data" if monitor.settings.simulated else "data"
    what = f"{run.data.params['model']}, refitted on all the {data}. Scores: {tags['scores']}."
    description = links.leading_back(monitor, what)
    source = f"{run.info.artifact_uri}/{MODEL}"
    return client.create_model_version(monitor.name, source, run_id, tags, description=description)


def champion_of(store: Store, name: str) -> Version:
    if number := aliases(store, name).get(CHAMPION):
        return usable(store, store.client.get_model_version(name, str(number)))
    if served(store, name):
        raise SiteError(
            f'The monitor "{name}" has lost its champion in MLflow. To have the last one back: '
            f"plantwatch run {name}"
        )
    raise no_champion(name)


def numbered(store: Store, name: str, number: int) -> Version | None:
    found = (version for version in all_versions(store, name) if int(version.version) == number)
    return next((view(store, version) for version in found if not flaw(store, version)), None)


def served(store: Store, name: str) -> list[ModelVersion]:
    """The usable ones that plantwatch has had as champion and not rolled back, oldest first."""
    return [
        version
        for version in all_versions(store, name)
        if REPLACED in version.tags and ROLLED_BACK not in version.tags and not flaw(store, version)
    ]


def former_champions(store: Store, name: str) -> list[Version]:
    """Oldest first, and the present one last. One that was rolled back does not count."""
    number = aliases(store, name).get(CHAMPION)
    former = [view(store, v) for v in served(store, name) if int(v.version) != number]
    present = numbered(store, name, number) if number else None
    return [*former, present] if present else former


def flaw(store: Store, version: ModelVersion) -> str | None:
    """Why it cannot answer for its monitor. MLflow lets anything be registered, or removed."""
    if not (run := runs.by_id(store, version.run_id)):
        return "MLflow does not have its run"
    if not experiments.is_of(store, run.info.experiment_id, version.name):
        return "it was not trained for this monitor"
    if not store.files_of(run.info.run_id).list_artifacts(BUNDLE):
        return "its run holds no plantwatch model"
    return None


def usable(store: Store, version: ModelVersion) -> Version:
    if reason := flaw(store, version):
        raise unusable(store, version, reason)
    return view(store, version)


def unusable(store: Store, version: ModelVersion, reason: str) -> SiteError:
    name = version.name
    sound = [v for v in all_versions(store, name) if not flaw(store, v)]
    others = [v.version for v in (*sound, *served(store, name)) if v.version != version.version]
    remedy = (
        f"Choose another: plantwatch promote {name} {others[-1]}"
        if others
        else f"Delete it and its run in MLflow, and train anew: plantwatch run {name}"
    )
    return SiteError(f'Version {version.version} of "{name}" cannot be used: {reason}. {remedy}')


def view(store: Store, version: ModelVersion) -> Version:
    run_id = str(version.run_id)
    return Version(
        int(version.version),
        run_id,
        _created(version),
        cache(partial(runs.load_fit, store, run_id, BUNDLE)),
        cache(partial(runs.load_fit, store, run_id, HELD_OUT_FIT)),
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
            v.tags.get("data_summary", "not known") + ", simulated" * ("data" in v.tags),
            v.tags.get("scores", "not known"),
            "; ".join(filter(None, map(v.tags.get, (DECISION, BY_HAND)))),
        )
        for v in all_versions(store, name)
    ]
    return pd.DataFrame(rows, columns=["version", "alias", "trained", "data", "scores", "decision"])


def _created(version: ModelVersion) -> pd.Timestamp:
    return pd.Timestamp(version.creation_timestamp, unit="ms", tz="UTC")
