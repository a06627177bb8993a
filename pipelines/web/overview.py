"""The app's first page: the findings, and every machine and group of tags."""

import pandas as pd
from fastapi import APIRouter, Response

from data_contracts import tables
from pipelines.reports import findings as listing
from pipelines.reports import subjects
from pipelines.reports.front import titled
from pipelines.reports.pages import (
    Badge,
    Block,
    Form,
    Heading,
    Link,
    Notice,
    Page,
    Row,
    Table,
    Text,
)
from pipelines.reports.query import Query
from pipelines.web.visit import Visit, Visiting, address_of

router = APIRouter()
STATES = {"": "open or acknowledged", **{state: state for state in tables.STATES}, "all": "all"}
SEVERITIES = {"": "all", **{severity: severity for severity in tables.SEVERITIES[::-1]}}


@router.get("/")
@router.get("/index.html")
def overview(visit: Visiting) -> Response:
    site, query, monitors = visit.site, visit.query, visit.config.monitors
    chosen = [query["monitor"]] * bool(query["monitor"])
    findings, rows = site.findings(*chosen, all=True), site.overview(*chosen)
    titles = {name: titled(monitor) for name, monitor in monitors.items()}
    blocks: list[Block] = [
        Notice(f"{name} is not watched yet: plantwatch run {name}")
        for name, monitor in monitors.items()
        if not monitor.has_run
    ]
    failed = findings[(findings.category == "failed") & (findings.state != "closed")]
    blocks += [Notice(f"{name} is not up to date.") for name in failed.monitor.unique()]
    counts = findings.severity[findings.state != "closed"].value_counts()
    blocks += [
        Row(
            [
                *(
                    Badge(f"{counts[s]} {s}", tone)
                    for s, tone in listing.TONES.items()
                    if s in counts
                ),
                *(_feed(visit, name, rows) for name in chosen or monitors),
            ][:20]
        ),
        filters(query, {"": "all"} | titles),
        *finding_list(findings.assign(monitor=findings.monitor.map(titles)), query),
        Heading("Machines and groups of tags"),
        *subject_list(
            rows.assign(
                page="/monitors/" + rows.monitor + "/" + rows.page, monitor=rows.monitor.map(titles)
            ),
            query,
        ),
    ]
    simulated = all(monitor.settings.simulated for monitor in monitors.values())
    return visit.show(Page(visit.config.root.name, blocks, simulated))


def filters(query: Query, monitors: dict[str, str] | None = None) -> Form:
    fields = [query.field("search", "Search")]
    fields += [query.field("monitor", "Monitor", monitors)] * (len(monitors or ()) > 2)
    fields += [
        query.field("severity", "Severity", SEVERITIES),
        query.field("state", "Findings", STATES),
    ]
    return Form(fields, "Show")


def finding_list(findings: pd.DataFrame, query: Query) -> list[Block]:
    """Those that the query asks for, each of which leads to its own page."""
    state, findings = query["state"], findings.rename(columns={"since": "start"})
    rows = findings[findings.state != "closed"] if not state else findings
    rows = rows[rows.state == state] if state in tables.STATES else rows
    rows = rows[rows.severity == query["severity"]] if query["severity"] else rows
    rows, pager = query.paged(query.matching(rows, ["subject", "sentence", "id"]), "finding")
    if rows.empty:
        narrowed = state or query["severity"] or query["search"]
        return [Heading("Findings"), Text("None matches." if narrowed else "None is open.")]
    return [
        Heading("Findings"),
        Table(listing.listed(rows, query.zone, listing.in_the_app)),
        *pager,
    ]


def subject_list(rows: pd.DataFrame, query: Query, tags: bool = False) -> list[Block]:
    """Single tags are listed only where they are asked or searched for."""
    rows = rows[rows.kind == "tag"] if tags else rows[(rows.kind != "tag") | bool(query["search"])]
    rows = rows[rows.state == query["severity"]] if query["severity"] else rows
    rows, pager = query.paged(query.matching(rows, ["name", "description", "summary"]), "first")
    return [Table(subjects.listed(rows, tables.now())), *pager] if len(rows) else [Text("None.")]


def _feed(visit: Visit, name: str, rows: pd.DataFrame) -> Link:
    last = rows["last"][rows.monitor == name].max()
    age = "no data judged" if pd.isna(last) else f"newest data {subjects.age(tables.now() - last)}"
    return Link(f"{name}: {age}", address_of(visit.config.monitors[name]))
