"""A sensor monitor's table in `plantwatch.toml`."""

import datetime as dt
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import Field, FiniteFloat, field_validator, model_validator

from data_contracts import tables
from data_contracts.readers.text.numbers import is_number
from data_contracts.readers.text.times import Clock
from ml_core.sensors import ESTIMATORS
from ml_core.sensors.estimators.calendar import FIELDS
from pipelines.sensors.tags import Excluded, GroupSettings, Running, TagSettings
from pipelines.site.connections import OpcUa, Sql
from pipelines.site.layout import ExportSettings
from pipelines.site.settings import MonitorSettings, moment
from pipelines.site.tables import Duration, Positive, When, one_of

MOST_TRAINING_VALUES = 8_000_000  # a longer history is sampled, which bounds the memory


class SensorsSettings(MonitorSettings, ExportSettings):
    files: str | Annotated[list[str], Field(min_length=1)] | None = None
    sql: Sql | None = None
    opcua: OpcUa | None = None
    model: str = "peers"
    train_from: When | None = None
    train_until: When | None = None
    exclude: list[Excluded] = Field(default_factory=list)
    tags: dict[str, TagSettings] = Field(default_factory=dict)
    groups: dict[str, GroupSettings] = Field(default_factory=dict)
    running: Running | None = None
    day_first: bool | None = None
    interval: Duration | None = None
    missing: list[FiniteFloat] = Field(default_factory=list)
    find_markers: bool = True
    good_quality: list[str] = Field(default_factory=list)
    false_alarms: Annotated[Positive, Field(le=30)] = 0.05
    targets: Annotated[list[str], Field(min_length=1)] | None = None
    window: Annotated[int, Field(ge=4, le=128)] = 20
    time_features: list[str] | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.files or self.sql or self.opcua):
            raise ValueError("it needs a source: `files`, `sql` or `opcua`.")
        return self

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        return one_of(model.lower(), ESTIMATORS)

    @field_validator("time_features")
    @classmethod
    def _known_fields(cls, fields: list[str]) -> list[str]:
        return [one_of(name, FIELDS) for name in fields]

    @field_validator("good_quality", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @field_validator("missing", mode="before")
    @classmethod
    def _numbers_only(cls, markers: Any) -> Any:
        """A word needs no declaring, as whatever is no number is missing."""
        each = markers if isinstance(markers, list) else [markers]
        return [m for m in each if not isinstance(m, str) or is_number(m.strip())]

    def clock(self) -> Clock:
        markers, codes = tuple(self.missing), tuple(self.good_quality)
        return Clock(self.timezone, self.day_first, markers, codes, self.interval, self.layout())

    @property
    def patterns(self) -> list[str]:
        return [self.files] if isinstance(self.files, str) else self.files or []

    @property
    def first_trained_on(self) -> pd.Timestamp:
        return self.utc(self.train_from) if self.train_from else tables.EARLIEST

    @property
    def last_trained_on(self) -> pd.Timestamp:
        return self.utc(self.train_until, True) if self.train_until else tables.LATEST

    def utc(self, when: dt.date, is_end: bool = False) -> pd.Timestamp:
        """Without an offset it is in `timezone`. A date that is an end counts whole."""
        return moment(when.isoformat(), is_end, self.timezone)
