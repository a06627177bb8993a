"""A site: a folder with a `plantwatch.toml`."""

import os
import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from data_contracts import storage
from data_contracts.errors import DataError, suggestion
from data_contracts.lake.spelling import spellings
from data_contracts.readers.text.decoding import decoded
from data_contracts.sources.secrets import without_secrets
from pipelines.errors import SiteError
from pipelines.site import bearings, likeness
from pipelines.site.kinds import KINDS, part_of
from pipelines.site.machines import Machine
from pipelines.site.monitor import SITE_FILE, Monitor, SiteConfig
from pipelines.site.routes import Notices, routes_of
from pipelines.site.settings import MonitorSettings
from pipelines.site.tables import Table, Zone, parse

SITE_VARIABLE = "PLANTWATCH_SITE"


class SiteFile(Table):
    format_version: int = Field(default=1, le=1)
    monitors: dict[str, dict[str, Any]] = Field(default_factory=dict)
    machines: dict[str, dict[str, Any]] = Field(default_factory=dict)
    bearing_catalogue: str | None = None
    timezone: Zone | None = None
    notices: list[Notices] = Field(default_factory=list)


def root_of(folder: Path | str | None = None) -> Path:
    """`folder`, else `PLANTWATCH_SITE`, else the current folder."""
    root = storage.located(folder or os.environ.get(SITE_VARIABLE) or ".")
    return root.parent if root.name == SITE_FILE else root


def load_site(folder: Path | str | None = None) -> SiteConfig:
    return read_site(root := root_of(folder), root / SITE_FILE)


def read_site(root: Path, file: Path) -> SiteConfig:
    """`file` is the site file, or a copy of it."""
    try:
        content = file.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        raise SiteError(
            f"There is no {SITE_FILE} in {root}. Name the site's folder with --site, or try "
            "`plantwatch demo`."
        ) from None
    except Exception as error:  # each object store has errors of its own
        raise SiteError(without_secrets(f"{root / SITE_FILE} cannot be read: {error}")) from None
    try:
        own = _declared(content).bearing_catalogue
        return _parsed(
            root, content, bearings.catalogue(root / own.replace("\\", "/") if own else None)
        )
    except tomllib.TOMLDecodeError as error:
        hint = "Text needs straight quotes, and paths take / rather than \\."
        raise SiteError(f"{root / SITE_FILE} is not valid TOML: {error}. {hint}") from None
    except (SiteError, DataError) as error:
        raise SiteError(f"{root / SITE_FILE}: {error}") from None


@lru_cache(maxsize=4)
def _declared(content: bytes) -> SiteFile:
    return parse(SiteFile, tomllib.loads(str(decoded(content))))


@lru_cache(maxsize=4)  # every step and every tick of a sensor asks
def _parsed(root: Path, content: bytes, catalogue: bearings.Catalogue) -> SiteConfig:
    declared = _declared(content)
    machines = _machines(declared, catalogue)
    if not declared.monitors:
        raise SiteError("it declares no monitor. Add a table such as [monitors.gearbox].")
    shared = {"timezone": declared.timezone} if declared.timezone else {}
    settings = {name: _settings(name, shared | table) for name, table in declared.monitors.items()}
    zones = {own.timezone for own in settings.values()}
    monitors, zone = {}, declared.timezone or (zones.pop() if len(zones) == 1 else "UTC")
    routes = routes_of(declared.notices, {name: own.webhook for name, own in settings.items()})
    for name, table in declared.monitors.items():
        akin = [n for n, t in declared.monitors.items() if t.get("kind") == table.get("kind")]
        akin.remove(name)
        own = [route for route in routes if name in route.monitors]
        monitors[name] = Monitor(name, root, settings[name], machines, akin, zone, own)
    if len({monitor.slug.lower() for monitor in monitors.values()}) < len(monitors):
        raise SiteError("two monitors' names differ only in case, or in - and _. Rename one.")
    return SiteConfig(root, monitors, zone)


if hasattr(os, "register_at_fork"):  # an object store's client does not survive one
    os.register_at_fork(after_in_child=_parsed.cache_clear)


def _machines(declared: SiteFile, catalogue: bearings.Catalogue) -> dict[str, Machine]:
    machines = {
        name: parse(Machine, table, "machines", name, context=catalogue)
        for name, table in likeness.resolved(declared.machines).items()
    }
    first = spellings(machines)
    for name, machine in machines.items():
        if machine != machines[twin := first[name.casefold()]]:
            raise SiteError(
                f'machines: "{twin}" and "{name}" are one machine, as letter case does not count. '
                "Rename one."
            )
    return machines


def _settings(name: str, table: dict[str, Any]) -> MonitorSettings:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise SiteError(f'the monitor name "{name}" must be up to 64 of a-z, A-Z, 0-9, _ and -.')
    kind = str(table.get("kind", ""))
    if kind not in KINDS:
        problem = f'"{kind}" is not known' if kind else "this key is required"
        raise SiteError(f"monitors.{name}.kind: {problem}. {suggestion(kind, KINDS)}")
    return parse(part_of(kind, "Settings"), table, "monitors", name)
