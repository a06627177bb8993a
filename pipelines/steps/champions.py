"""What people do with a monitor's versions: list them, choose one, and accept a change."""

from collections.abc import Callable

import pandas as pd

from pipelines.findings.book import Findings, failure_of
from pipelines.registry import gate, versions
from pipelines.registry.store import Store, open_store
from pipelines.roles import Assessor, Dataset
from pipelines.site.monitor import Monitor
from pipelines.steps.announcing import announce
from pipelines.steps.deeds import stands_on
from pipelines.steps.following import follow_aliases


def listed(monitor: Monitor) -> pd.DataFrame:
    with open_store(monitor.state) as store:
        return versions.overview(store, monitor.name)


def promote(monitor: Monitor, number: int | None, who: str, note: str | None) -> int:
    return _move(monitor, "promote", lambda s: gate.promote(s, monitor.name, number), who, note)


def rollback(monitor: Monitor, who: str, note: str | None) -> int:
    with open_store(monitor.state) as store:
        follow_aliases(store, monitor)
    return _move(monitor, "rollback", lambda store: gate.rollback(store, monitor.name), who, note)


def _move(
    monitor: Monitor, deed: str, move: Callable[[Store], int], who: str, note: str | None
) -> int:
    with monitor.lock("alias"), open_store(monitor.state) as store:
        number = move(store)
    with monitor.lock("judging"):
        Findings(monitor).record(deed, who, lambda _: False, subject=f"version {number}", note=note)
        Findings(monitor).clear(failure_of("champion"))  # which may have advised this
        Assessor.of(monitor).judge_again()
    return number


def accept(
    monitor: Monitor, subject: str | None, since: pd.Timestamp | None, who: str, note: str
) -> str:
    with monitor.lock("judging"), open_store(monitor.state) as store:
        champion = versions.champion_of(store, monitor.name)
        owner, sentence = Dataset.of(monitor).accept(champion, subject, since, note)
        entry = {"subject": owner, "since": since, "note": note}
        Findings(monitor).record("accept", who, lambda f: stands_on(f, owner), **entry)
    announce(monitor, owner)
    return sentence
