"""The kinds of monitor. A kind is a package, and this line is all that registers it."""

import pkgutil
from typing import Any

KINDS = {"vibration": "pipelines.vibration", "sensors": "pipelines.sensors"}


def part_of(kind: str, role: str) -> Any:
    """For `Inbox`, the class `VibrationInbox` of the module `inbox`. Only that is imported."""
    return pkgutil.resolve_name(f"{KINDS[kind]}.{role.lower()}:{kind.capitalize()}{role}")
