"""A monitor's findings in the lake.

What a person does goes into the journal first, and takes effect from there. So a kill in between
loses nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.stored import Partitioned
from pipelines.findings import life
from pipelines.findings.conditions import Condition, Finding, ranked
from pipelines.findings.journal import Journal
from pipelines.site.monitor import Monitor

# Scopes, beside one for each step's failure.
INBOX, ASSESSMENTS, MODEL = "inbox", "assessments", "model"


def failure_of(step: str) -> str:
    return f"step {step}"


class Findings:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.journal = monitor, Journal(monitor.folder)
        self.table = Partitioned(monitor.folder, tables.FINDINGS)

    def read(self) -> pd.DataFrame:
        """All of them, most urgent first. Takes no lock, and writes nothing."""
        return _ranked(self.monitor, (self.table.stamp(), self.journal.table.stamp())).copy(False)

    def standing(self) -> pd.DataFrame:
        """The open and the acknowledged."""
        return self.read().query("state != 'closed'")

    def report(
        self,
        scope: str,
        conditions: Iterable[Condition],
        is_over: Callable[[Finding], bool] = lambda _: True,
    ) -> None:
        """`conditions` are all that the scope knows of. By default, any other is over."""
        with self.editing() as findings:
            own = [finding for finding in findings if finding["scope"] == scope]
            names = self.monitor.name, scope
            findings += life.reconcile(own, conditions, is_over, names, tables.now())

    def clear(self, scope: str) -> None:
        """As `report` with no conditions, and quick where there is nothing to close."""
        stored = self.table.read(["scope", "ongoing"])
        if (stored.ongoing & (stored.scope == scope)).any():
            self.report(scope, [])

    def record(
        self, deed: str, who: str, concerns: Callable[[Finding], bool], **entry: Any
    ) -> list[str]:
        """An entry on each finding that the deed concerns, or else one alone. Returns their ids."""
        with self.editing() as findings:
            chosen = [finding for finding in findings if concerns(finding)]
            cases = [{"finding": f["id"], "subject": f["subject"]} for f in chosen]
            self.journal.add({"deed": deed, "who": who, **case, **entry} for case in cases or [{}])
            self._apply_journal(findings)
        return [finding["id"] for finding in chosen]

    @contextmanager
    def editing(self) -> Iterator[list[Finding]]:
        with self.monitor.lock("findings"):
            findings = self.with_journal(before := self.table.read())
            yield findings
            self.table.update(tables.FINDINGS.of(findings), before)

    def with_journal(self, stored: pd.DataFrame) -> list[Finding]:
        self._apply_journal(findings := tables.records(stored))
        return findings

    def _apply_journal(self, findings: list[Finding]) -> None:
        entries: dict[str, list[dict[str, Any]]] = {}
        for entry in tables.records(self.journal.read()):
            entries.setdefault(entry["finding"], []).append(entry)
        for finding in findings:
            for entry in entries.get(finding["id"], [])[finding["entries"] :]:
                life.apply(finding, entry)


@lru_cache(maxsize=64)  # a page of the app, like a run, asks several times
def _ranked(monitor: Monitor, _stamps: object) -> pd.DataFrame:
    book = Findings(monitor)
    stored, written = book.table.read(), book.journal.table.read(["finding"]).finding
    if (written.value_counts().reindex(stored.id).to_numpy() > stored.entries).any():
        stored = tables.FINDINGS.of(book.with_journal(stored))
    return ranked(stored)
