"""A monitor's pages, at the addresses that they have in the report."""

from pathlib import Path

import pandas as pd
from fastapi import APIRouter, HTTPException, Response

from data_contracts import storage
from pipelines.findings.book import Findings
from pipelines.reports import findings as listing
from pipelines.reports import monitor_page, subjects
from pipelines.reports.front import front_path
from pipelines.reports.pages import Block, Field, Form, Heading, Link, Table
from pipelines.reports.publish import folder_of
from pipelines.roles import Pages, Views
from pipelines.web import overview
from pipelines.web.visit import Visiting

router = APIRouter()
MOST_FINDINGS = 20
TYPES = {"html": "text/html", "csv": "text/csv", "js": "text/javascript"}


@router.get("/monitors/{name}/index.html")
def monitor_itself(visit: Visiting, name: str) -> Response:
    findings = Findings(monitor := visit.monitor(name)).read()
    blocks: list[Block] = [
        monitor_page.links(monitor),
        overview.filters(visit.query),
        *overview.finding_list(findings, visit.query),
        *Pages.of(monitor).overview(),
        *overview.subject_list(subjects.current(monitor, findings), visit.query),
        *monitor_page.deeds(monitor),
    ]
    return visit.show_of(monitor, findings, name, blocks)


@router.get("/monitors/{name}/tags.html")
def tags(visit: Visiting, name: str) -> Response:
    findings, query = Findings(monitor := visit.monitor(name)).read(), visit.query
    rows = subjects.current(monitor, findings)
    fields = [query.field("search", "Search"), Field("group", "", query["group"], "hidden")]
    blocks: list[Block] = [
        Link("The calibration list, as CSV", "calibration.csv"),
        Form(fields, "Show"),
        *overview.subject_list(
            rows[(rows.group == query["group"]) | (not query["group"])], query, True
        ),
    ]
    return visit.show_of(monitor, findings, query["group"] or f"The tags of {name}", blocks)


@router.get("/monitors/{name}/{page}")
def subject(visit: Visiting, name: str, page: str) -> Response:
    """A machine's or a tag's. Anything else, such as the model's, is the report's own file."""
    monitor = visit.monitor(name)
    if not (found := subjects.named_by(monitor, page)):
        return _written(folder_of(monitor), page)
    findings = Findings(monitor).read()
    own = findings[(findings.page == page) | (findings.subject == found)]

    def listed(title: str, rows: pd.DataFrame) -> list[Block]:
        table = listing.listed(rows.head(MOST_FINDINGS), monitor.zone, listing.in_the_app)
        return [Heading(title), Table(table)] if len(rows) else []

    standing, closed = own[own.state != "closed"], own[own.state == "closed"]
    blocks = Views.of(monitor).subject(found, visit.query, listed("Findings", standing))
    blocks += listed("Closed findings", closed)
    return visit.show_of(monitor, findings, found, blocks)


@router.get("/studies/{page}")
def study(visit: Visiting, page: str) -> Response:
    return _written(front_path(visit.config.root).with_name("studies"), page)


def _written(folder: Path, name: str) -> Response:
    if name not in storage.names_in(folder) or not (kind := TYPES.get(name.rpartition(".")[2])):
        raise HTTPException(404, "There is no such page. A run writes those of new data.")
    return Response((folder / name).read_bytes(), media_type=kind)
