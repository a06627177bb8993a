"""The tables within a machine: its bearings, gear stages, points and limits."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from ml_core.vibration.kinematics import Bearing, GearPair, Planetary
from ml_core.vibration.train import AXIAL, BEARING_FAULTS, LIMITED, Limit
from pipelines.errors import SiteError
from pipelines.site.bearings import GEOMETRY, Catalogue
from pipelines.site.tables import Count, Order, Positive, Table, one_of, parse

DIRECTIONS = ("horizontal", "vertical", "radial", AXIAL)


def _keyed_by(*valid: str) -> AfterValidator:
    return AfterValidator(lambda table: {one_of(k, valid): value for k, value in table.items()})


class LimitTable(Table):
    alert: Positive | None = None
    danger: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_table(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not table:
            raise ValueError("give `alert`, `danger` or both, as in { alert = 4.5, danger = 7.1 }.")
        return table

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.alert and self.danger and self.alert >= self.danger:
            raise ValueError(f"alert ({self.alert:g}) must be less than danger ({self.danger:g}).")
        return self


class Limited(Table):
    limits: Annotated[dict[str, LimitTable], _keyed_by(*LIMITED)] = Field(default_factory=dict)

    def own_limits(self) -> list[Limit]:
        return [Limit(name, limit.alert, limit.danger) for name, limit in self.limits.items()]


class PointTable(Limited):
    direction: list[str] = Field(default_factory=list)
    bearing: str = ""
    shaft: str = ""

    @field_validator("direction", mode="before")
    @classmethod
    def _known_directions(cls, given: Any) -> list[str]:
        each = given if isinstance(given, list) else str(given).split("+")
        return [one_of(str(direction).strip().lower(), DIRECTIONS) for direction in each]


class BearingTable(Table):
    """Once it is validated, a designation's geometry or orders are filled in."""

    shaft: str = ""
    designation: str | None = None
    maker: str | None = None
    balls: Count | None = None
    ball_diameter: Positive | None = None
    pitch_diameter: Positive | None = None
    contact_angle_deg: Annotated[float, Field(ge=0, le=90)] = 0
    fault_orders: Annotated[dict[str, Order], _keyed_by(*BEARING_FAULTS)] = Field(
        default_factory=dict
    )

    @model_validator(mode="before")
    @classmethod
    def _looked_up(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            raise ValueError('it must be a table, such as { designation = "6205-2RS JEM" }.')
        if "designation" not in table:
            return table
        if table.keys() & GEOMETRY:
            raise ValueError("give either `designation` or the geometry.")
        catalogue = info.context or Catalogue()
        row = catalogue.find(str(table["designation"]), str(table.get("maker", "")))
        try:
            listed = parse(cls, row.keys()).model_dump(exclude_unset=True)
        except SiteError as error:
            raise ValueError(f"{row.where}: {error}") from None
        if isinstance(own := table.get("fault_orders"), dict):
            table = table | {"fault_orders": listed["fault_orders"] | own}
        return listed | table

    @model_validator(mode="after")
    def _complete(self) -> Self:
        missing = [key for key in GEOMETRY[:3] if getattr(self, key) is None]
        if len(missing) == 3 and not self.fault_orders:
            raise ValueError(
                "give a `designation`, or `balls`, `ball_diameter` and `pitch_diameter`, or orders "
                "such as `fault_orders.outer`."
            )
        if 0 < len(missing) < 3:
            raise ValueError(f"its geometry also needs `{'` and `'.join(missing)}`.")
        if (self.ball_diameter or 0) >= (self.pitch_diameter or float("inf")):
            raise ValueError("ball_diameter must be less than pitch_diameter, in the same unit.")
        if (orders := self.orders()).get("outer", 0) > orders.get("inner", float("inf")):
            raise ValueError("outer (BPFO) cannot be above inner (BPFI). Are they swapped?")
        return self

    def orders(self) -> dict[str, float]:
        """Per turn of its own shaft."""
        geometry = self.model_dump(include=set(GEOMETRY))
        return (Bearing(**geometry).fault_orders() if self.balls else {}) | self.fault_orders


class StageTable(Table):
    """`shaft` carries the pinion or the sun, and `drives` the gear or the planets' carrier."""

    shaft: str = ""
    drives: str | None = None

    def geometry(self) -> GearPair | Planetary:
        kind = Planetary if isinstance(self, PlanetaryTable) else GearPair
        return kind(**self.model_dump(exclude={"shaft", "drives"}))


class GearPairTable(StageTable):
    pinion: Count
    gear: Count


class PlanetaryTable(StageTable):
    sun: Count
    planet: Count
    ring: Count
    planets: Count
