"""What the tables of `plantwatch.toml` are made of, and how mistakes in them are worded."""

import datetime as dt
import zoneinfo
from collections.abc import Collection, Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from data_contracts.errors import suggestion
from data_contracts.sources.secrets import without_secrets
from pipelines.errors import SiteError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0, strict=True)]
Order = Annotated[float, Field(ge=0.01, le=1000)]


def _date(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return (dt.date if len(value) <= 10 else dt.datetime).fromisoformat(value)
    except ValueError:
        raise ValueError(f'"{value}" is no date. Write it as 2026-01-15.') from None


def duration(text: str) -> str:
    if not pd.to_timedelta(text, errors="coerce") >= pd.Timedelta(milliseconds=1):
        raise ValueError(f'"{text}" is no length of time. Write it as "30s", "10min" or "2 days".')
    return text


def _zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        return one_of(name, dict.fromkeys(sorted(zoneinfo.available_timezones())))


Duration = Annotated[str, AfterValidator(duration)]
Zone = Annotated[str, AfterValidator(_zone)]
When = Annotated[dt.date | dt.datetime, BeforeValidator(_date)]


class Table(BaseModel):
    """A TOML table in which an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{key}". {suggestion(key, cls.model_fields)}')
        return table


def parse[T: Table](table_type: type[T], table: object, *where: str, context: object = None) -> T:
    """`where` is the table's place in the file, for the message. Validators get `context`."""
    try:
        return table_type.model_validate(table, context=context)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join([*where, *map(str, problem["loc"])])
            if problem["type"] == "value_error":
                message = problem["msg"].removeprefix("Value error, ")
            elif problem["type"] == "missing":
                message = "this key is required."
            else:
                rule = problem["msg"].replace("Input should", "it should")
                message = without_secrets(f"{rule}, not {problem['input']!r}.")
            problems.append(f"{key}: {message}" if key else message)
        raise SiteError(" ".join(problems)) from None


def one_of(value: str, valid: Collection[str]) -> str:
    if value not in valid:
        hint = suggestion(value, valid) if valid else "None is declared."
        raise ValueError(f'"{value}" is not known. {hint}')
    return value
