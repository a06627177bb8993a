"""What every page begins with, and how it is sent."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import pandas as pd
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from pipelines import upgrade
from pipelines.api import Site
from pipelines.reports import html
from pipelines.reports.findings import failures
from pipelines.reports.front import SCRIPT
from pipelines.reports.pages import Block, Link, Notice, Page
from pipelines.reports.query import Query
from pipelines.site import addresses
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor

BEHAVIOUR = "charts.js"
HOME = Link("Overview", "/")


class Visit:
    def __init__(self, request: Request) -> None:
        self.request, self.config = request, load_site(request.app.state.root)
        self.query = Query(dict(request.query_params), self.config.zone)

    @cached_property
    def site(self) -> Site:
        return Site(self.config.root, who=self.request.session.get("who"))

    def monitor(self, name: str) -> Monitor:
        if not (monitor := self.config.monitors.get(name)):
            raise HTTPException(404, f'The site has no monitor "{name}".')
        if monitor.folder.exists():
            upgrade.ensure(monitor)
        return monitor

    def show(
        self, page: Page, trail: Sequence[Link] = (), status: int = 200, sheet: str = ""
    ) -> HTMLResponse:
        where = addresses.of(self.config)
        menu = [HOME, Link("Try a file", "/try"), Link("API", "/docs")]
        menu += [Link("Dagster", where.dagster), Link("MLflow", where.mlflow_home())]
        return respond(page, self.config.zone, status, trail=trail, menu=menu, sheet=sheet)

    def show_of(
        self,
        monitor: Monitor,
        findings: pd.DataFrame,
        title: str,
        blocks: Sequence[Block],
        status: int = 200,
    ) -> HTMLResponse:
        """One of a monitor's pages, under what was just done and any step that has failed."""
        done = self.request.session.pop("done", None)
        notices = [Notice(done, "good")] * bool(done) + failures(monitor.name, findings)
        page = Page(title, [*notices, *blocks], monitor.settings.simulated)
        return self.show(page, [Link(monitor.name, address_of(monitor))], status)


def address_of(monitor: Monitor, page: str = "index.html") -> str:
    return f"/monitors/{monitor.name}/{page}"


def respond(page: Page, zone: str, status: int, **context: object) -> HTMLResponse:
    scripts = {"script": f"/{SCRIPT}", "behaviour": f"/{BEHAVIOUR}"}
    return HTMLResponse(html.render(page, zone, **scripts, **context), status)


Visiting = Annotated[Visit, Depends()]
