"""A finding's page, what a person does there, and its work order."""

from collections.abc import Mapping
from typing import Annotated, Literal

import fastapi
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from data_contracts import tables
from pipelines.api import Site
from pipelines.errors import USER_ERRORS, SiteError
from pipelines.findings.book import ASSESSMENTS, Findings
from pipelines.reports import findings as listing
from pipelines.reports import html, journal, subjects
from pipelines.reports.pages import (
    Blanks,
    Block,
    Choices,
    Facts,
    Field,
    Form,
    Heading,
    Link,
    Notice,
    Page,
    Row,
    Text,
)
from pipelines.reports.query import Query
from pipelines.roles import Views
from pipelines.steps import deeds
from pipelines.web.visit import Visit, Visiting, address_of

router = APIRouter(prefix="/findings")
Deed = Literal["ack", "confirm", "dismiss", "repaired", "accept"]
# Each one's title, and what it does.
DEEDS: dict[str, tuple[str, str]] = {
    "ack": ("Acknowledge", "It has been seen. It is open again if it worsens."),
    "confirm": ("Confirm", "It is true. A label teaches the next training what the fault was."),
    "dismiss": ("Dismiss", "It is a false alarm. It closes, and its like is learned as normal."),
    "repaired": ("Record a repair", "It closes, and what follows is compared with health again."),
    "accept": ("Accept a baseline", "This is the new normal, such as after a rebuild. It closes."),
}
BLANKS = ["What was found", "What was done, and the parts used", "Done by, and when"]
MOST_NOTES = 3


class Said(BaseModel):
    who: str = ""
    note: str = ""
    label: str = ""
    time: str = ""


class Case:
    def __init__(self, visit: Visit, id: str) -> None:
        monitors = [visit.monitor(name) for name in visit.config.monitors]
        try:
            self.monitor, self.finding = deeds.located(monitors, id)
        except SiteError as error:
            raise HTTPException(404, str(error)) from None
        self.visit, self.book = visit, Findings(self.monitor)
        self.subject = subjects.named_by(self.monitor, self.finding["page"])
        self.address = listing.in_the_app(self.finding)

    def page(self, failed: tuple[str, Said, str] | None = None) -> Response:
        """`failed` is a deed that could not be done, with what was typed and why not."""
        finding, entries = self.finding, self.book.journal.read()
        links = [Link("Print a work order", f"{self.address}/work-order")]
        if finding["page"]:
            about = self.subject or self.monitor.name
            links.append(Link(f"All about {about}", address_of(self.monitor, finding["page"])))
        deed, said, why = failed or ("", Said(), "")
        forms = {
            DEEDS[own][0]: self._form(own, said if own == deed else Said()) for own in self._deeds()
        }
        evidence = self._evidence(brief=False)
        blocks: list[Block] = [
            *([Notice(f"Nothing was changed. {why}", "bad")] if failed else []),
            *self._statement(),
            Row(links),
            Choices(forms, DEEDS[deed][0] if failed else None),
            *journal.listed(entries[entries.finding == finding["id"]], "subject"),
            *([Heading("Evidence"), *evidence] if evidence else []),
        ]
        status = 400 if failed else 200
        return self.visit.show_of(
            self.monitor, self.book.read(), finding["subject"], blocks, status
        )

    def do(self, deed: Deed, said: Said) -> str:
        """Returns what to tell the person."""
        site, finding = Site(self.monitor.root, who=said.who.strip() or None), self.finding
        if deed not in self._deeds():
            raise SiteError(f"The finding is {finding['state']} by now, and that does not apply.")
        note = said.note.strip() or None
        time = Query({"time": said.time}, self.monitor.zone).time("time")
        if deed == "accept":
            owner = finding["owner"] if finding["owner"] == self.subject else None
            return site.accept(self.monitor.name, owner, note=note or "", since=time)
        if deed == "repaired":
            if site.repaired(self.monitor.name, finding["owner"], at=time, note=note).empty:
                return "The repair is recorded. This finding began after it, and so it stands."
        elif deed == "confirm":
            site.confirm(finding["id"], label=said.label, note=note)
        else:
            getattr(site, deed)(finding["id"], note=note)
        return f"It is recorded as {journal.DEEDS[deed]}."

    def work_order(self) -> Response:
        """One sheet, so long texts are cut."""
        entries = self.book.journal.read().dropna(subset="note")
        notes = tables.records(entries[entries.finding == self.finding["id"]].tail(MOST_NOTES))
        zone = self.monitor.zone
        blocks: list[Block] = [
            *self._statement(most=600),
            *self._evidence(brief=True),
            *(
                Text(html.cut(f"{html.shown(n['at'], zone)}, {n['who']}: {n['note']}", 200))
                for n in notes
            ),
            Blanks(BLANKS),
        ]
        title = f"Work order: {html.cut(self.finding['subject'], 120)}"
        trail = [Link(self.monitor.root.name, "/"), Link(self.finding["id"], self.address)]
        page = Page(title, blocks, self.monitor.settings.simulated)
        return self.visit.show(page, trail, sheet="one-page")

    def _statement(self, most: int = 10**6) -> list[Block]:
        finding = self.finding
        facts = {
            "Finding": listing.badge(finding),
            "Monitor": self.monitor.name,
            "Since": finding["start"],
            "Last seen": finding["end"],
            "Closed": finding["closed_at"],
            "Id": finding["id"],
        }
        advice = Notice(html.cut(listing.advice(finding), most), "plain")
        return [Facts(facts), Text(html.cut(finding["sentence"], most)), advice]

    def _evidence(self, brief: bool) -> list[Block]:
        if not self.subject:
            return []
        return Views.of(self.monitor).evidence(self.subject, self.finding, brief)

    def _deeds(self) -> list[str]:
        finding = self.finding
        fault = finding["scope"] == ASSESSMENTS and finding["owner"]
        possible = {
            "ack": finding["state"] == "open",
            "confirm": fault,
            "dismiss": finding["closed_by"] in (None, "evidence"),
            "repaired": fault and finding["ongoing"],
            "accept": fault and finding["ongoing"] and finding["closed_by"] != "accept",
        }
        return [deed for deed, applies in possible.items() if applies]

    def _form(self, deed: str, said: Said) -> Form:
        finding, (title, hint) = self.finding, DEEDS[deed]
        fields = [Field("note", "Note", said.note, required=deed == "accept")]
        if deed == "confirm" and finding["recording"]:
            fields.append(Field("label", "Label, such as outer", said.label))
        times: Mapping[str, tuple[str, str]] = {
            "repaired": ("When, if not just now", ""),
            "accept": ("Since, if not from the next recording", "")
            if finding["recording"]
            else ("Since", self.visit.query.typed(finding["start"])),
        }
        if deed in times:
            fields.append(
                Field("time", times[deed][0], said.time or times[deed][1], "datetime-local")
            )
        fields.append(Field("who", "Your name", said.who or self.visit.site.who, required=True))
        return Form(fields, title, f"{self.address}/{deed}", hint)


@router.get("/{id}")
def show(visit: Visiting, id: str) -> Response:
    return Case(visit, id).page()


@router.get("/{id}/work-order")
def work_order(visit: Visiting, id: str) -> Response:
    return Case(visit, id).work_order()


@router.post("/{id}/{deed}")
def act(visit: Visiting, id: str, deed: Deed, said: Annotated[Said, fastapi.Form()]) -> Response:
    case = Case(visit, id)
    try:
        done = case.do(deed, said)
    except USER_ERRORS as error:
        return case.page((deed, said, str(error)))
    visit.request.session.update(
        who=html.cut(said.who.strip(), 100), done=html.cut(done, 600)
    )  # in a cookie
    return RedirectResponse(case.address, 303)
