"""`like = "other"`: a machine that has another's keys, with its own on top."""

from collections.abc import Mapping
from typing import Any

from data_contracts.errors import suggestion
from data_contracts.lake.spelling import spellings
from pipelines.errors import SiteError
from pipelines.site.bearings import GEOMETRY

Keys = dict[str, Any]


def resolved(machines: Mapping[str, Keys]) -> dict[str, Keys]:
    """Each after the one that it is like, so that a mistake is reported where it was made."""
    done: dict[str, Keys] = {}
    spelt = spellings(machines)

    def resolve(name: str, *waiting: str) -> Keys:
        if name in waiting:
            circle = " is like ".join([*waiting[waiting.index(name) :], name])
            raise SiteError(f"machines.{name}.like: {circle}. Declare one of them outright.")
        own = dict(machines[name])
        if "like" in own:
            other = str(own["like"])
            if other.casefold() not in spelt:
                others = [each for each in machines if each != name]
                hint = suggestion(other, others) if others else "No other machine is declared."
                raise SiteError(f'machines.{name}.like: "{other}" is not known. {hint}')
            own = _merged(resolve(spelt[other.casefold()], *waiting, name), own)
        return done.setdefault(name, own)

    for name in machines:
        resolve(name)
    return done


def _merged(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    if "designation" in own or ("designation" in base and own.keys() & GEOMETRY):
        base = {key: base[key] for key in base.keys() & {"shaft"}}  # another bearing, in its place
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
