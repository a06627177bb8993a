"""The tables of `plantwatch.toml` that name a server: a source, or a home for the results."""

import ipaddress
import os
import re
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import pandas as pd
from pydantic import AfterValidator, Field, field_validator, model_validator

from data_contracts.errors import UnavailableError
from data_contracts.sources.secrets import secrets_in
from pipelines.site.tables import Duration, Table, When

VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def resolved(text: str) -> str:
    """`$NAME` stands for a variable of the environment."""
    if not (named := VARIABLE.fullmatch(text)):
        return text
    if not (value := os.environ.get(named[1] or named[2], "").strip()):
        raise UnavailableError(f"the variable {text} is not set")
    return value


def _public(address: str) -> str:
    if not VARIABLE.fullmatch(address) and ("://" not in address or secrets_in(address)):
        raise ValueError(
            'it must name a variable of the environment, as "$NAME", or be an address that holds '
            "no password."
        )
    return address


Address = Annotated[str, AfterValidator(_public)]
TableName = Annotated[str, Field(pattern=r"^[^.]{1,63}(\.[^.]{1,63})?$")]


class Connection(Table):
    url: Address
    timeout: Duration = "60s"
    since: When | None = None

    @property
    def timeout_s(self) -> float:
        return float(pd.Timedelta(self.timeout).total_seconds())


class Source(Connection):
    overlap: Duration = "2h"

    @field_validator("overlap")
    @classmethod
    def _within_reason(cls, overlap: str) -> str:
        if not pd.Timedelta("2s") <= pd.Timedelta(overlap) <= pd.Timedelta(days=366):
            raise ValueError("it must lie between 2 seconds and a year.")
        return overlap


class Sql(Source):
    query: str

    @field_validator("query")
    @classmethod
    def _bounded(cls, query: str) -> str:
        if not all(re.search(rf"(?<![:\w]):{n}(_m?s)?(?![:\w])", query) for n in ("start", "end")):
            raise ValueError("it must ask for a period, as in: time >= :start AND time < :end")
        return query


class OpcUa(Source):
    nodes: list[str] | dict[str, str] = Field(default_factory=list)
    folder: str | None = None
    subscribe: bool = False
    server_certificate: str | None = None
    security: Literal["none"] | None = None
    certificate: str | None = None
    private_key: str | None = None
    user: str | None = None
    password: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.nodes and not self.folder:
            raise ValueError("it needs `nodes` or a `folder`.")
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("`certificate` and `private_key` go together.")
        if self.password and not VARIABLE.fullmatch(self.password):
            raise ValueError('`password` must name a variable of the environment, as "$NAME".')
        return self

    def is_exposed(self, url: str) -> bool:
        """Whether it would cross the network unencrypted, without anybody having said so."""
        host = urlsplit(url).hostname or ""
        with suppress(ValueError):
            host = "localhost" if ipaddress.ip_address(host).is_loopback else host
        return not (self.server_certificate or self.security or host == "localhost")


class Results(Connection):
    findings: TableName | None = None
    readings: TableName | None = None

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.findings == self.readings:
            raise ValueError("it needs a table's name in `findings`, or another in `readings`.")
        return self
