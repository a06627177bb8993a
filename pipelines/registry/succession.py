"""Keeps track of who is champion, and takes up what people do to that alias in MLflow itself.

MLflow has no transactions. So each move writes its reasons first, then the alias, and last the mark
that it is done; whatever is cut short can be done again.
"""

import pandas as pd
from mlflow.entities.model_registry import ModelVersion

from ml_core.errors import ModelError
from pipelines.registry import versions
from pipelines.registry.store import Store
from pipelines.registry.version import CHALLENGER, CHAMPION

# Tags of the registered model.
REIGNING = "reigning"  # the champion as plantwatch left it; during a move, then also the next
HELD = "held"  # since a rollback: the version that was rolled back


def marks(store: Store, name: str) -> dict[str, str]:
    model = versions.registered_model(store, name)
    return dict(model.tags) if model else {}


def is_settled(store: Store, name: str) -> bool:
    """Whether there is nothing for `follow` to do."""
    held = versions.aliases(store, name)
    known = marks(store, name).get(REIGNING) == str(held.get(CHAMPION))
    return known and held[CHAMPION] != held.get(CHALLENGER)


def last_champion(store: Store, name: str) -> int | None:
    """Wherever the alias has been put since."""
    aliased = versions.aliases(store, name).get(CHAMPION)
    known = [int(n) for n in marks(store, name).get(REIGNING, "").split() if n.isdecimal()]
    known = known or [int(v.version) for v in reversed(versions.served(store, name))]
    return aliased if aliased in known else next(iter(known), None)


def heir(store: Store, name: str) -> ModelVersion | None:
    """Who gets the alias if it is gone: the last champion, or else the latest one before it."""
    last = last_champion(store, name)
    return max(
        versions.served(store, name),
        key=lambda version: (int(version.version) == last, int(version.version)),
        default=None,
    )


def follow(store: Store, name: str) -> tuple[int, str] | None:
    """A moved alias counts as a promotion, and a lost one goes to the heir.

    Returns the champion and what has happened, if either has.
    """
    number, last = versions.aliases(store, name).get(CHAMPION), last_champion(store, name)
    if number is None:
        if not (successor := heir(store, name)):
            return None
        seat(store, name, number := int(successor.version), last)
        lost = "its alias was removed" if number == last else f"version {last} was deleted"
        return number, f"version {number} is the champion again, as {lost} in MLflow"
    if number == last:
        seat(store, name, number, last)
        return None
    promote(store, store.client.get_model_version(name, str(number)), "promoted in MLflow")
    return number, f"version {number} was made the champion in MLflow"


def promote(store: Store, version: ModelVersion, deed: str) -> None:
    """By a person, which lifts the hold of a rollback."""
    require_sound(store, version)
    last = last_champion(store, version.name)
    if int(version.version) != last:
        note(store, version, deed)
    if HELD in marks(store, version.name):
        store.client.delete_registered_model_tag(version.name, HELD)
    crown(store, version, last)


def require_sound(store: Store, version: ModelVersion) -> None:
    """It loads, and gives its known answer."""
    try:
        versions.usable(store, version).load()
    except ModelError as error:
        raise versions.unusable(store, version, str(error).removesuffix(".")) from None


def crown(store: Store, version: ModelVersion, before: int | None, anew: bool = True) -> None:
    """Unless `anew`, it goes on with its earlier term, and keeps the champion before that."""
    client, where = store.client, (version.name, str(version.version))
    if anew and int(version.version) != before:
        client.set_model_version_tag(*where, versions.REPLACED, str(before or 0))
    if versions.ROLLED_BACK in version.tags:
        client.delete_model_version_tag(*where, versions.ROLLED_BACK)
    seat(store, version.name, int(version.version), before)


def seat(store: Store, name: str, number: int, before: int | None) -> None:
    client, held = store.client, versions.aliases(store, name)
    if held.get(CHAMPION) != number:
        client.set_registered_model_tag(name, REIGNING, f"{before or number} {number}")
        client.set_registered_model_alias(name, CHAMPION, str(number))
    if held.get(CHALLENGER) == number:
        client.delete_registered_model_alias(name, CHALLENGER)
    client.set_registered_model_tag(name, REIGNING, str(number))


def note(store: Store, version: ModelVersion, deed: str) -> None:
    text = f"{deed} by hand on {pd.Timestamp.now('UTC'):%Y-%m-%d}"
    store.client.set_model_version_tag(version.name, str(version.version), versions.BY_HAND, text)
