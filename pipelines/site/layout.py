"""The settings that state how a monitor's tables are laid out."""

import codecs
import re
from dataclasses import fields
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator

from data_contracts.readers.layout import Layout
from data_contracts.readers.text.decoding import SEPARATORS
from pipelines.site.tables import Table, one_of

NAMED = {name.removesuffix("s"): mark for mark, name in SEPARATORS.items()} | {"\\t": "\t"}


def _listed(names: Any) -> Any:
    return [name for name in (names if isinstance(names, list | tuple) else [names]) if name != ""]


Columns = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class TextSettings(Table):
    """For recordings and exports alike."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    skip_rows: Annotated[int, Field(ge=0, le=100_000)] | None = None
    time_column: Columns | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "0".encode(name)
        except LookupError, ValueError:
            raise ValueError(f'"{name}" is no encoding. Write it as "cp1251" or "gbk".') from None
        return codecs.lookup(name).name

    @field_validator("separator")
    @classmethod
    def _known_separator(cls, mark: str) -> str:
        if len(mark) == 1 and mark.isascii() and not mark.isalnum() and mark not in '"\r\n\0':
            return mark
        return NAMED[one_of(mark.lower(), NAMED)]

    def layout(self) -> Layout:
        return Layout(**{each.name: getattr(self, each.name, None) for each in fields(Layout)})


class ExportSettings(TextSettings):
    tag_column: Columns | None = None
    value_column: Columns | None = None
    quality_column: Columns | None = None
    time_format: str | None = None

    @field_validator("time_format")
    @classmethod
    def _known_directives(cls, form: str) -> str:
        try:
            pd.to_datetime(["-"], "coerce", format=form)
            if "%" in form:
                return form
        except ValueError, re.error:
            pass
        raise ValueError(f'"{form}" is no format. Write it as "%d.%m.%Y %H:%M".')
