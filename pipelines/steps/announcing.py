"""Tells people of the findings as they stand, with no need of a model: in lists and in notices."""

from contextlib import suppress
from functools import partial

from data_contracts.lake import migration
from pipelines.errors import USER_ERRORS
from pipelines.findings import book
from pipelines.findings.conditions import Condition
from pipelines.notices import delivery
from pipelines.reports import front, subjects
from pipelines.reports.monitor_page import write_monitor_page
from pipelines.reports.publish import republish
from pipelines.roles import Pages
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor
from pipelines.steps import results


def write_lists(monitor: Monitor, pages: Pages) -> bool:
    """The monitor's page and the site's first. Returns whether the monitor's had changed."""
    changed = write_monitor_page(monitor, pages.overview)
    front.write_front(load_site(monitor.root))
    return changed


def announce(monitor: Monitor, subject: str | None) -> None:
    """After a deed on a machine or a tag. A notice that fails is sent again later."""
    _tell(monitor)
    write_lists(monitor, pages := Pages.of(monitor))
    rows = subjects.stored(monitor).read()
    for row in rows[(rows.name == subject) & (rows.kind != "group")].itertuples():
        republish(monitor, row.page, partial(pages.page, row.name))


def _tell(monitor: Monitor) -> None:
    delivery.notify(load_site(monitor.root), monitor)
    with suppress(*USER_ERRORS):  # the next run writes them, or says why not
        results.write_findings(monitor)


def failure(monitor: Monitor, step: str, cause: str) -> None:
    """As far as it can be done: the cause may well be a full disk."""
    sentence = f"Its step `{step}` failed: {cause}"
    action = f"Mend the cause, and run it again: plantwatch run {monitor.name}"
    failed = Condition("failed", f"failed {step}", monitor.name, sentence, action, page=None)
    with suppress(*USER_ERRORS, OSError):
        if not migration.is_current(monitor.folder):
            return
        book.Findings(monitor).report(book.failure_of(step), [failed])
        _tell(monitor)
        front.write_front(load_site(monitor.root))
        write_monitor_page(monitor, Pages.of(monitor).overview)
