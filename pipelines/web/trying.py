"""A file that a person drops in: how it is read, and its verdict. Nothing of it is kept."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import APIRouter, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from data_contracts.errors import DataError, listing
from pipelines.drafting.inspection import HISTORY, Inspection, holds_history
from pipelines.errors import USER_ERRORS, SiteError
from pipelines.reports.html import heading
from pipelines.reports.pages import Block, Field, Form, Heading, Notice, Page, Table, Text
from pipelines.web.uploads import received
from pipelines.web.visit import Visit, Visiting

router = APIRouter(prefix="/try")
FACTS = {
    "machine": "Machine",
    "point": "Point",
    "rpm": "Speed, rpm",
    "rate_hz": "Sampling rate, Hz",
    "unit": "Unit",
    "channel": "Channel",
}
HINT = (
    "Drop a recording or a historian's export here. It is judged alone, and is not kept. The "
    "other fields are for a recording, where neither the file nor the monitor says."
)


@router.get("")
def ask(visit: Visiting) -> Response:
    return visit.show(Page("Try a file", [_form(visit, {})]))


@router.post("")
async def answer(visit: Visiting, request: Request, file: UploadFile) -> Response:
    typed = {k: v.strip() for k, v in (await request.form()).items() if isinstance(v, str)}
    return await run_in_threadpool(_judged, visit, file, typed)


def _judged(visit: Visit, file: UploadFile, typed: Mapping[str, str]) -> Response:
    blocks, simulated, status = list[Block](), False, 200
    try:
        with received(file) as path:
            monitor = visit.monitor(typed.get("monitor") or _suited(visit, path))
            seen, simulated = visit.site.inspect(monitor.name, path), monitor.settings.simulated
            blocks += _reading(seen)
            facts = {name: typed.get(name) or None for name in FACTS if seen.kind != HISTORY}
            for result in visit.site.score_each(monitor.name, [path], **facts):
                if isinstance(result, DataError):
                    raise result
                title = f"The verdict of {monitor.name}{', a simulated monitor' * simulated}"
                blocks += [Heading(title), *result.exhibit()[1:]]
    except USER_ERRORS as error:
        blocks, status = [Notice(f"It was not judged: {error}", "bad"), *blocks], 400
    blocks += [Heading("Another file"), _form(visit, typed)]
    return visit.show(Page(file.filename or "A file", blocks), status=status)


def _suited(visit: Visit, path: Path) -> str:
    kind = "sensors" if holds_history(path) else "vibration"
    names = [m.name for m in visit.config.monitors.values() if m.settings.kind == kind]
    if len(names) != 1:
        raise SiteError(
            f"Choose among {listing(names)}." if names else f"The site has no {kind} monitor."
        )
    return names[0]


def _reading(seen: Inspection) -> list[Block]:
    return [
        Heading("How it is read"),
        Text(f"It is {seen.gist()}."),
        Table(seen.table().rename(columns=heading)),
        *(Text(f"{remark[0].upper()}{remark[1:]}.") for remark in seen.remarks()),
    ]


def _form(visit: Visit, typed: Mapping[str, str]) -> Form:
    monitors = {"": "the one of its kind"} | {name: name for name in visit.config.monitors}
    fields = [
        Field("file", "File", type="file", required=True),
        Field("monitor", "Monitor", typed.get("monitor", ""), options=monitors),
        *(Field(name, label, typed.get(name, "")) for name, label in FACTS.items()),
    ]
    return Form(fields, "Judge it", "/try", HINT)
