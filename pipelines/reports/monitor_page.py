"""A monitor's own page: its machines or tags, its findings, and what people have done."""

import json
from collections.abc import Callable

import pandas as pd

from pipelines.findings.book import Findings
from pipelines.reports import findings as listing
from pipelines.reports import html, journal, subjects
from pipelines.reports.pages import Block, Heading, Link, Page, Row, Table, Text
from pipelines.reports.publish import NOTICES, folder_of, rendered
from pipelines.site import addresses
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

MOST_LISTED = 200
SHOW_NOTICES = """for (const textContent of {}) document.currentScript.after(
  Object.assign(document.createElement("p"), {{ className: "notice warn", textContent }}));
"""


def write_monitor_page(monitor: Monitor, overview: Callable[[], list[Block]]) -> bool:
    """Only beside the pages that it leads to, and only if it has changed. Returns whether.

    All its pages take word of a failed step from one script, so that none need be written again.
    """
    if not (folder := folder_of(monitor)).joinpath("model.html").exists():
        return False
    with monitor.lock("pages"):
        findings = Findings(monitor).read()
        notices = json.dumps([notice.text for notice in listing.failures(monitor.name, findings)])
        html.write_if_changed(SHOW_NOTICES.format(notices).encode(), folder / NOTICES)
        content = rendered(monitor, _page(monitor, findings, overview()))
        return html.write_if_changed(content, folder / "index.html")


def links(monitor: Monitor) -> Row:
    where = addresses.of(monitor)
    return Row(
        [
            Link("The model: its data, scores and versions", "model.html"),
            Link("Its assets in Dagster", where.dagster_assets(monitor)),
            Link("Its versions in MLflow", where.mlflow_model(monitor)),
        ]
    )


def deeds(monitor: Monitor) -> list[Block]:
    accepted = Baselines(monitor.folder).read().fillna({"subject": "the process"})[::-1]
    table = accepted[["accepted_at", "subject", "since", "offset", "note"]].head(MOST_LISTED)
    table = table.dropna(axis=1, how="all").rename(columns=html.heading)
    blocks: list[Block] = [Heading("Accepted baselines"), Table(table)] if len(table) else []
    return blocks + journal.listed(Findings(monitor).journal.read())


def _page(monitor: Monitor, findings: pd.DataFrame, overview: list[Block]) -> Page:
    standing, closed = (findings[(findings.state == "closed") == over] for over in (False, True))
    blocks: list[Block] = [links(monitor), *overview]
    if len(rows := subjects.current(monitor, findings).query("kind != 'tag'")):
        blocks.append(Table(subjects.listed(rows)))
    blocks.append(Heading("Findings"))
    table = listing.listed(standing, monitor.zone)
    blocks.append(Table(table) if len(table) else Text("Nothing needs attention."))
    if len(closed):
        table = listing.listed(closed.head(MOST_LISTED), monitor.zone)
        blocks += [Heading("Closed findings"), Table(table)]
    return Page(monitor.name, blocks + deeds(monitor))
