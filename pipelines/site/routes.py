"""Where findings are sent: the site's `[[notices]]`, and each monitor's `webhook`."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from data_contracts.errors import suggestion
from data_contracts.fingerprints import fingerprint
from pipelines.errors import SiteError
from pipelines.site.connections import VARIABLE, Address
from pipelines.site.tables import Table


class Notices(Table):
    to: Address
    monitors: Annotated[list[str], Field(min_length=1)] | None = None
    severity: Literal["info", "alert", "danger"] = "alert"
    digest: dt.time | None = None

    @field_validator("monitors", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names


@dataclass(frozen=True)
class Route:
    """`name` is for messages, and holds no secret. `severity` is the least that it takes."""

    key: str
    name: str
    to: str
    monitors: tuple[str, ...]
    severity: str = "info"
    digest: dt.time | None = None
    is_webhook: bool = False


def webhook_key(monitor: str) -> str:
    return f"webhook-{monitor}"


def routes_of(notices: Sequence[Notices], webhooks: Mapping[str, str | None]) -> list[Route]:
    """`webhooks` has every monitor."""
    routes = {
        webhook_key(name): Route(webhook_key(name), "the webhook", to, (name,), is_webhook=True)
        for name, to in webhooks.items()
        if to
    }
    for number, own in enumerate(notices, start=1):
        for name in set(own.monitors or ()).difference(webhooks):
            raise SiteError(f'notices: "{name}" is no monitor. {suggestion(name, webhooks)}')
        key = fingerprint(own.to, own.monitors, own.severity, own.digest)
        name = own.to if VARIABLE.fullmatch(own.to) else f"address {number} of the notices"
        monitors = tuple(own.monitors or webhooks)
        routes[key] = Route(key, name, own.to, monitors, own.severity, own.digest)
    return list(routes.values())
