"""Puts the app together: its gate, its pages, its API, and how errors are told."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import fastapi
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from data_contracts.sources.secrets import without_secrets
from pipelines.errors import USER_ERRORS
from pipelines.reports import charts, html
from pipelines.reports.front import SCRIPT
from pipelines.reports.pages import Block, Field, Form, Notice, Page
from pipelines.site import addresses
from pipelines.site.file import load_site
from pipelines.site.kinds import KINDS, part_of
from pipelines.site.token import token_of
from pipelines.web import access, finding, json_api, monitors, overview, trying
from pipelines.web.visit import BEHAVIOUR, HOME, respond

DOCS = "/docs"
POLICY = "default-src 'self'; style-src 'unsafe-inline' 'self'; img-src 'self' data: blob:; "
POLICY += "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
TITLES = {401: "Sign in", 403: "Refused", 404: "Not found"}


def make_app(folder: Path | None = None) -> FastAPI:
    site = load_site(folder)
    gate = access.Gate(token_of(site), addresses.of(site).app)
    app: FastAPI = FastAPIOffline(
        DOCS,
        None,
        title="plantwatch",
        version=version("plantwatch"),
        description=json_api.DESCRIPTION,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys((HTTPException, OSError, *USER_ERRORS), _told),
    )
    app.state.root = site.root

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            response = gate.check(request) or await answer(request)
        except HTTPException as refusal:
            response = _told(request, refusal)
        inline = request.url.path == DOCS  # Swagger's page starts itself
        policy = POLICY + "; script-src 'self' 'unsafe-inline'" * inline
        for name, value in (HEADERS | {"Content-Security-Policy": policy}).items():
            response.headers.setdefault(name, value)
        return response

    # A host's ports share their cookies, so this one is named for its site, and holds no token.
    app.add_middleware(
        SessionMiddleware,
        secret_key=gate.token,
        session_cookie=f"plantwatch-{site.machines_own.name}",
        https_only=gate.address.startswith("https:"),
    )

    @app.post(access.SIGN_IN, include_in_schema=False)
    def sign_in(request: Request, token: Annotated[str, fastapi.Form()], to: str = "") -> Response:
        return gate.sign_in(request, token, to)

    @app.get(f"/{SCRIPT}", include_in_schema=False)
    def plotly() -> Response:
        return FileResponse(html.PLOTLY, headers={"Cache-Control": "private, max-age=3600"})

    @app.get(f"/{BEHAVIOUR}", include_in_schema=False)
    def behaviour() -> Response:
        return FileResponse(html.TEMPLATES / BEHAVIOUR)

    app.include_router(json_api.router)
    for pages in (overview, finding, trying, monitors):
        app.include_router(pages.router, include_in_schema=False)
    for kind in KINDS:  # so that the first page does not wait for imports
        part_of(kind, "Views")
    charts.chart([], "", "", "").figure.to_json()
    return app


def _told(request: Request, error: Exception) -> Response:
    status, words = 500 if isinstance(error, OSError) else 400, without_secrets(str(error))
    if isinstance(error, HTTPException):
        status, words = error.status_code, error.detail
    if request.url.path.startswith("/api/") and "text/html" not in request.headers.get(
        "accept", ""
    ):
        return JSONResponse({"detail": words}, status)
    blocks: list[Block] = [Notice(words)]
    if status == 401:
        again = request.url.path == access.SIGN_IN
        asked = request.url.remove_query_params("token")
        to = request.query_params.get("to", "") if again else f"{asked.path}?{asked.query}"
        token = Field("token", "Token", type="password", required=True)
        action = f"{access.SIGN_IN}?{urlencode({'to': to.rstrip('?')})}"
        blocks.append(Form([token], "Sign in", action))
    return respond(Page(TITLES.get(status, "It cannot be shown"), blocks), "", status, menu=[HOME])
