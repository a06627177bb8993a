"""Brings one monitor's part of the report up to date, and with it the first page."""

from collections.abc import Iterator

import pandas as pd

from data_contracts import fingerprints, parquet
from pipelines.findings import feeds, webhook
from pipelines.registry import gate, versions
from pipelines.registry.store import Store
from pipelines.reports import failures, findings, front
from pipelines.reports.findings import Finding
from pipelines.reports.model_page import model_page
from pipelines.reports.pages import Block, Draft, Heading, Link, Page, Table, Text
from pipelines.reports.publish import publish
from pipelines.site.baselines import Baselines
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor, Outcome, Reporter


def write_report(store: Store, monitor: Monitor) -> Outcome:
    failures.clear(monitor, "report")
    reporter, champion = monitor.reporter(), versions.champion_of(store, monitor.name)
    listing, baselines = versions.overview(store, monitor.name), Baselines(monitor.folder).read()
    own = [
        *reporter.findings(),
        *feeds.quiet(monitor, reporter),
        *_waiting(store, monitor, listing),
    ]
    table = findings.ranked(pd.concat([findings.table_of(own), *failures.standing(monitor)]))
    drafts = [
        *reporter.drafts(champion),
        Draft(
            "model.html",
            fingerprints.fingerprint(champion.run_id, fingerprints.table_fingerprint(listing)),
            lambda: model_page(store, monitor, listing),
        ),
    ]
    key = fingerprints.fingerprint(
        fingerprints.table_fingerprint(table), len(baselines), [d.key for d in drafts]
    )
    drafts.append(Draft("index.html", key, lambda: _page(monitor, reporter, table, baselines)))
    written = publish(monitor, drafts)
    parquet.write_table(table, front.findings_path(monitor))
    path = front.write_front(load_site(monitor.root))

    sent, problem = webhook.notify(monitor, table)
    urgent = int((table.category != "ended").sum())
    lines = [f"{urgent} to attend to ({written} pages written)"]
    lines += [f"{sent} sent to the webhook"] * bool(sent)
    lines += [f"the webhook was not told: {problem}"] * bool(problem)
    return Outcome(
        lines,
        {"dagster/row_count": len(table), "path": path},
        {"findings": table[["category", "subject", "sentence"]]},
        failures={webhook.CHECK: pd.DataFrame({"reason": [problem]})} if problem else {},
    )


def _waiting(store: Store, monitor: Monitor, listing: pd.DataFrame) -> Iterator[Finding]:
    name = monitor.name
    for row in listing[listing.alias == versions.CHALLENGER].itertuples():
        sentence = f"Version {row.version} {row.decision}. To use it: plantwatch promote {name}"
        yield Finding("model", name, sentence, f"challenger {row.version}", page="model.html")
    if gate.is_held(store, name):
        number = listing.version[listing.alias == versions.CHAMPION].item()
        sentence = (
            f"It was rolled back to version {number}, and keeps that. To let retrained versions "
            f"take over again: plantwatch promote {name} {number}"
        )
        yield Finding("model", name, sentence, f"held {number}", page="model.html")


def _page(
    monitor: Monitor, reporter: Reporter, table: pd.DataFrame, baselines: pd.DataFrame
) -> Page:
    blocks: list[Block] = [
        Link("The model: its data, scores and versions", "model.html"),
        *reporter.overview(),
        Heading("Findings"),
        Table(findings.listed(table)) if len(table) else Text("Nothing needs attention."),
    ]
    if len(baselines):
        shown = baselines[["accepted_at", "subject", "since", "offset", "note"]][::-1]
        shown = shown.fillna({"subject": "the process"}).dropna(axis=1, how="all")
        blocks += [Heading("Accepted baselines"), Table(shown)]
    return Page(monitor.name, blocks)
