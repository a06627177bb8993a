"""A monitor and its site, as the site file declares them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from data_contracts.errors import suggestion
from data_contracts.fingerprints import fingerprint
from pipelines.errors import SiteError
from pipelines.runtime import fleet, locks
from pipelines.site.machines import Machine
from pipelines.site.routes import Route
from pipelines.site.settings import MonitorSettings

SITE_FILE = "plantwatch.toml"


@dataclass(frozen=True, eq=False)
class Monitor:
    """One `[monitors.*]` table. What its kind does with it is in `pipelines.roles`."""

    name: str
    root: Path
    settings: MonitorSettings
    machines: Mapping[str, Machine]
    neighbours: Sequence[str] = ()  # the other monitors of its kind, which share the machines
    zone: str = "UTC"  # the site's, in which times are shown
    routes: Sequence[Route] = ()  # that its findings take

    @property
    def slug(self) -> str:
        return self.name.replace("-", "_")

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def folder(self) -> Path:
        """Its part of the lake."""
        return self.state / "lake" / self.name

    @property
    def has_run(self) -> bool:
        """To its report. Until then, that it has no findings says nothing."""
        return (self.folder / "pages.parquet").exists()

    def machine(self, name: str | None) -> Machine:
        """In any letter case. One that is not declared has no parts."""
        wanted = (name or "").casefold()
        return next((m for n, m in self.machines.items() if n.casefold() == wanted), Machine())

    def lock(
        self, side: Literal["learning", "judging", "alias", "findings", "pages", "upgrade"]
    ) -> AbstractContextManager[bool]:
        """Work on one side takes turns. New files are judged while a model trains."""
        return locks.held(self.root, f"{side}-{self.slug}")


@dataclass(frozen=True)
class SiteConfig:
    root: Path
    monitors: dict[str, Monitor]
    zone: str = "UTC"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def machines_own(self) -> Path:
        """A folder for this site on this machine, outside the site."""
        return Path.home() / ".plantwatch" / fingerprint(str(self.root))

    @property
    def scratch(self) -> Path:
        """For Dagster's settings and the servers' logs. On a fleet, each machine has its own."""
        return self.machines_own if fleet.is_on() else self.state

    def monitor(self, name: str) -> Monitor:
        if name not in self.monitors:
            raise SiteError(
                f'{SITE_FILE} has no monitor "{name}". {suggestion(name, self.monitors)}'
            )
        return self.monitors[name]
