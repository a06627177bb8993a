"""Sends each route a notice, once, when a finding opens, worsens or closes."""

import copy
import datetime as dt
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pandas as pd

from data_contracts import tables
from data_contracts.errors import DataError
from data_contracts.fingerprints import fingerprint
from data_contracts.lake import migration
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition
from pipelines.notices import messages, sending
from pipelines.notices.memory import Memory
from pipelines.reports.findings import for_outside
from pipelines.runtime import locks
from pipelines.site import addresses
from pipelines.site.connections import resolved
from pipelines.site.monitor import Monitor, SiteConfig
from pipelines.site.routes import Route

CHECKS = {
    "webhook_delivered": "The webhook took every notice. What it did not is tried again.",
    "notices_delivered": "Each address in `notices` took its message. Any other is tried again.",
}
SCOPE = "notices"
PATIENCE = 5  # failures, after which a route that is down is a finding
TEST = "This is a test from plantwatch. Notices of findings will arrive here."


@dataclass(frozen=True)
class Delivery:
    route: Route
    sent: int
    problem: str | None

    @property
    def line(self) -> str:
        if self.problem:
            return f"{self.route.name} was not told: {self.problem}"
        return f"{self.sent} sent to {self.route.name}"


def checks_of(monitor: Monitor) -> dict[str, str]:
    return {name: CHECKS[name] for name in map(_check, monitor.routes)}


def failures_of(deliveries: Iterable[Delivery]) -> dict[str, pd.DataFrame]:
    rows = [(_check(each.route), each.line) for each in deliveries if each.problem]
    table = pd.DataFrame(rows, columns=["check", "reason"])
    return {check: own[["reason"]] for check, own in table.groupby("check")}


def _check(route: Route) -> str:
    return list(CHECKS)[not route.is_webhook]


def notify(site: SiteConfig, monitor: Monitor, judged: bool = False) -> list[Delivery]:
    """After a monitor's findings have changed. `judged`: by going through its data."""
    done = [_Courier(site, route).deliver(monitor, judged) for route in monitor.routes]
    _report(monitor)
    return [each for each in done if each.sent or each.problem]


def catch_up(site: SiteConfig) -> list[Delivery]:
    """The digests and the second tries whose time has come."""
    done = []
    for route in _routes(site):
        if route.digest or Memory.load(site.root, route.key).failures:
            done.append(_Courier(site, route).deliver(None, False))
            _report(site.monitors[route.monitors[0]])
    return [each for each in done if each.sent or each.problem]


def try_out(site: SiteConfig) -> Iterator[tuple[str, str | None]]:
    """Each route's name, and why it did not take a test."""
    for route in _routes(site):
        name = route.name + f" of {route.monitors[0]}" * route.is_webhook
        try:
            if _is_plain(route, address := resolved(route.to)):
                sending.post(address, {"event": "test", "monitor": route.monitors[0], "text": TEST})
            else:
                sending.send(address, messages.Message("Test", TEST, "info"))
        except (sending.NotSentError, DataError) as error:
            yield name, str(error)
        else:
            yield name, None


def _routes(site: SiteConfig) -> list[Route]:
    return list(dict.fromkeys(r for monitor in site.monitors.values() for r in monitor.routes))


def _is_plain(route: Route, address: str) -> bool:
    return route.is_webhook and not sending.CHAT.match(address)


def _report(monitor: Monitor) -> None:
    """A route that stays down is a finding of its first monitor, which the other routes hear of."""
    down = []
    for route in (route for route in monitor.routes if route.monitors[0] == monitor.name):
        if (memory := Memory.load(monitor.root, route.key)).failures >= PATIENCE:
            sentence = f"Notices do not reach {route.name}: {memory.problem}."
            action = "Check its address and the service: plantwatch try-notices"
            down.append(Condition("failed", route.key, monitor.name, sentence, action, page=None))
    if _is_ready(monitor):
        Findings(monitor).report(SCOPE, down) if down else Findings(monitor).clear(SCOPE)


def _is_ready(monitor: Monitor) -> bool:
    return monitor.folder.exists() and migration.is_current(monitor.folder)


class _Courier:
    def __init__(self, site: SiteConfig, route: Route) -> None:
        self.site, self.route, self.sent = site, route, 0
        self.app, self.memory = addresses.of(site).app, Memory()

    def deliver(self, monitor: Monitor | None, judged: bool) -> Delivery:
        root, route = self.site.root, self.route
        with locks.held(root, f"notices-{route.key}"):
            self.memory = memory = Memory.load(root, route.key)
            before, address = copy.deepcopy(memory), os.path.expandvars(route.to)
            if memory.address != (address := fingerprint(address)[:4]):  # it may have been mended
                memory.address, memory.retry_at = address, 0
            is_time = time.time() >= memory.retry_at and self._is_digests_turn()
            names: Sequence[str] = [monitor.name] if monitor else []
            names = route.monitors if is_time and (route.digest or memory.failures) else names
            try:
                self._send(self._findings(names), monitor if judged else None, is_time)
            except (sending.NotSentError, DataError) as error:
                memory.failed(str(error), getattr(error, "wait_s", 0))
            if memory != before:
                memory.save(root, route.key)
        return Delivery(route, self.sent, memory.problem)

    def _is_digests_turn(self) -> bool:
        """Any time is, for a route that has none."""
        if not self.route.digest:
            return True
        now = dt.datetime.now(zone := ZoneInfo(self.site.zone))
        turn = dt.datetime.combine(now.date(), self.route.digest, zone)
        self.memory.digested_at = self.memory.digested_at or now.timestamp()
        return self.memory.digested_at < (turn - dt.timedelta(days=turn > now)).timestamp()

    def _findings(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        found = {}
        for monitor in (self.site.monitors[name] for name in names):
            own = Findings(monitor).read() if _is_ready(monitor) else tables.FINDINGS.of()
            taken = tables.SEVERITIES[tables.SEVERITIES.index(self.route.severity) :]
            own = own[(own.identity != self.route.key) & own.severity.isin(taken)]
            found[monitor.name] = for_outside(own, monitor)
        return found

    def _send(
        self, findings: dict[str, pd.DataFrame], judged: Monitor | None, is_time: bool
    ) -> None:
        route, memory = self.route, self.memory
        due = [
            memory.due(name, own, judged is not None and name == judged.name)
            for name, own in findings.items()
        ]
        if not is_time or not due:
            return
        notices = pd.concat(due, ignore_index=True)
        if route.digest:
            standing = pd.concat(findings.values()).query("state != 'closed'")
            sending.send(resolved(route.to), messages.digest(notices, standing, self.app))
            memory.digested_at = time.time()
        elif len(notices) and _is_plain(route, address := resolved(route.to)):
            for count in range(len(notices)):
                sending.post(address, messages.posted(notices.iloc[count]))
                memory.sent(notices.iloc[[count]])
                memory.save(self.site.root, route.key)
        elif len(notices):
            sending.send(address, messages.message(notices, self.app))
        memory.sent(notices)
        self.sent = max(len(notices), bool(route.digest))
