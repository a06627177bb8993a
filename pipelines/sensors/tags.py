"""The tables of a sensor monitor that describe its tags, its groups and its excluded periods."""

import math
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from data_contracts.errors import suggestion
from ml_core.sensors.tags import TYPES, Group
from pipelines.errors import SiteError
from pipelines.site.tables import Positive, Table, When, one_of

RUNNING = re.compile(r"\s*(\S.*?)\s*([<>])(=?)\s*([-+]?\d+(?:\.\d+)?)\s*")


def _condition(text: str) -> str:
    if not RUNNING.fullmatch(text):
        raise ValueError(f'"{text}" is no condition. Write a tag, > or <, and a number: "P > 10".')
    return text


Running = Annotated[str, AfterValidator(_condition)]
Names = Annotated[
    list[str], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), Field(min_length=1)
]


class TagSettings(Table):
    unit: str | None = None
    description: str | None = None
    type: str | None = None
    limits: tuple[float, float] | None = None
    tolerance: Positive | None = None
    ignore: bool = False

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        return one_of(re.sub(r"[ _-]", "", name.lower()), TYPES)

    @field_validator("limits")
    @classmethod
    def _rising(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if not limits[0] < limits[1]:
            raise ValueError("write the lower limit first, and -inf or inf for none: [-inf, 75].")
        return limits


class GroupSettings(Table):
    tags: Names
    running: Running | None = None
    redundant: bool = False

    def declared(self, known: Collection[str], where: str) -> Group:
        members = matching(self.tags, known, f"{where}.tags")
        if not (parts := RUNNING.fullmatch(self.running or "")):
            return Group(members, redundant=self.redundant)
        by, way, equal, number = parts.groups()
        if by not in known:
            raise SiteError(f'{where}.running: "{by}" is no tag. {suggestion(by, known)}')
        bound = float(number)
        if equal:
            bound = math.nextafter(bound, -math.inf if way == ">" else math.inf)
        above, below = (bound, None) if way == ">" else (None, bound)
        return Group(members, by, above, below, self.redundant)


class Excluded(Table):
    start: When
    end: When
    tags: Names = Field(default_factory=lambda: ["*"])

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end.isoformat()[:10] < self.start.isoformat()[:10]:
            raise ValueError("its `end` lies before its `start`.")
        return self


def fits(tag: str, pattern: str) -> bool:
    """Only * and ? are wild, as tags' names hold brackets."""
    return fnmatchcase(tag, pattern.replace("[", "[[]"))


def matching(patterns: Collection[str], known: Collection[str], where: str) -> list[str]:
    """Each pattern must fit some tag, so that a misspelt one cannot go unnoticed."""
    for pattern in patterns:
        if not any(fits(tag, pattern) for tag in known):
            raise SiteError(f'{where}: "{pattern}" fits no tag. {suggestion(pattern, known)}')
    return [tag for tag in known if any(fits(tag, pattern) for pattern in patterns)]
