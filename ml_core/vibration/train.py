"""A machine train: its shafts, the parts that can fail, its measuring points and its limits.

Every order is in events per turn of the reference shaft, which is the one whose speed is given.
"""

from dataclasses import dataclass, field
from typing import Any, Self

BEARING_FAULTS = ("outer", "inner", "ball", "cage")
BEARING = "bearing"  # the fault of one whose geometry is not known
LIMITED = ("velocity_rms_mm_s", "acceleration_rms_g", "peak_g", "crest_factor", "kurtosis")
AXIAL = "axial"


def _named(part: str, fault: str) -> str:
    return f"{part}.{fault}" if part else fault


@dataclass(frozen=True)
class Defect:
    """A fault that strikes at `order`. `part` is its bearing or gear stage, if that has a name."""

    fault: str
    order: float
    part: str = ""
    shaft_order: float = 1.0

    @property
    def name(self) -> str:
        return _named(self.part, self.fault)


@dataclass(frozen=True)
class Mesh:
    """`gears` gives, by each gear's fault name, the order at which the same tooth meshes again."""

    order: float
    gears: dict[str, float]
    part: str = ""

    def named(self, fault: str) -> str:
        return _named(self.part, fault)


@dataclass(frozen=True)
class Limit:
    """On one of the indicators in LIMITED. `source` says whose it is, in words for a finding."""

    indicator: str
    alert: float | None = None
    danger: float | None = None
    source: str = "the site's limit"


@dataclass(frozen=True)
class Point:
    """Where a sensor sits. `directions` has one for each channel, or one for all, or none.

    `shaft_order` is the speed of the nearest shaft, and `bearing` the part that it sits on.
    """

    directions: list[str] = field(default_factory=list)
    shaft_order: float = 1.0
    bearing: str = ""
    limits: list[Limit] = field(default_factory=list)


@dataclass(frozen=True)
class Train:
    """`zones_mm_s` are the velocities at which ISO 20816-3's zones B, C and D begin.

    A point's limit on an indicator takes the place of the machine's, and either that of the zones.
    """

    shaft_orders: list[float] = field(default_factory=lambda: [1.0])
    defects: list[Defect] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    points: dict[str, Point] = field(default_factory=dict)
    limits: list[Limit] = field(default_factory=list)
    zones_mm_s: list[float] | None = None

    def point(self, name: str | None) -> Point:
        """In any letter case. One that is not declared is on the reference shaft."""
        wanted = (name or "").casefold()
        return next((p for n, p in self.points.items() if n.casefold() == wanted), Point())

    def is_gear(self, defect: Defect) -> bool:
        """Teeth keep step with their shaft, and so does whatever strikes at a whole order."""
        meshed = any(mesh.part == defect.part for mesh in self.meshes)
        whole = (defect.order / defect.shaft_order).is_integer()
        return defect.fault not in BEARING_FAULTS and (meshed or whole)

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        """From `dataclasses.asdict`."""

        def limits(owner: dict[str, Any]) -> dict[str, Any]:
            return owner | {"limits": [Limit(**limit) for limit in owner["limits"]]}

        parts: dict[str, Any] = {
            "defects": [Defect(**defect) for defect in stored["defects"]],
            "meshes": [Mesh(**mesh) for mesh in stored["meshes"]],
            "points": {name: Point(**limits(point)) for name, point in stored["points"].items()},
        }
        return cls(**limits(stored) | parts)
