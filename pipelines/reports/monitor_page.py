"""A monitor's own page: its machines or tags, its findings, and what people have done."""

from collections.abc import Callable

from pipelines.findings.book import Findings
from pipelines.reports import html
from pipelines.reports.findings import listed
from pipelines.reports.pages import Block, Heading, Link, Page, Table, Text
from pipelines.reports.publish import folder_of, rendered
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

MOST_LISTED = 200


def write_monitor_page(monitor: Monitor, overview: Callable[[], list[Block]]) -> bool:
    """Only beside the pages that it leads to, and only if it has changed. Returns whether."""
    path = folder_of(monitor) / "index.html"
    if not path.with_name("model.html").exists():
        return False
    with monitor.lock("pages"):
        content = rendered(monitor, _page(monitor, overview()))
        if changed := not path.exists() or path.read_bytes() != content:
            html.write(content, path)
    return changed


def _page(monitor: Monitor, overview: list[Block]) -> Page:
    book = Findings(monitor)
    findings, journal, baselines = (
        book.read(),
        book.journal.read(),
        Baselines(monitor.folder).read(),
    )
    standing, closed = (findings[(findings.state == "closed") == over] for over in (False, True))
    blocks: list[Block] = [
        Link("The model: its data, scores and versions", "model.html"),
        *overview,
        Heading("Findings"),
        Table(listed(standing)) if len(standing) else Text("Nothing needs attention."),
    ]
    if len(closed):
        blocks += [Heading("Closed findings"), Table(listed(closed.head(MOST_LISTED)))]
    accepted = baselines[["accepted_at", "subject", "since", "offset", "note"]]
    for title, table in (
        ("Accepted baselines", accepted.fillna({"subject": "the process"})),
        ("Journal", journal.drop(columns="recording")),
    ):
        if len(table):
            shown = table[::-1].head(MOST_LISTED).dropna(axis=1, how="all")
            blocks += [Heading(title), Table(shown.rename(columns=html.heading))]
    return Page(monitor.name, blocks)
