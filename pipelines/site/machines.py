"""A machine's table in `plantwatch.toml`, and the train that it describes."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Self

from pydantic import Field, field_validator, model_validator

from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.train import Defect, Mesh, Point, Train
from ml_core.vibration.zones import MOUNTINGS, zones_mm_s
from pipelines.site.parts import (
    BearingTable,
    GearPairTable,
    Limited,
    PlanetaryTable,
    PointTable,
    StageTable,
)
from pipelines.site.tables import Order, Positive, one_of

RATIO_TOLERANCE = 0.01  # a nameplate's ratio is rounded


class Machine(Limited):
    """The shaft whose speed is given, and a part that is declared alone, have the name ""."""

    like: str | None = None
    power_kw: Positive | None = None
    mounting: str | None = None
    shafts: dict[str, Positive] = Field(default_factory=dict)
    fault_orders: dict[str, Order] = Field(default_factory=dict)
    bearing: BearingTable | None = None
    gear_pair: GearPairTable | None = None
    planetary: PlanetaryTable | None = None
    bearings: dict[str, BearingTable] = Field(default_factory=dict)
    gear_pairs: dict[str, GearPairTable] = Field(default_factory=dict)
    planetaries: dict[str, PlanetaryTable] = Field(default_factory=dict)
    points: dict[str, PointTable] = Field(default_factory=dict)

    @field_validator("mounting")
    @classmethod
    def _known_mounting(cls, mounting: str) -> str:
        return one_of(mounting.lower(), MOUNTINGS)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.power_kw) != bool(self.mounting):
            raise ValueError(
                'the zones of ISO 20816-3 need both `power_kw` and `mounting` ("rigid" or '
                '"flexible").'
            )
        parts = [*self.bearings, *self.gear_pairs, *self.planetaries]
        for kind, names in (("parts", parts), ("points", self.points)):
            for name, count in Counter(map(str.casefold, names)).items():
                if count > 1:
                    raise ValueError(f'two {kind} are called "{name}". Rename one.')
        shafts = [name for name in self._shaft_orders() if name]
        for name, bearing in self._bearings():
            _refers(f"the shaft of {name or 'the bearing'}", bearing.shaft, shafts)
        for name, point in self.points.items():
            _refers(f"the shaft of {name}", point.shaft, shafts)
            _refers(f"the bearing of {name}", point.bearing, self.bearings)
            if point.bearing and point.shaft and self.bearings[point.bearing].shaft != point.shaft:
                raise ValueError(f"the point {name} has another shaft than its bearing. Give one.")
        return self

    def train(self) -> Train:
        shafts = self._shaft_orders()
        stages = [(name, s.geometry(), shafts[s.shaft]) for name, s in self._stages()]
        outputs = [speed * stage.output_order for _, stage, speed in stages]
        return Train(
            list({round(order, 9): order for order in (*shafts.values(), *outputs)}.values()),
            self._defects(shafts),
            [
                Mesh(
                    speed * s.mesh_order, {k: speed * v for k, v in s.tooth_orders().items()}, name
                )
                for name, s, speed in stages
            ],
            {name: self._point(point, shafts) for name, point in self.points.items()},
            self.own_limits(),
            zones_mm_s(self.power_kw, self.mounting) if self.power_kw and self.mounting else None,
        )

    def kinematics(self) -> Kinematics:
        """For the classifier. The mesh is the first planetary stage's, else the first pair's."""
        train = self.train()
        faults = {defect.name: defect.order for defect in train.defects}
        if not train.meshes:
            return Kinematics(faults)
        mesh = next((mesh for mesh in train.meshes if "sun" in mesh.gears), train.meshes[0])
        return Kinematics(faults, mesh.order, [v for k, v in mesh.gears.items() if k != "ring"])

    def _bearings(self) -> list[tuple[str, BearingTable]]:
        return [(n, b) for n, b in [("", self.bearing), *self.bearings.items()] if b]

    def _stages(self) -> list[tuple[str, StageTable]]:
        alone = [("", stage) for stage in (self.gear_pair, self.planetary) if stage]
        return [*alone, *self.gear_pairs.items(), *self.planetaries.items()]

    def _shaft_orders(self) -> dict[str, float]:
        """A stage gives the speed of either of its shafts from the other's."""
        known, waiting = {"": 1.0} | self.shafts, self._stages()
        while ready := [(n, s) for n, s in waiting if s.shaft in known or s.drives in known]:
            waiting.remove(ready[0])
            name, stage = ready[0]
            ratio = stage.geometry().output_order
            if stage.shaft not in known:
                known[stage.shaft] = known[str(stage.drives)] / ratio
            if stage.drives:
                order = round(known[stage.shaft] * ratio, 14)
                if not math.isclose(known.get(stage.drives, order), order, rel_tol=RATIO_TOLERANCE):
                    raise ValueError(
                        f'the teeth of {name or "the gear stage"} turn "{stage.drives}" at '
                        f"{order:.4g} times the given speed, but elsewhere it has "
                        f"{known[stage.drives]:.4g}. Correct the teeth, or the shafts."
                    )
                known[stage.drives] = order
        for name, stage in waiting:
            _refers(f"the shaft of {name or 'the gear stage'}", stage.shaft, [*known][1:])
        return known

    def _defects(self, shafts: dict[str, float]) -> list[Defect]:
        """Orders given outright win over the geometry's."""
        found = {defect.name: defect for defect in self._of_parts(shafts)}
        for name, order in self.fault_orders.items():
            found[name] = replace(found.get(name, Defect(name, order)), order=order)
        return list(found.values())

    def _of_parts(self, shafts: dict[str, float]) -> Iterator[Defect]:
        for name, table in self._stages():
            stage, speed = table.geometry(), shafts[table.shaft]
            for fault, order in stage.fault_orders().items():
                own = 1 if fault in ("pinion", "sun") else stage.output_order
                yield Defect(fault, speed * order, name, speed * own)
        for name, bearing in self._bearings():
            for fault, order in bearing.orders().items():
                yield Defect(fault, shafts[bearing.shaft] * order, name, shafts[bearing.shaft])

    def _point(self, point: PointTable, shafts: dict[str, float]) -> Point:
        shaft = self.bearings[point.bearing].shaft if point.bearing else point.shaft
        return Point(point.direction, shafts[shaft], point.bearing, point.own_limits())


def _refers(what: str, name: str, declared: Collection[str]) -> None:
    try:
        if name:
            one_of(name, declared)
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None
