"""A sensor monitor's servers: fetches from them into spools, which its inbox then ingests."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import pyarrow as pa

from data_contracts.errors import DataError, listing
from data_contracts.fingerprints import fingerprint
from data_contracts.readers.text.times import Clock
from data_contracts.sources.heard import Heard
from data_contracts.sources.pulling import EARLIEST, Pull, Server
from data_contracts.sources.spool import SPOOLS, Spool
from pipelines.runtime import locks
from pipelines.runtime.progress import progress_in_time
from pipelines.sensors.settings import SensorsSettings
from pipelines.site.connections import OpcUa, Sql, resolved
from pipelines.site.monitor import Monitor, SiteConfig

LOOK_TIMEOUT_S = 15  # Dagster gives a sensor a minute
RETRY_S = 300  # after which a server that gave no answer is asked by a run again
NO_ROWS = "it returns no rows; check `since`, and for times in milliseconds ask with `:start_ms`"
UNHEARD = "no history is kept of {}, so keep `plantwatch ui` or `plantwatch listen` running"
SAMPLING_MS = 1000


class Source(ABC):
    """`name` is its key in the monitor's table."""

    name: ClassVar[str]

    def __init__(self, monitor: Monitor) -> None:
        assert isinstance(monitor.settings, SensorsSettings)
        self.monitor, self.settings = monitor, monitor.settings
        self.own: Any = getattr(self.settings, self.name)
        self.spool = Spool(monitor.root / SPOOLS / monitor.name / self.name)
        self.faults: dict[str, str] = {}  # what cannot be read, with the cause

    def files(self) -> dict[Path, Clock]:
        return dict.fromkeys(self.spool.files(), self.clock())

    def clock(self) -> Clock:
        return self.settings.clock()

    def fetch(self) -> dict[str, str]:
        """Returns the faults. What came before one is kept, and the next fetch goes on from it."""
        try:
            with self._pull(self.own.timeout_s) as pull:
                pull.run(progress_in_time(f"{self.monitor.name}: fetched"))
        except DataError as error:
            self.faults[self.name] = str(error)
        return self.faults

    def news(self) -> object:
        """Changes when a fetch would bring something."""
        try:
            with self._pull(min(self.own.timeout_s, LOOK_TIMEOUT_S)) as pull:
                return pull.news() or (self.spool.mark(), time.time() // RETRY_S), self.faults
        except DataError:
            return time.time() // RETRY_S

    def latest(self, span: pd.Timedelta) -> pa.Table:
        with self._pull(self.own.timeout_s) as pull:
            return pull.latest(span)

    @abstractmethod
    def _pull(self, timeout_s: float) -> AbstractContextManager[Pull]: ...

    def _pulling(self, server: Server, asked: object, zone: str = "UTC") -> Pull:
        since = self.settings.utc(self.own.since) if self.own.since else EARLIEST
        key, overlap = fingerprint(asked, since, zone), pd.Timedelta(self.own.overlap)
        return Pull(server, self.spool, key, since, overlap, zone)


class SqlSource(Source):
    name = "sql"
    own: Sql

    def fetch(self) -> dict[str, str]:
        return super().fetch() or ({} if self.spool.files() else {self.name: NO_ROWS})

    @contextmanager
    def _pull(self, timeout_s: float) -> Iterator[Pull]:
        from data_contracts.sources.database import Database  # SQLAlchemy is slow to import
        from data_contracts.sources.sql import SqlServer

        query, zone = self.own.query, self.settings.timezone
        with Database(resolved(self.own.url), self.monitor.root, timeout_s, True) as database:
            yield self._pulling(SqlServer(database, query, zone), query.split(), zone)


class OpcUaSource(Source):
    name = "opcua"
    own: OpcUa

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self.subscribed = Spool(self.spool.folder.with_name("subscribed"))
        self.heard, self.live = Heard(self.spool.folder.with_name("heard")), list[Any]()

    def files(self) -> dict[Path, Clock]:
        return super().files() | dict.fromkeys(self.subscribed.files(), self.clock())

    def clock(self) -> Clock:
        """The layout is ours, so what the monitor says of its exports' does not apply."""
        return Clock(missing=tuple(self.settings.missing), interval=self.settings.interval)

    def fetch(self) -> dict[str, str]:
        self.heard.move_to(self.subscribed)
        return super().fetch()

    def news(self) -> object:
        return super().news(), [file.name for file in self.heard.files()[-1:]]

    def latest(self, span: pd.Timedelta) -> pa.Table:
        """With the present value of each node that has no history."""
        rows = super().latest(span)  # which says so if the driver is missing
        if not self.live:
            return rows
        from asyncua import ua

        from data_contracts.sources.opcua.nodes import read_attribute, table_of

        with self._points(self.own.timeout_s) as (session, _):
            nodes = [point.node for point in self.live]
            values = read_attribute(session, nodes, ua.AttributeIds.Value)
        now = pd.Timestamp.now("UTC")
        present = table_of([(now, *p.row(v)[1:]) for p, v in zip(self.live, values, strict=True)])
        return pa.concat_tables([rows, present]) if len(rows) else present

    def listen(self, goes_on: Callable[[float], bool]) -> bool:
        """Returns whether any node needs it. A second listener stands by for the first."""
        with self._listening() as taken:
            if not taken:
                return True
            with self._points(self.own.timeout_s) as (session, _):
                from data_contracts.sources.opcua.subscription import listen

                if self.live:
                    step_ms = pd.Timedelta(self.settings.interval or "1h").total_seconds() * 1000
                    listen(session, self.live, self.heard, min(step_ms, SAMPLING_MS), goes_on)
        return bool(self.live)

    def _listening(self) -> AbstractContextManager[bool]:
        return locks.held(self.monitor.root, f"listening-{self.monitor.slug}", wait=False)

    @contextmanager
    def _pull(self, timeout_s: float) -> Iterator[Pull]:
        with self._points(timeout_s) as (session, kept):
            from data_contracts.sources.opcua.history import HistoryServer

            if self.live:
                with self._listening() as nobody:
                    unheard = UNHEARD.format(listing((point.tag for point in self.live), 3))
                    self.faults |= {"subscription": unheard} if nobody else {}
            server = HistoryServer(session, kept, self.faults)
            yield self._pulling(server, (self.own.nodes, self.own.folder))

    @contextmanager
    def _points(self, timeout_s: float) -> Iterator[tuple[Any, list[Any]]]:
        """Yields the session, and the nodes with a history. `live` then has the others."""
        try:
            from data_contracts.sources.opcua.nodes import points_in
            from data_contracts.sources.opcua.session import Access, session
        except ModuleNotFoundError:
            raise DataError('its driver is missing: pip install "plantwatch[opcua]"') from None
        own, root, url = self.own, self.monitor.root, resolved(self.own.url)
        if not url.startswith("opc.tcp://"):
            raise DataError("its address must look like opc.tcp://host:4840")
        if own.is_exposed(url):
            raise DataError('set `server_certificate`, or for no encryption `security = "none"`')
        made = SiteConfig(root, {}).machines_own  # so that no backup of the site has the key
        access = Access(
            url,
            timeout_s,
            root / own.server_certificate if own.server_certificate else None,
            root / own.certificate if own.certificate else made / "plantwatch.der",
            root / own.private_key if own.private_key else made / "plantwatch.pem",
            *(text and resolved(text) for text in (own.user, own.password)),
        )
        with session(access) as opened:
            points, faults = points_in(opened, own.nodes, own.folder)
            self.faults |= faults
            self.live = [point for point in points if own.subscribe or not point.has_history]
            yield opened, [point for point in points if point.has_history and not own.subscribe]


def sources_of(monitor: Monitor) -> list[Source]:
    return [
        kind(monitor) for kind in (SqlSource, OpcUaSource) if getattr(monitor.settings, kind.name)
    ]
