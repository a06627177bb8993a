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
from data_contracts.readers.text.decoding import encoding_of
from pipelines.errors import SiteError, without_secrets
from pipelines.site.kinds import KINDS, part_of
from pipelines.site.monitor import SITE_FILE, Monitor, SiteConfig
from pipelines.site.settings import Machine, Table, parse

SITE_VARIABLE = "PLANTWATCH_SITE"


class SiteFile(Table):
    format_version: int = Field(default=1, le=1)
    monitors: dict[str, dict[str, Any]] = Field(default_factory=dict)
    machines: dict[str, Machine] = Field(default_factory=dict)


def load_site(folder: Path | str | None = None) -> SiteConfig:
    """The site in `folder`, else in `PLANTWATCH_SITE`, else in the current folder."""
    root = storage.located(folder or os.environ.get(SITE_VARIABLE) or ".")
    root = root.parent if root.name == SITE_FILE else root
    try:
        content = (root / SITE_FILE).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise SiteError(
            f"There is no {SITE_FILE} in {root}. Name the site's folder with --site, or try "
            "`plantwatch demo`."
        ) from None
    except Exception as error:  # each object store has errors of its own
        raise SiteError(without_secrets(f"{root / SITE_FILE} cannot be read: {error}")) from None
    return _parsed(root, content)


@lru_cache(maxsize=4)  # every step and every tick of a sensor asks
def _parsed(root: Path, content: bytes) -> SiteConfig:
    path = root / SITE_FILE
    try:
        declared = parse(SiteFile, tomllib.loads(content.decode(encoding_of(content))))
        if not declared.monitors:
            raise SiteError("it declares no monitor. Add a table such as [monitors.gearbox].")
        monitors = {name: _monitor(name, root, declared) for name in declared.monitors}
        if len({monitor.slug.lower() for monitor in monitors.values()}) < len(monitors):
            raise SiteError("two monitors' names differ only in case, or in - and _. Rename one.")
    except tomllib.TOMLDecodeError as error:
        hint = "Text needs straight quotes, and paths take / rather than \\."
        raise SiteError(f"{path} is not valid TOML: {error}. {hint}") from None
    except (SiteError, DataError) as error:
        raise SiteError(f"{path}: {error}") from None
    return SiteConfig(root, monitors)


if hasattr(os, "register_at_fork"):  # an object store's client does not survive one
    os.register_at_fork(after_in_child=_parsed.cache_clear)


def _monitor(name: str, root: Path, declared: SiteFile) -> Monitor:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise SiteError(f'the monitor name "{name}" must be up to 64 of a-z, A-Z, 0-9, _ and -.')
    table = declared.monitors[name]
    kind = str(table.get("kind", ""))
    if kind not in KINDS:
        problem = f'"{kind}" is not known' if kind else "this key is required"
        raise SiteError(f"monitors.{name}.kind: {problem}. {suggestion(kind, KINDS)}")
    settings = parse(part_of(kind, "Settings"), table, "monitors", name)
    return Monitor(name, root, settings, declared.machines)
