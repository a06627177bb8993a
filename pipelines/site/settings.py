"""The tables of `plantwatch.toml` that all kinds of monitor share, and how mistakes are worded."""

import datetime as dt
import re
import zoneinfo
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from data_contracts import tables
from data_contracts.errors import suggestion
from pipelines.errors import SiteError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0, strict=True)]
Order = Annotated[float, Field(ge=0.01, le=1000)]
CRON_HINT = 'Write cron, such as "0 2 * * 0" for Sundays at 02:00 UTC, or "never".'


def _duration(text: str) -> str:
    if not pd.to_timedelta(text, errors="coerce") >= pd.Timedelta(milliseconds=1):
        raise ValueError(f'"{text}" is no length of time. Write it as "30s", "10min" or "2 days".')
    return text


def _zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        return one_of(name, dict.fromkeys(sorted(zoneinfo.available_timezones())))


Duration = Annotated[str, AfterValidator(_duration)]
Zone = Annotated[str, AfterValidator(_zone)]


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


class MonitorSettings(Table):
    kind: str
    epochs: Annotated[Count, Field(le=10_000)] | None = None
    width: Annotated[Count, Field(le=1024)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    simulated: bool = False
    timezone: Zone = "UTC"
    retrain: str = "0 2 * * 0"
    settle: Duration = "30s"
    quiet_after: str | None = None
    webhook: str | None = None

    @field_validator("retrain")
    @classmethod
    def _cron(cls, retrain: str) -> str:
        if retrain != "never" and not re.fullmatch(r"\S+( +\S+){4}|@[a-z]+", retrain):
            raise ValueError(f'"{retrain}" is no schedule. {CRON_HINT}')
        return retrain

    @field_validator("quiet_after")
    @classmethod
    def _duration_or_never(cls, text: str) -> str:
        return text if text == "never" else _duration(text)

    @field_validator("webhook")
    @classmethod
    def _web_address(cls, webhook: str) -> str:
        if not re.match(r"https?://\S+$|\$\w+$", webhook):
            raise ValueError('it must start with http:// or https://, or name a variable: "$HOOK".')
        return webhook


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
                message = f"{rule}, not {problem['input']!r}."
            problems.append(f"{key}: {message}" if key else message)
        raise SiteError(" ".join(problems)) from None


def one_of(value: str, valid: Collection[str]) -> str:
    if value not in valid:
        hint = suggestion(value, valid) if valid else "None is declared."
        raise ValueError(f'"{value}" is not known. {hint}')
    return value


def moment(
    given: str | dt.datetime | None, whole_day: bool = False, zone: str = "UTC"
) -> pd.Timestamp | None:
    """Without an offset it is in `zone`. With `whole_day`, a date alone stands for its end."""
    if given is None:
        return None
    try:
        time = dt.datetime.fromisoformat(given) if isinstance(given, str) else given
        day = int(whole_day and len(str(given)) <= 10)
        if not tables.EARLIEST.year < time.year <= tables.LATEST.year:
            return tables.LATEST if time.year > tables.LATEST.year else tables.EARLIEST
        stamp = pd.Timestamp(time).as_unit("us") + pd.Timedelta(days=day)
        if not stamp.tzinfo:
            stamp = stamp.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    except ValueError, OverflowError:
        raise SiteError(f'"{given}" is no time. Write it as 2026-03-01T14:00.') from None
    return stamp.tz_convert("UTC") - pd.Timedelta(microseconds=day)
