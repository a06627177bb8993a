"""Chooses the champion: by the gate, or by hand."""

import json
from collections.abc import Callable
from dataclasses import asdict

from mlflow.entities.model_registry import ModelVersion

from data_contracts.errors import listing
from ml_core.comparison import Comparison
from pipelines.errors import SiteError
from pipelines.registry import runs, succession, versions
from pipelines.registry.store import Store
from pipelines.registry.succession import HELD
from pipelines.registry.version import CHALLENGER, CHAMPION, Version

Compare = Callable[[Version, Version], Comparison]
"""Of the challenger and the champion."""

GATED = "gated"  # a tag of the registered model: the version that the gate has last seen
REFUSED = "stays a challenger"


def decide(store: Store, present: ModelVersion, compare: Compare) -> str | None:
    """Put the version of the present data before the gate, once. Returns a contest's decision."""
    name, number = present.name, int(present.version)
    marks, champion = succession.marks(store, name), versions.aliases(store, name).get(CHAMPION)
    if champion and marks.get(GATED) == str(number):
        return None
    decision, passes = None, True
    if champion != number:
        passes, reason = _verdict(store, present, champion, compare)
        if passes and champion and HELD in marks:
            passes, reason = False, f"{reason}; but promotion is by hand since a rollback"
        decision = f"{'became the champion' if passes else REFUSED}: {reason}"
        store.client.set_model_version_tag(name, str(number), versions.DECISION, decision[:4000])
        if passes:
            succession.require_sound(store, present)
            succession.crown(store, present, champion)
    if not passes:
        store.client.set_registered_model_alias(name, CHALLENGER, str(number))
    elif CHALLENGER in versions.aliases(store, name):
        store.client.delete_registered_model_alias(name, CHALLENGER)
    store.client.set_registered_model_tag(name, GATED, str(number))
    return decision if champion else None


def _verdict(
    store: Store, present: ModelVersion, champion: int | None, compare: Compare
) -> tuple[bool, str]:
    challenger = versions.view(store, present)
    if champion is None:
        return True, "it is the first version" if challenger.version == 1 else "there was no other"
    comparison = compare(challenger, versions.champion_of(store, present.name))
    record = json.dumps(asdict(comparison), indent=1, default=float).encode()
    runs.log_files(store, challenger.run_id, {f"against_version_{champion}.json": record}, "gate")
    return comparison.passes, f"beside version {champion}, {comparison.reason()}"


def promote(store: Store, name: str, number: int | None = None) -> int:
    """Make a version, by default the challenger, the champion. Lifts the hold of a rollback."""
    number = number or versions.aliases(store, name).get(CHALLENGER)
    known = _by_number(store, name)
    if number not in known:
        missing = f"version {number}" if number else "challenger"
        raise SiteError(
            f'"{name}" has no {missing}. Its versions: {listing(map(str, known)) or "none"}.'
        )
    succession.promote(store, known[number], "promoted")
    return number


def rollback(store: Store, name: str) -> int:
    """Go back to the champion before this one, and hold it until a person promotes again."""
    client, number = store.client, versions.champion_of(store, name).version
    known = _by_number(store, name)
    if not (before := int(known[number].tags.get(versions.REPLACED, 0))):
        raise SiteError(f'Version {number} is the first champion of "{name}"; none came before it.')
    if before not in known:
        raise SiteError(
            f"The champion before, version {before}, was deleted in MLflow. Choose one of "
            f"{listing(map(str, known))}: plantwatch promote {name} VERSION"
        )
    succession.require_sound(store, known[before])
    client.set_registered_model_tag(name, HELD, str(number))
    client.set_model_version_tag(name, str(number), versions.ROLLED_BACK, "true")
    succession.note(store, known[number], "rolled back")
    succession.crown(store, known[before], number, anew=False)
    return before


def is_held(store: Store, name: str) -> bool:
    return HELD in succession.marks(store, name)


def _by_number(store: Store, name: str) -> dict[int, ModelVersion]:
    return {int(version.version): version for version in versions.all_versions(store, name)}
