"""The settings that all kinds of monitor share."""

import datetime as dt
import re
from typing import Annotated, Literal

import pandas as pd
from pydantic import (
    Field,
    field_validator,
)

from data_contracts import tables
from pipelines.errors import SiteError
from pipelines.site.connections import Results
from pipelines.site.tables import Count, Duration, Table, Zone, duration

CRON_HINT = 'Write cron, such as "0 2 * * 0" for Sundays at 02:00 UTC, or "never".'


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
    results: Results | None = None

    @field_validator("retrain")
    @classmethod
    def _cron(cls, retrain: str) -> str:
        if retrain != "never" and not re.fullmatch(r"\S+( +\S+){4}|@[a-z]+", retrain):
            raise ValueError(f'"{retrain}" is no schedule. {CRON_HINT}')
        return retrain

    @field_validator("quiet_after")
    @classmethod
    def _duration_or_never(cls, text: str) -> str:
        return text if text == "never" else duration(text)

    @field_validator("webhook")
    @classmethod
    def _web_address(cls, webhook: str) -> str:
        if not re.match(r"https?://\S+$|\$\w+$", webhook):
            raise ValueError('it must start with http:// or https://, or name a variable: "$HOOK".')
        return webhook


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
