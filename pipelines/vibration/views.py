"""A vibration monitor's pages in the app: a machine, one of its recordings, and a waterfall."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np

from data_contracts import tables
from data_contracts.lake.recordings import RecordingStore
from ml_core.vibration.condition.indicators import steadied
from ml_core.vibration.diagnosis import UNUSABLE
from ml_core.vibration.evidence import Evidence, evidence_of
from pipelines.errors import SiteError
from pipelines.findings.conditions import Finding
from pipelines.reports import html, journal
from pipelines.reports.pages import Block, Field, Form, Heading, Link, Notice, Row, Text, page_name
from pipelines.reports.query import Query
from pipelines.roles import Views
from pipelines.vibration import exhibits, pages, spectra, spectrum_charts, summaries, terms
from pipelines.vibration.by_machine import DUTY, ByMachine
from pipelines.vibration.renewals import renewals
from pipelines.vibration.trend_charts import OVERALL, USUAL, Trends, duty_of, reference_of

MOST_LINES = 2**16
STACKED = 16  # recordings in a waterfall
GONE = "Its waveform is no longer in the lake."


class VibrationViews(Views):
    def subject(self, name: str, query: Query, findings: list[Block]) -> list[Block]:
        chosen = [query["indicator"]] if query["indicator"] else USUAL
        machine = _Machine(self, name, [*chosen, *exhibits.INDICATORS])
        if not query["recording"]:
            return findings + machine.overview(query, chosen)
        if not (row := machine.answer(query["recording"])):
            raise SiteError(f"{name} has no such recording. It may have been forgotten.")
        return (
            machine.waterfall(row, query) if query["waterfall"] else machine.recording(row, query)
        )

    def evidence(self, name: str, finding: Finding, brief: bool) -> list[Block]:
        machine = _Machine(self, name, [])
        trend = machine.trends.chart("health_index")
        blocks: list[Block] = [trend] if trend else []
        if not (row := machine.answer(finding["recording"])):
            return blocks
        if not (found := machine.spectra(row, None)):
            return blocks if brief else blocks + exhibits.summary(row)
        drawn = found[1]
        if brief:
            kind = "envelope" if drawn.diagnosed or drawn.seen.fault else "velocity"
            return [drawn.chart(kind, MOST_LINES)]
        link = Link("The waveform and the waterfall", machine.address(row["recording"]))
        return [*blocks, *exhibits.summary(row), *drawn.charts(MOST_LINES), link]


class _Machine:
    def __init__(self, views: Views, name: str, indicators: list[str]) -> None:
        self.monitor, self.name, self.files = views.monitor, name, ByMachine(views.monitor)
        self.rows = self.files.read(name, renewals(self.monitor), indicators)
        self.page = f"/monitors/{self.monitor.name}/{page_name('machine', name)}"
        self.trends = Trends(self.monitor, self.rows, self.address(""))
        self.geometry = self.monitor.machine(self.rows.geometry.iloc[-1]).kinematics()

    def address(self, recording: str) -> str:
        return f"{self.page}?{urlencode({'recording': recording})}"

    def answer(self, recording: str | None) -> dict[str, Any] | None:
        return next(iter(pages.answers(self.rows[self.rows.recording == recording])), None)

    def overview(self, query: Query, chosen: Sequence[str]) -> list[Block]:
        calibrated = bool(self.rows.calibrated.max() == 1)
        names = [n for n in self.files.indicators(self.name) if not n.endswith("_synchronous")]
        names = [n for n in names if calibrated or not n.endswith("_mm_s")]
        titles = {name: terms.title(name, calibrated) for name in (*OVERALL, *names)}
        if query["indicator"] not in ("", *titles):
            raise SiteError(f'{self.name} has no indicator "{query["indicator"]}".')
        in_order = sorted(titles.items(), key=lambda each: _natural(each[1]))
        options = {"": "The usual three"} | dict(in_order)
        drawn: list[Block] = list(filter(None, map(self.trends.chart, chosen)))
        listed, pager = query.paged(self.rows[::-1], "first")
        latest = self.address(summaries.summary(self.rows)["recording"])
        return [
            Link("The latest recording's waveform and spectra", latest),
            *pages.points(self.rows, self.address),
            Heading("Trends"),
            Form([query.field("indicator", "Indicator", options)], "Show"),
            *(drawn or [Text("A trend needs two dated recordings of the machine as it runs.")]),
            *journal.listed(journal.about(self.monitor, self.name), "subject"),
            Heading("Recordings"),
            pages.recordings(listed, self.address),
            *pager,
        ]

    def recording(self, row: dict[str, Any], query: Query) -> list[Block]:
        own = self.rows.recording[self.rows.place == row["place"]].tolist()
        at = own.index(row["recording"])
        links = [Link("The machine", self.page)]
        links += [query.link("Earlier", recording=earlier) for earlier in own[:at][-1:]]
        links += [query.link("Later", recording=later) for later in own[at + 1 :][:1]]
        links += [query.link("Waterfall", waterfall="envelope")] * bool(at and row["channels"])
        blocks: list[Block] = [Row(links), *exhibits.summary(row), *exhibits.indicators(row)]
        if not (found := self.spectra(row, _number(query))):
            return blocks + [Notice(GONE, "plain")] * bool(row["channels"])
        kept, drawn = found
        return [
            *blocks,
            *self._form(row, drawn.seen, []),
            spectrum_charts.waveform(kept.recording, drawn.seen),
            *drawn.charts(MOST_LINES),
        ]

    def waterfall(self, row: dict[str, Any], query: Query) -> list[Block]:
        """Of the sensor's recordings up to this one, evenly spaced among those that ran."""
        if (kind := query["waterfall"]) not in spectra.KINDS:
            raise SiteError(f'"{kind}" is no spectrum. Choose among {", ".join(spectra.KINDS)}.')
        own = self.rows[self.rows.place == row["place"]]
        own = own.iloc[: np.flatnonzero(own.recording == row["recording"])[0] + 1]
        alike = (own.channels == row["channels"]) & (own.calibrated == row["calibrated"])
        own = own[own.grade.notna() & alike & (own.rpm.isna() == (row["rpm"] is None))]
        own = own.iloc[np.unique(np.linspace(0, len(own) - 1, STACKED * bool(len(own))).round())]
        kept = {each.id: each.recording for each in spectra.kept(self.monitor, own)}
        blocks: list[Block] = [
            Row([Link("The machine", self.page), query.link("The recording", waterfall=None)])
        ]
        if not len(own := own[tables.among(own.recording, kept)]):
            return [*blocks, Notice(GONE, "plain")]
        latest = steadied(newest := kept[own.recording.iloc[-1]])
        if latest is not newest:  # following the speed is slow, and few machines need it
            kept = {id: steadied(recording) for id, recording in kept.items()}
        last = evidence_of(latest, self.geometry, spectra.channel_in(latest, _number(query)))
        stacked = [
            (
                evidence_of(kept[r.recording], self.geometry, last.channel, last.band),
                html.shown(r.time, self.monitor.zone) or r.file,
                r.recording,
            )
            for r in own.itertuples()
        ]
        choice = query.field("waterfall", "Spectrum", {kind: kind for kind in spectra.KINDS})
        return [
            *blocks,
            Heading(f"Waterfall{f' at {row["point"]}' * bool(row['point'])}"),
            *self._form(row, last, [choice]),
            spectrum_charts.waterfall(kind, stacked, self.address("")),
        ]

    def spectra(
        self, row: dict[str, Any], number: int | None
    ) -> tuple[spectra.Kept, spectrum_charts.Spectra] | None:
        """None where there is no waveform to show."""
        found = spectra.kept(self.monitor, self.rows[self.rows.recording == row["recording"]])
        if not found or (row["verdict"] == UNUSABLE and row["running"] is None):
            return None
        recording = steadied(found[0].recording)
        seen = evidence_of(recording, self.geometry, spectra.channel_in(recording, number))
        diagnosed = exhibits.diagnosed(row, self.geometry, seen.fault)
        baseline = self._baseline(row, seen)
        return found[0], spectrum_charts.Spectra(seen, self.geometry, diagnosed, baseline)

    def _baseline(self, row: dict[str, Any], seen: Evidence) -> tuple[Evidence, str] | None:
        """The middle one of the recordings that it formed from, at the nearest speed and load."""
        baseline = self.trends.baselines.get((row["point"] or "", row["own_channel"]))
        duty = row["channels"] and duty_of(*(row[fact] for fact in DUTY))
        if not duty or not (reference := reference_of(baseline, duty)):
            return None
        signals = reference.mode.recordings
        if (rows := self.rows[self.rows.signal.isin(signals)]).empty:  # they are labelled ones
            rows = RecordingStore(self.monitor.folder).find(signal=signals)
        members = spectra.kept(self.monitor, rows)
        if not (members := [member for member in members if member.id != row["recording"]]):
            return None
        member = members[len(members) // 2]
        name = f"baseline {html.shown(member.time, self.monitor.zone)[:10]}".strip()
        name += "" if reference.exact else ", at another speed or load"
        own = evidence_of(steadied(member.recording), self.geometry, seen.channel, seen.band)
        return own, name

    def _form(self, row: dict[str, Any], seen: Evidence, fields: list[Field]) -> list[Block]:
        names = {str(n): name for n, name in enumerate(exhibits.channel_names(row), 1)}
        if len(names) > 1:
            fields = [*fields, Field("channel", "Channel", str(seen.channel + 1), options=names)]
        hidden = Field("recording", "", row["recording"], "hidden")
        return [Form([hidden, *fields], "Show")] if fields else []


def _number(query: Query) -> int | None:
    return int(query["channel"][:9]) if query["channel"].isdecimal() else None


def _natural(title: str) -> tuple[int, str]:
    """The octaves come last, from low to high."""
    hz, _, rest = title.partition(" Hz octave")
    return (int(hz.replace(",", "")), "") if rest and hz[0].isdigit() else (0, title)
