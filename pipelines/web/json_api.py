"""`Site` over HTTP. A table is a list of objects, with the columns that Python gives."""

import datetime as dt
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, BackgroundTasks, Depends, Query, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from data_contracts.errors import DataError
from pipelines.api import Site
from pipelines.web.uploads import received
from pipelines.web.visit import Visiting

DESCRIPTION = (
    "What the app's pages show and do. Send the token as `Authorization: Bearer TOKEN`. Times are "
    "ISO 8601, and in UTC unless they have an offset. A mistake gets a 4xx status with a `detail`."
)
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
Rows = list[dict[str, Any]]
Names = Annotated[list[str] | None, Query()]
Time = Annotated[str | None, Query(examples=["2026-03-01T14:00+01:00"])]
MONITOR = "/monitors/{monitor}"


class Deed(BaseModel):
    model_config = ConfigDict(extra="forbid")
    who: str | None = Field(None, description="For the journal. By default, the server's user.")
    note: str | None = None


class Confirmation(Deed):
    label: str | None = Field(None, description="What the machine's fault was found to be.")


class Repair(Deed):
    subject: str = Field(description="The machine or the tag.")
    at: dt.datetime | None = Field(None, description="By default, all data to come follows it.")


class Acceptance(Deed):
    subject: str | None = Field(None, description="The machine or the tag. None: the process.")
    note: str
    since: dt.datetime | None = None


class Facts(BaseModel):
    """Of a recording, where neither its file nor the monitor says."""

    rate_hz: float | None = None
    rpm: float | None = None
    channel: str | None = None
    machine: str | None = None
    point: str | None = None
    load: str | None = None
    unit: str | None = None


def _rows(table: pd.DataFrame) -> Any:
    text = table.to_json(orient="records", date_format="iso", double_precision=15)
    return Response(text, media_type="application/json")


def _site(visit: Visiting, deed: Deed) -> Site:
    return Site(visit.config.root, who=deed.who or visit.site.who)


@router.get("/monitors", tags=["The site"])
def monitors(visit: Visiting) -> Rows:
    return _rows(visit.site.monitors())


@router.get("/overview", tags=["The site"])
def overview(visit: Visiting, monitor: Names = None) -> Rows:
    """Each machine, tag and group of tags with its state, the most urgent first."""
    return _rows(visit.site.overview(*monitor or ()))


@router.get("/journal", tags=["The site"])
def journal(visit: Visiting, monitor: Names = None) -> Rows:
    """What people have done, oldest first."""
    return _rows(visit.site.journal(*monitor or ()))


@router.get("/findings", tags=["Findings"])
def findings(visit: Visiting, monitor: Names = None, all: bool = False) -> Rows:
    """What is open or acknowledged, most urgent first. With `all`, the closed too."""
    return _rows(visit.site.findings(*monitor or (), all=all))


@router.post("/findings/{id}/ack", tags=["Findings"])
def acknowledge(visit: Visiting, id: str, deed: Deed) -> Rows:
    """Marks it as seen, until it worsens. Returns its row."""
    return _rows(_site(visit, deed).ack(id, note=deed.note))


@router.post("/findings/{id}/dismiss", tags=["Findings"])
def dismiss(visit: Visiting, id: str, deed: Deed) -> Rows:
    """Closes it as a false alarm, which is learned from. Returns its row."""
    return _rows(_site(visit, deed).dismiss(id, note=deed.note))


@router.post("/findings/{id}/confirm", tags=["Findings"])
def confirm(visit: Visiting, id: str, deed: Confirmation) -> Rows:
    """Marks it as true. Returns its row."""
    return _rows(_site(visit, deed).confirm(id, label=deed.label, note=deed.note))


@router.post(f"{MONITOR}/repaired", tags=["Findings"])
def repaired(visit: Visiting, monitor: str, deed: Repair) -> Rows:
    """Closes a machine's or a tag's findings, and returns them."""
    return _rows(_site(visit, deed).repaired(monitor, deed.subject, at=deed.at, note=deed.note))


@router.post(f"{MONITOR}/accept", tags=["Findings"])
def accept(visit: Visiting, monitor: str, deed: Acceptance) -> str:
    """Records a new baseline, and says what it is."""
    return _site(visit, deed).accept(monitor, deed.subject, note=deed.note, since=deed.since)


@router.get(f"{MONITOR}/trend", tags=["Machines"])
def trend(visit: Visiting, monitor: str, machine: str | None = None) -> Rows:
    """A row per recording, with its point's state after it."""
    return _rows(visit.site.trend(monitor, machine))


@router.get(f"{MONITOR}/indicators", tags=["Machines"])
def indicators(visit: Visiting, monitor: str, machine: str | None = None) -> Rows:
    """A row per recording and channel, with a key for each indicator."""
    return _rows(visit.site.indicators(monitor, machine))


@router.get(f"{MONITOR}/recordings", tags=["Machines"])
def recordings(visit: Visiting, monitor: str, machine: str | None = None) -> Rows:
    """A row per recording, with its id."""
    return _rows(visit.site.recordings(monitor, machine))


@router.get(f"{MONITOR}/recordings/{{recording}}/spectra", tags=["Machines"])
def spectra(visit: Visiting, monitor: str, recording: str, channel: int | None = None) -> Rows:
    """A row per line of its three spectra. Channels count from 1."""
    return _rows(visit.site.spectra(monitor, recording, channel))


@router.get(f"{MONITOR}/recordings/{{recording}}/waveform", tags=["Machines"])
def waveform(visit: Visiting, monitor: str, recording: str) -> Rows:
    """A row per sample, with its time in seconds and a key for each channel."""
    return _rows(visit.site.waveform(monitor, recording))


@router.get(f"{MONITOR}/alarms", tags=["Tags"])
def alarms(visit: Visiting, monitor: str) -> Rows:
    return _rows(visit.site.alarms(monitor))


@router.get(f"{MONITOR}/readings", tags=["Tags"])
def readings(
    visit: Visiting,
    monitor: str,
    tag: Annotated[list[str], Query()],
    start: Time = None,
    end: Time = None,
) -> Rows:
    """A row per time and tag, with its estimate, interval and status."""
    return _rows(visit.site.readings(monitor, *tag, start=start, end=end))


@router.get(f"{MONITOR}/cleaned.csv", tags=["Tags"], response_class=FileResponse)
def cleaned(
    visit: Visiting,
    afterwards: BackgroundTasks,
    monitor: str,
    tag: Names = None,
    start: Time = None,
    end: Time = None,
) -> FileResponse:
    """The cleaned readings of these tags or of all, each with its flag."""
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory()), "cleaned.csv")
        visit.site.export(monitor, path, start=start, end=end, tags=tag or ())
        afterwards.add_task(stack.pop_all().close)
    simulated = "-simulated" * visit.monitor(monitor).settings.simulated
    return FileResponse(path, filename=f"{monitor}{simulated}-cleaned.csv")


@router.post(f"{MONITOR}/inspect", tags=["Files"])
def inspect(visit: Visiting, monitor: str, file: UploadFile) -> dict[str, Any]:
    """How the monitor would read a file."""
    with received(file) as path:
        return visit.site.inspect(monitor, path).record() | {"file": file.filename}


@router.post(f"{MONITOR}/score", tags=["Files"])
def score(
    visit: Visiting, monitor: str, file: UploadFile, facts: Annotated[Facts, Query()]
) -> Rows:
    """A file's verdict or its alarms, as `plantwatch score --json` gives them. Nothing is kept."""
    with received(file) as path:
        results = list(visit.site.score_each(monitor, [path], **facts.model_dump()))
        for result in results:
            if isinstance(result, DataError):
                raise result
    return [r.record | {"file": file.filename} for r in results if not isinstance(r, DataError)]
