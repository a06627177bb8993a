"""`Site`: all that the command line does, for Python.

Dagster and MLflow take seconds to import, so a method imports them only if it needs them.
"""

import datetime as dt
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from data_contracts import spreadsheets, tables
from data_contracts.errors import DataError
from data_contracts.lake.forgetting import Selection
from data_contracts.sources.filesystem import name_in
from pipelines import upgrade
from pipelines.errors import SiteError
from pipelines.findings.book import Findings
from pipelines.findings.conditions import ranked
from pipelines.findings.journal import Journal, present_user
from pipelines.reports import subjects
from pipelines.reports.front import front_path
from pipelines.roles import Assessor, Scored, ScoreRequest
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor
from pipelines.site.settings import moment
from pipelines.steps import deeds
from pipelines.study.base import Size

if TYPE_CHECKING:
    from pipelines.drafting.inspection import Inspection

Time = str | dt.datetime | None
"""ISO 8601 text or a datetime. Without an offset it is in UTC."""
File = str | os.PathLike[str]
OnDone = Callable[[str, pd.DataFrame], None]
"""Gets a monitor's name and its rows of the result, as soon as that monitor is done."""
FINDING = [
    "id",
    "monitor",
    "subject",
    "category",
    "severity",
    "state",
    "since",
    "sentence",
    "action",
]
FINDING += ["last_seen", "closed_at", "closed_by", "file", "simulated"]
OVERVIEW = ["monitor", "name", "kind", "state", "summary", "judged_at", "last", "latest", "recent"]
OVERVIEW += ["description", "group", "page"]


class Site:
    """A folder with a `plantwatch.toml`, which each call reads anew.

    `folder` defaults to `PLANTWATCH_SITE`, else the current folder. `who` is the name for the
    journal, by default `PLANTWATCH_USER`, else the login. A mistake raises `SiteError`,
    `DataError` or `ModelError`, with a message that names the remedy.
    """

    def __init__(self, folder: File | None = None, *, who: str | None = None) -> None:
        self.root = load_site(str(folder) if folder else None).root
        self.who = who or present_user()

    def __repr__(self) -> str:
        return f"Site({str(self.root)!r})"

    @property
    def report(self) -> Path:
        """The report's first page."""
        return front_path(self.root)

    def monitors(self) -> pd.DataFrame:
        """A row per monitor: `monitor`, `kind`, `simulated`, and whether it `has_run`."""
        rows = [
            (m.name, m.settings.kind, m.settings.simulated, m.has_run)
            for m in load_site(self.root).monitors.values()
        ]
        return pd.DataFrame(rows, columns=["monitor", "kind", "simulated", "has_run"])

    def run(
        self, *monitors: str, train: bool = True, on_done: OnDone | None = None
    ) -> pd.DataFrame:
        """Ingests, trains, assesses and reports. Without `train`, the champion only judges.

        Returns a row per step: `monitor`, `asset` and `summary`. If a monitor fails, the others go
        on, and `SiteError` is raised at the end.
        """
        from pipelines.orchestration.running import run_monitors

        site = load_site(self.root)
        chosen, parts, errors = [site.monitor(name) for name in monitors or site.monitors], [], []
        for monitor, result in zip(
            chosen, run_monitors(site, chosen, "run" if train else "assess"), strict=True
        ):
            rows = [
                (monitor.name, k, v["summary"]) for k, v in result.assets.items() if "summary" in v
            ]
            parts.append(pd.DataFrame(rows, columns=["monitor", "asset", "summary"]))
            errors += [f"{monitor.name}: {result.error}"] * bool(result.error)
            if on_done:
                on_done(monitor.name, parts[-1])
        if errors:
            raise SiteError("\n".join(errors))
        return pd.concat(parts, ignore_index=True)

    def findings(self, *monitors: str, all: bool = False) -> pd.DataFrame:
        """What is open or acknowledged, most urgent first. With `all`, the closed too."""
        parts = [
            Findings(m).read().assign(monitor=m.name, simulated=m.settings.simulated)
            for m in self._monitors(monitors)
        ]
        table = ranked(pd.concat(parts)).rename(columns={"start": "since", "end": "last_seen"})
        return table.loc[(table.state != "closed") | all, FINDING]

    def overview(self, *monitors: str) -> pd.DataFrame:
        """A row per machine, tag and group of tags with its state, the most urgent first."""
        parts = [
            subjects.current(m, Findings(m).read()).assign(monitor=m.name)
            for m in self._monitors(monitors)
        ]
        return subjects.ranked(pd.concat(parts))[OVERVIEW].reset_index(drop=True)

    def journal(self, *monitors: str) -> pd.DataFrame:
        """What people have done, oldest first."""
        parts = [Journal(m.folder).read().assign(monitor=m.name) for m in self._monitors(monitors)]
        table = pd.concat(parts).sort_values("at", kind="stable", ignore_index=True)
        return table[
            ["at", "who", "deed", "monitor", "finding", "subject", "since", "label", "note"]
        ]

    def trend(self, monitor: str, machine: str | None = None) -> pd.DataFrame:
        """A row per recording of a vibration monitor, with its point's state after it."""
        return self._of_machine(monitor, machine, "alarms").history()

    def indicators(self, monitor: str, machine: str | None = None) -> pd.DataFrame:
        """A row per recording and channel of a vibration monitor, with a column per indicator."""
        return self._of_machine(monitor, machine, "alarms").indicators()

    def recordings(self, monitor: str, machine: str | None = None) -> pd.DataFrame:
        """The rows of `trend`, each with its id in `recording`."""
        return self._of_machine(monitor, machine, "readings").recordings()

    def waveform(self, monitor: str, recording: str) -> pd.DataFrame:
        """A row per sample of a recording, by its id: `seconds`, and a column per channel."""
        assessor: Any = self._assessor(monitor, "vibration", "readings")
        return assessor.waveform(recording)

    def spectra(self, monitor: str, recording: str, channel: int | None = None) -> pd.DataFrame:
        """A row per line of its velocity, acceleration and envelope spectra.

        Channels count from 1. By default it is the one that shows a fault best.
        """
        assessor: Any = self._assessor(monitor, "vibration", "readings")
        return assessor.spectra(recording, channel)

    def readings(
        self, monitor: str, *tags: str, start: Time = None, end: Time = None
    ) -> pd.DataFrame:
        """A row per time and tag, of these or of all, with its estimate, interval and status."""
        assessor: Any = self._assessor(monitor, "sensors", "indicators")
        return assessor.readings(*_period(start, end), tags)

    def cleaned(self, monitor: str, *, start: Time = None, end: Time = None) -> pd.DataFrame:
        """A row per time of a sensor monitor, with each tag's cleaned reading and its flag."""
        return pd.concat(self._cleaned(monitor, start, end), ignore_index=True)

    def export(
        self,
        monitor: str,
        out: File,
        machine: str | None = None,
        *,
        start: Time = None,
        end: Time = None,
        tags: Sequence[str] = (),
    ) -> int:
        """Writes `indicators`, or `cleaned` for `tags` or all, as CSV or Parquet. Counts rows."""
        if self._monitor(monitor).settings.kind == "vibration":
            rows, (first, last) = self.indicators(monitor, machine), _period(start, end)
            rows = rows[rows.recorded_at.between(first, last)] if start or end else rows
            return spreadsheets.write([rows], Path(out))
        if machine:
            raise SiteError(f"{monitor} is a sensor monitor, and has no machines.")
        return spreadsheets.write(self._cleaned(monitor, start, end, tags), Path(out))

    def alarms(self, monitor: str) -> pd.DataFrame:
        """A row per alarm of a sensor monitor, oldest first."""
        return self._assessor(monitor, "sensors", "trend").history()

    def ack(self, id: str, *, note: str | None = None) -> pd.DataFrame:
        """Marks a finding as seen, until it worsens. Returns its row."""
        return self._judge("ack", id, note)

    def dismiss(self, id: str, *, note: str | None = None) -> pd.DataFrame:
        """Closes a finding as a false alarm. Returns its row."""
        return self._judge("dismiss", id, note)

    def confirm(
        self, id: str, *, label: str | None = None, note: str | None = None
    ) -> pd.DataFrame:
        """Marks a finding as true. The next training learns its latest recording as `label`."""
        return self._judge("confirm", id, note, label)

    def repaired(
        self, monitor: str, subject: str, *, at: Time = None, note: str | None = None
    ) -> pd.DataFrame:
        """Closes a machine's or a tag's findings, and returns them.

        What follows `at` is compared with health again. By default that is all data yet to come.
        """
        closed = deeds.repaired(self._monitor(monitor), subject, moment(at), self.who, note)
        return self._rows(monitor, closed)

    def accept(
        self, monitor: str, subject: str | None = None, *, note: str, since: Time = None
    ) -> str:
        """Records a new baseline, and closes the subject's findings."""
        from pipelines.steps import champions

        return champions.accept(self._monitor(monitor), subject, moment(since), self.who, note)

    def forget(
        self,
        monitor: str,
        *files: File,
        machine: str | None = None,
        start: Time = None,
        end: Time = None,
        note: str | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Removes from the lake what meets all that is given, and returns a row for each file.

        `files` are names in the site, folders or glob patterns. A date as `end` counts whole. With
        `dry_run`, it only says what would go.
        """
        names = [name_in(self.root, Path(file)).rstrip("/") for file in files]
        selection = Selection(names, machine, moment(start), moment(end, whole_day=True))
        gone = deeds.forget(chosen := self._monitor(monitor), selection, dry_run, self.who, note)
        if len(gone) and not dry_run and chosen.has_run:
            self.run(monitor, train=False)
        return gone

    def inspect(self, monitor: str, file: File | None = None) -> Inspection:
        """How the monitor would read a file, or without one its server's latest rows."""
        from pipelines.drafting import inspection

        chosen: Any = load_site(self.root).monitor(monitor)
        if file is None:
            return inspection.of_server(chosen)
        return inspection.inspect(Path(file), chosen.settings.clock())

    def try_notices(self) -> pd.DataFrame:
        """Sends a test along each route. A row for each: `route`, and any `problem`."""
        from pipelines.notices import delivery

        return pd.DataFrame(delivery.try_out(load_site(self.root)), columns=["route", "problem"])

    def score(
        self,
        monitor: str,
        data: Any,
        *,
        rate_hz: float | None = None,
        rpm: float | None = None,
        channel: str | None = None,
        machine: str | None = None,
        point: str | None = None,
        load: str | float | None = None,
        unit: str | None = None,
    ) -> pd.DataFrame:
        """Judges a file, samples or readings alone with the champion, and changes no state.

        A vibration monitor gives a row with the verdict. A sensor monitor gives a row per time and
        tag, with the alarms as a list in `attrs["alarms"]`.
        """
        facts: dict[str, Any] = {
            "rate_hz": rate_hz,
            "rpm": rpm,
            "channel": channel,
            "machine": machine,
            "point": point,
            "load": load,
            "unit": unit,
        }
        source = {"files": [data]} if isinstance(data, str | os.PathLike) else {"data": data}
        parts = []
        for result in self.score_each(monitor, **source, **facts):
            if isinstance(result, DataError):
                raise result
            parts.append(result.table())
            parts[-1].attrs = {
                k: v for k, v in result.record.items() if k in ("alarms", "left_out")
            }
        return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)

    def score_each(
        self,
        monitor: str,
        files: Sequence[File] = (),
        *,
        data: Any = None,
        manifest: File | None = None,
        out: File | None = None,
        report: File | None = None,
        **facts: Any,
    ) -> Iterator[Scored | DataError]:
        """As the command `score`: a result for each file, or why it could not be read."""
        chosen = load_site(self.root).monitor(monitor)
        listed, folder, page = (Path(path) if path else None for path in (manifest, out, report))
        if not files and not listed and data is None:
            raise SiteError("Name the files to score, or a --manifest that lists them.")
        if page and page.suffix.lower() not in (".html", ".htm"):  # such as a file to score
            raise SiteError(
                f"--report names the file to write, which must end in .html, not {page}."
            )
        from pipelines.steps import scoring

        given = {name: fact for name, fact in facts.items() if fact is not None}
        request = ScoreRequest(list(map(Path, files)), data, listed, folder, given)
        return scoring.score(chosen, request, page)

    def models(self, *monitors: str) -> pd.DataFrame:
        """A row per registered version, with its aliases, data, scores and the gate's decision."""
        from pipelines.steps import champions

        site = load_site(self.root)
        parts = {name: champions.listed(site.monitor(name)) for name in monitors or site.monitors}
        return pd.concat(parts, names=["monitor"]).reset_index(0).reset_index(drop=True)

    def promote(
        self,
        monitor: str,
        version: int | None = None,
        *,
        note: str | None = None,
        on_done: OnDone | None = None,
    ) -> int:
        """Makes a version, by default the challenger, the champion, and judges the past with it."""
        from pipelines.steps import champions

        number = champions.promote(self._monitor(monitor), version, self.who, note)
        self.run(monitor, train=False, on_done=on_done)
        return number

    def rollback(
        self, monitor: str, *, note: str | None = None, on_done: OnDone | None = None
    ) -> int:
        """The same for the champion before, which then stays until the next `promote`."""
        from pipelines.steps import champions

        number = champions.rollback(self._monitor(monitor), self.who, note)
        self.run(monitor, train=False, on_done=on_done)
        return number

    def study(
        self,
        monitor: str,
        *,
        quick: bool = False,
        width: int | None = None,
        epochs: int | None = None,
        estimate: bool = False,
    ) -> str:
        """Runs the papers' experiments, or with `estimate` only times them. Returns the summary."""
        from pipelines.orchestration.running import run_study

        return run_study(
            load_site(self.root), self._monitor(monitor), Size(quick, width, epochs), estimate
        )

    def _monitors(self, names: Sequence[str]) -> list[Monitor]:
        return [self._monitor(name) for name in names or load_site(self.root).monitors]

    def _monitor(self, name: str) -> Monitor:
        if (monitor := load_site(self.root).monitor(name)).folder.exists():
            upgrade.ensure(monitor)
        return monitor

    def _assessor(self, name: str, kind: str, instead: str) -> Assessor:
        if (monitor := self._monitor(name)).settings.kind != kind:
            raise SiteError(f"{name} is no {kind} monitor. It has `{instead}` and `findings`.")
        return Assessor.of(monitor)

    def _of_machine(self, monitor: str, machine: str | None, instead: str) -> Any:
        assessor: Any = self._assessor(monitor, "vibration", instead)
        return assessor if machine is None else assessor.narrowed(machine)

    def _cleaned(
        self, monitor: str, start: Time, end: Time, tags: Sequence[str] = ()
    ) -> Iterator[pd.DataFrame]:
        assessor: Any = self._assessor(monitor, "sensors", "indicators")
        pieces: Iterator[pd.DataFrame] = assessor.cleaned(*_period(start, end), tags)
        return pieces

    def _judge(
        self, deed: str, id: str, note: str | None, label: str | None = None
    ) -> pd.DataFrame:
        monitor, finding = deeds.located(self._monitors(()), id)
        deeds.judge(monitor, finding, deed, self.who, note, label)
        return self._rows(monitor.name, [finding["id"]])

    def _rows(self, monitor: str, ids: list[str]) -> pd.DataFrame:
        findings = self.findings(monitor, all=True)
        return findings[findings.id.isin(ids)].reset_index(drop=True)


def _period(start: Time, end: Time) -> tuple[pd.Timestamp, pd.Timestamp]:
    return moment(start) or tables.EARLIEST, moment(end, whole_day=True) or tables.LATEST
