"""Moves the alias `champion`: by the gate, or by hand.

MLflow has no transactions. So each move writes its reasons first, then the alias, and last the mark
that it is done; whatever is cut short can be done again.
"""

import json
from collections.abc import Callable
from dataclasses import asdict

import pandas as pd
from mlflow.entities.model_registry import ModelVersion

from data_contracts.errors import listing
from ml_core.comparison import Comparison
from pipelines.errors import SiteError
from pipelines.registry import runs, versions
from pipelines.registry.store import Store
from pipelines.registry.version import Version
from pipelines.registry.versions import CHALLENGER, CHAMPION

Compare = Callable[[Version, Version], Comparison]
"""Of the challenger and the champion."""

# Tags of the registered model.
GATED = "gated"  # the version that the gate has last seen
HELD = "held"  # since a rollback: the version that was rolled back


def decide(store: Store, present: ModelVersion, compare: Compare) -> str | None:
    """Put the version of the present data before the gate, once. Returns a contest's decision."""
    name, number = present.name, int(present.version)
    marks, champion = _marks(store, name), versions.aliases(store, name).get(CHAMPION)
    if marks.get(GATED) == str(number):
        return None
    decision = None
    if champion == number:
        _drop_challenger(store, name)
    else:
        passes, reason = _verdict(store, present, champion, compare)
        if passes and HELD in marks:
            passes, reason = False, f"{reason}; but promotion is by hand since a rollback"
        decision = f"{'became the champion' if passes else 'stays a challenger'}: {reason}"
        store.client.set_model_version_tag(name, str(number), versions.DECISION, decision[:4000])
        if passes:
            _crown(store, present, champion)
            _drop_challenger(store, name)
        else:
            store.client.set_registered_model_alias(name, CHALLENGER, str(number))
    store.client.set_registered_model_tag(name, GATED, str(number))
    return decision if champion else None


def _verdict(
    store: Store, present: ModelVersion, champion: int | None, compare: Compare
) -> tuple[bool, str]:
    challenger = versions.view(store, present)
    if champion is None:
        return True, "it is the first version"
    comparison = compare(challenger, versions.champion_of(store, present.name))
    record = json.dumps(asdict(comparison), indent=1, default=float).encode()
    runs.log_files(store, challenger.run_id, {f"against_version_{champion}.json": record}, "gate")
    return comparison.passes, f"beside version {champion}, {comparison.reason()}"


def promote(store: Store, name: str, number: int | None = None) -> int:
    """Make a version, by default the challenger, the champion. Lifts the hold of a rollback."""
    current = versions.aliases(store, name)
    number = number or current.get(CHALLENGER)
    known = {int(version.version): version for version in versions.all_versions(store, name)}
    if number not in known:
        missing = f"version {number}" if number else "challenger"
        raise SiteError(
            f'"{name}" has no {missing}. Its versions: {listing(map(str, known)) or "none"}.'
        )
    if number != current.get(CHAMPION):
        _crown(store, known[number], current.get(CHAMPION))
        _note(store, known[number], "promoted")
    if current.get(CHALLENGER) == number:
        _drop_challenger(store, name)
    if HELD in _marks(store, name):
        store.client.delete_registered_model_tag(name, HELD)
    return number


def rollback(store: Store, name: str) -> int:
    """Go back to the champion before this one, and hold it until a person promotes again."""
    client, number = store.client, versions.champion_of(store, name).version
    present = client.get_model_version(name, str(number))
    if not (before := int(present.tags.get(versions.REPLACED, 0))):
        raise SiteError(f'Version {number} is the first champion of "{name}"; none came before it.')
    versions.view(store, client.get_model_version(name, str(before))).load()
    client.set_registered_model_tag(name, HELD, str(number))
    client.set_model_version_tag(name, str(number), versions.ROLLED_BACK, "true")
    _note(store, present, "rolled back")
    client.set_registered_model_alias(name, CHAMPION, str(before))
    return before


def is_held(store: Store, name: str) -> bool:
    return HELD in _marks(store, name)


def _marks(store: Store, name: str) -> dict[str, str]:
    return dict(store.client.get_registered_model(name).tags)


def _crown(store: Store, version: ModelVersion, before: int | None) -> None:
    """Only a version that loads, and gives its known answer."""
    versions.view(store, version).load()
    client, where = store.client, (version.name, str(version.version))
    client.set_model_version_tag(*where, versions.REPLACED, str(before or 0))
    if versions.ROLLED_BACK in version.tags:
        client.delete_model_version_tag(*where, versions.ROLLED_BACK)
    client.set_registered_model_alias(version.name, CHAMPION, str(version.version))


def _drop_challenger(store: Store, name: str) -> None:
    if CHALLENGER in versions.aliases(store, name):
        store.client.delete_registered_model_alias(name, CHALLENGER)


def _note(store: Store, version: ModelVersion, deed: str) -> None:
    text = f"{deed} by hand on {pd.Timestamp.now('UTC'):%Y-%m-%d}"
    store.client.set_model_version_tag(version.name, str(version.version), versions.BY_HAND, text)
