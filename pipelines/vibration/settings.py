"""A vibration monitor's table in `plantwatch.toml`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from data_contracts.errors import suggestion
from data_contracts.readers.recording.reading import Defaults
from data_contracts.readers.text.times import Clock
from data_contracts.readers.text.units import standard
from data_contracts.sources.manifest import COLUMNS, Entry, match_files, read_manifest
from ml_core.vibration.dsp.level import UNITS
from ml_core.vibration.models import DEFAULT_MODEL
from ml_core.vibration.networks import NETWORKS
from pipelines.site.layout import TextSettings
from pipelines.site.machines import Machine
from pipelines.site.settings import MonitorSettings
from pipelines.site.tables import Count, Duration, Positive, Table, one_of


class RecordingFacts(Table):
    """What can be said of all recordings at once, in the site file or on the command line."""

    rate_hz: Annotated[Positive, Field(ge=1)] | None = None
    rpm: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    load: str | None = None
    channel: str | None = None
    machine: str | None = None
    point: str | None = None
    unit: str | None = None
    tacho: str | None = None
    tacho_pulses: Count = 1

    @field_validator("channel", mode="before")
    @classmethod
    def _join_channels(cls, channel: Any) -> Any:
        return "+".join(map(str, channel)) if isinstance(channel, list) else channel

    @field_validator("unit")
    @classmethod
    def _known_unit(cls, unit: str) -> str:
        return one_of(standard(unit), UNITS)


class VibrationSettings(MonitorSettings, RecordingFacts, TextSettings):
    manifest: str | None = None
    files: str | None = None
    pattern: re.Pattern[str] | None = None
    model: str = DEFAULT_MODEL
    window: Annotated[int, Field(ge=256, le=65_536)] = 2048
    healthy: str | None = None
    keep: Duration | None = None

    @field_validator("results")
    @classmethod
    def _findings_only(cls, results: Any) -> Any:
        if results.readings:
            raise ValueError("only a sensor monitor has `readings`.")
        return results

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        return one_of(model.lower(), {DEFAULT_MODEL: None, **NETWORKS})

    @field_validator("pattern")
    @classmethod
    def _groups_are_columns(cls, pattern: re.Pattern[str]) -> re.Pattern[str]:
        for group in pattern.groupindex:
            if group not in COLUMNS[1:]:
                raise ValueError(
                    f'"{group}" is no manifest column. {suggestion(group, COLUMNS[1:])}'
                )
        return pattern

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.manifest) == bool(self.files) or (self.manifest and self.pattern):
            raise ValueError("give either `manifest`, or `files` with a `pattern`.")
        return self

    def clock(self) -> Clock:
        return Clock(self.timezone, layout=self.layout())

    def defaults(self) -> Defaults:
        """Without `unit`, which the lake does not store: a corrected one counts for the past."""
        facts = self.model_dump(include=set(RecordingFacts.model_fields) - {"unit"})
        return Defaults(**facts, layout=self.layout())

    def entries(self, root: Path) -> list[Entry]:
        if self.manifest:
            return read_manifest(root / self.manifest.replace("\\", "/"), self.encoding)
        return match_files(root, str(self.files), self.pattern)

    def parameters(self, machines: Mapping[str, Machine]) -> dict[str, Any]:
        """Those that shape the model."""
        own = {"healthy"} if self.model == DEFAULT_MODEL else {"width", "epochs"}
        chosen = self.model_dump(include={"model", "window", "seed", *own}, exclude_none=True)
        if self.model == DEFAULT_MODEL:
            chosen["machines"] = {n.casefold(): own.kinematics() for n, own in machines.items()}
        return chosen
