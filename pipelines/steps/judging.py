"""From the lake and the champion to assessments, findings and the report."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from data_contracts.fingerprints import fingerprint, table_fingerprint
from pipelines.findings import book
from pipelines.findings.conditions import INFO, Condition
from pipelines.notices import delivery
from pipelines.registry import gate, links, versions
from pipelines.registry.store import Store, open_store
from pipelines.registry.version import CHALLENGER
from pipelines.reports import front
from pipelines.reports.model_page import model_page
from pipelines.reports.pages import Draft
from pipelines.reports.publish import publish
from pipelines.roles import Assessor, Outcome, Pages
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor
from pipelines.steps import announcing
from pipelines.steps.following import follow_aliases


def assessments(monitor: Monitor) -> Outcome:
    assessor = Assessor.of(monitor)
    with open_store(monitor.state) as store:
        followed = follow_aliases(store, monitor)
        champion = versions.champion_of(store, monitor.name)
        linked = links.to_version(store, monitor, champion.version)
        outcome = assessor.assess(champion, partial(versions.numbered, store, monitor.name))
    book.Findings(monitor).report(book.ASSESSMENTS, outcome.conditions, assessor.is_over)
    return replace(
        outcome,
        lines=outcome.lines[:1] + followed + outcome.lines[1:],
        facts=outcome.facts | linked,
    )


def report(monitor: Monitor) -> Outcome:
    """Notices go first, so that a page that cannot be written holds none back."""
    findings, pages = book.Findings(monitor), Pages.of(monitor)
    with open_store(monitor.state) as store:
        champion = versions.champion_of(store, monitor.name)
        listing = versions.overview(store, monitor.name)
        findings.report(book.MODEL, list(_waiting(store, monitor.name, champion.version)))
        sent = delivery.notify(load_site(monitor.root), monitor, judged=True)
        key = fingerprint(champion.run_id, table_fingerprint(listing))
        model = Draft("model.html", key, lambda: model_page(store, monitor.name, listing))
        written = publish(monitor, [*pages.drafts(champion), model])
        links.refresh(store, monitor)
    findings.clear(book.failure_of("report"))
    written += announcing.write_lists(monitor, pages)
    standing = findings.standing()
    lines = [f"{len(standing)} to attend to ({written} pages written)"]
    lines += [each.line for each in sent]
    return Outcome(
        lines,
        {"dagster/row_count": len(standing), "path": front.front_path(monitor.root)},
        {"findings": standing[["id", "severity", "category", "subject", "sentence"]]},
        failures=delivery.failures_of(sent),
    )


def _waiting(store: Store, name: str, champion: int) -> Iterator[Condition]:
    def condition(identity: str, sentence: str, action: str) -> Condition:
        return Condition("model", identity, name, sentence, action, INFO, page="model.html")

    if (number := versions.aliases(store, name).get(CHALLENGER, champion)) != champion:
        version = store.client.get_model_version(name, str(number))
        decision = version.tags.get(versions.DECISION, "")
        action = f"To use it all the same: plantwatch promote {name}"
        if flaw := versions.flaw(store, version):
            decision = f"is the challenger, and cannot be used: {flaw}"
            action = "Remove its alias in MLflow."
        elif not decision.startswith(gate.REFUSED):
            decision = "was made the challenger in MLflow"
        yield condition(CHALLENGER, f"Version {number} {decision}.", action)
    if gate.is_held(store, name):
        yield condition(
            f"held {champion}",
            f"It was rolled back to version {champion}, and keeps that.",
            f"To let retrained versions take over again: plantwatch promote {name} {champion}",
        )
