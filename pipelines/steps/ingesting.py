"""From the inbox to the lake."""

from dataclasses import replace

import pandas as pd

from data_contracts.sources.filesystem import name_in
from pipelines.findings import book, feeds
from pipelines.findings.conditions import SOURCE_CHECK
from pipelines.roles import Inbox, Outcome
from pipelines.site.monitor import Monitor

CHECKED = {"source_absent": SOURCE_CHECK, "quiet_feed": feeds.CHECK}


def files(monitor: Monitor) -> Outcome:
    paths = Inbox.of(monitor).files()
    names = [name_in(monitor.root, path) for path in reversed(paths)]
    return Outcome([], {"dagster/row_count": len(paths)}, {"files": pd.DataFrame({"file": names})})


def data(monitor: Monitor) -> Outcome:
    inbox = Inbox.of(monitor)
    outcome = inbox.ingest()
    conditions = [
        *outcome.conditions,
        *feeds.quiet(monitor.settings.quiet_after, inbox.deliveries, monitor.zone),
    ]
    book.Findings(monitor).report(book.INBOX, conditions)
    lines, failures = list(outcome.lines), dict(outcome.failures)
    for category, check in CHECKED.items():
        if own := [(c.subject, c.sentence) for c in conditions if c.category == category]:
            lines[1:1] = map(": ".join, own)
            failures[check] = pd.DataFrame(own, columns=["source", "reason"])
    return replace(outcome, lines=lines, failures=failures)
