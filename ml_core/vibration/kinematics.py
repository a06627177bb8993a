"""Fault orders, in events per turn of the shaft whose speed is given, from a machine's geometry."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kinematics:
    """What a model knows of a machine. `gears` are the orders at which each gear's teeth recur."""

    faults: dict[str, float] = field(default_factory=dict)
    mesh: float | None = None
    gears: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Bearing:
    """A rolling bearing whose inner race turns. Both diameters are in the same unit."""

    balls: int
    ball_diameter: float
    pitch_diameter: float
    contact_angle_deg: float = 0.0

    def fault_orders(self) -> dict[str, float]:
        slenderness = self.ball_diameter / self.pitch_diameter
        ratio = slenderness * math.cos(math.radians(self.contact_angle_deg))
        return {
            "inner": self.balls / 2 * (1 + ratio),
            "outer": self.balls / 2 * (1 - ratio),
            "ball": (1 - ratio**2) / slenderness,  # twice its spin: it strikes both races
            "cage": (1 - ratio) / 2,
        }


@dataclass(frozen=True)
class GearPair:
    """Teeth of two gears in mesh. The pinion is on the shaft."""

    pinion: int
    gear: int

    @property
    def output_order(self) -> float:
        return self.pinion / self.gear

    @property
    def mesh_order(self) -> float:
        return self.pinion

    def fault_orders(self) -> dict[str, float]:
        return {"pinion": 1.0, "gear": self.output_order}

    def tooth_orders(self) -> dict[str, float]:
        """How often the same tooth of each gear meshes again."""
        return self.fault_orders()


@dataclass(frozen=True)
class Planetary:
    """Teeth of a planetary stage with a fixed ring. The sun is on the shaft."""

    sun: int
    planet: int
    ring: int
    planets: int

    @property
    def carrier_order(self) -> float:
        return self.sun / (self.sun + self.ring)

    @property
    def output_order(self) -> float:
        return self.carrier_order

    @property
    def mesh_order(self) -> float:
        return self.ring * self.carrier_order

    def fault_orders(self) -> dict[str, float]:
        return {
            "sun": self.planets * self.mesh_order / self.sun,
            "planet": self.mesh_order / self.planet,
            "ring": self.planets * self.carrier_order,
        }

    def tooth_orders(self) -> dict[str, float]:
        """How often the same tooth of each gear meshes again with the same mate."""
        return {gear: self.mesh_order / getattr(self, gear) for gear in self.fault_orders()}
