"""A vibration monitor's part of the report: its findings, and a page for each machine."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from data_contracts import fingerprints
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnoser, healthy_label
from pipelines.reports.findings import Finding, set_aside
from pipelines.reports.pages import Block, Draft, Heading, Link, Page, Table, Text, page_name
from pipelines.site.monitor import Reporter
from pipelines.registry.version import Version
from pipelines.vibration import data, dates, judging

if TYPE_CHECKING:
    from pipelines.vibration.monitor import VibrationMonitor

RECENT = pd.Timedelta(days=1)  # before a machine's latest recording: these count as its state
MOST_EXHIBITS = 8
MOST_LISTED = 200


class VibrationReporter(Reporter):
    def __init__(self, monitor: "VibrationMonitor") -> None:
        self.monitor, self.catalogue = monitor, monitor.store.catalogue()

    @cached_property
    def answers(self) -> pd.DataFrame:
        """A row per assessment, oldest first. `current` marks those that stand for the present."""
        table = judging.stored(self.monitor.assessments_path)
        source, read = ["file", "content_hash", "channel"], ["signal", "length", "rate_hz", "rpm"]
        known = self.catalogue.drop_duplicates(source)[[*source, *read, "failed_check"]]
        table = table.merge(known, on=source).assign(time=lambda t: dates.recorded(t))
        table["name"] = table.machine.fillna(self.monitor.name)
        usable = table.verdict != UNUSABLE
        latest = table.time.where(usable).groupby(table.name).transform("max")
        # With no time, no recording can be said to replace another.
        table["current"] = usable & (table.time.isna() | (table.time > latest - RECENT))
        return table.sort_values("time", kind="stable", na_position="first")

    @cached_property
    def healthy(self) -> str | None:
        return healthy_label(list(self.answers.verdict.unique()), self.monitor.settings.healthy)

    def feeds(self) -> dict[str, pd.Series]:
        fed = self.catalogue[self.catalogue.label.isna()]
        times = dates.recorded_or_saved(fed, self.monitor.root)
        return dict(iter(times.groupby(fed.machine.fillna(self.monitor.name))))

    def findings(self) -> Iterator[Finding]:
        answers = self.answers
        faulty = answers[answers.current & (answers.verdict != self.healthy)]
        for row in faulty[faulty.time.isna()].itertuples():
            subject = row.file if pd.isna(row.machine) else f"{row.machine}: {row.file}"
            yield _finding(row, subject, "", f"{row.file} {row.content_hash}")
        for (name, _), own in faulty.dropna(subset="time").groupby(["name", "verdict"]):
            yield self._lasting(answers[answers.name == name].dropna(subset="time"), own)
        aside = self.catalogue.dropna(subset="failed_check")
        unjudged = answers[(answers.verdict == UNUSABLE) & answers.failed_check.isna()]
        for table in (aside, unjudged):
            yield from map(set_aside, table.file, table.reason)
        if len(unclear := answers.recorded_at[answers.time.isna()].dropna()):
            sentence = (
                f"It is unclear, or in the future, for {len(unclear)} recordings, as in "
                f'"{unclear.iloc[0]}". They are in no trend. Write it as 2026-02-01 14:00.'
            )
            yield Finding("set_aside", "recorded_at", sentence, "unclear dates")

    def _lasting(self, dated: pd.DataFrame, faulty: pd.DataFrame) -> Finding:
        """`faulty` are the current ones of a machine's `dated` answers that have one verdict."""
        (row,) = faulty.tail(1).itertuples()
        dated = dated[dated.verdict != UNUSABLE]
        shows = dated.verdict == row.verdict
        clean_day = ~shows.groupby(dated.time.dt.floor("D")).transform("any")
        since = dated[~(dated.time <= dated.time[clean_day & ~dated.current].max())]
        start = since.time[shows].min()
        when = f" Seen since {start:%Y-%m-%d}, in {shows[since.index].sum()} of {len(since)}"
        when += " recordings." if shows.iloc[-1] else " recordings, but not in the latest."
        when = when if len(since) > 1 else f" First seen in the recording of {start:%Y-%m-%d}."
        return _finding(row, row.name, when, row.name, start, shows[dated.current].mean())

    def overview(self) -> list[Block]:
        from pipelines.vibration.exhibits import badge

        if self.answers.empty:
            return [Text("No recording has been diagnosed. Those without a label are.")]
        rows = []
        for name, own in self.answers.groupby("name"):
            verdicts = own.verdict[own.current]
            worst = next(iter(verdicts[verdicts != self.healthy][::-1]), self.healthy)
            rows.append(
                {
                    "Machine": Link(str(name), page_name("machine", str(name))),
                    "Verdict": badge(worst if len(verdicts) and worst else UNUSABLE, self.healthy),
                    "Health index": own.health_index[own.current].max(),
                    "Recordings": len(own),
                    "Latest judged": own.time[own.current].max(),
                }
            )
        return [Heading("Machines"), Table(pd.DataFrame(rows).dropna(axis=1, how="all"))]

    def drafts(self, champion: Version) -> Iterator[Draft]:
        hashes = pd.util.hash_pandas_object(self.answers, index=False).to_numpy()
        for name, rows in self.answers.groupby("name").indices.items():
            geometry = self.monitor.machines.get(str(name))
            key = fingerprints.fingerprint(hashes[rows].sum(), geometry, self.healthy)
            build = partial(self._page, str(name), rows, champion)
            yield Draft(page_name("machine", str(name)), key, build)

    def _page(self, name: str, rows: Any, champion: Version) -> Page:
        from pipelines.vibration import exhibits

        own, monitor = self.answers.iloc[rows], self.monitor
        latest = own[own.current][::-1]
        # Of dated recordings the latest with each verdict; faults before health.
        cases = latest[latest.time.isna() | ~latest.verdict.duplicated()]
        cases = cases.sort_values("verdict", key=lambda v: v == self.healthy, kind="stable")
        blocks: list[Block] = []
        for row in data.rows_of(cases.head(MOST_EXHIBITS)):
            facts = dict.fromkeys(self.catalogue.columns) | row
            facts["machine"] = row["machine"] or monitor.only_machine()
            recording = data.recording_of(monitor.store, facts) if row["signal"] else None
            model = cast(Diagnoser, champion.load())
            blocks += exhibits.exhibit(row, self.healthy, model, recording, monitor.machines)
        blocks[3:3] = exhibits.trend(own, self.healthy)
        listed = own[::-1].head(MOST_LISTED)
        table = pd.DataFrame(
            {
                "Recorded": listed.time.astype(object).fillna(listed.recorded_at),
                "File": listed.file,
                "Verdict": [exhibits.badge(verdict, self.healthy) for verdict in listed.verdict],
                "Confidence": listed.confidence.map(judging.sureness),
                "Why": listed.evidence.fillna(listed.reason),
                "Model": listed.model_version,
            }
        )
        title = "All recordings" if len(own) == len(listed) else f"The latest {len(listed)}"
        return Page(name, [*blocks, Heading(title), Table(table.dropna(axis=1, how="all"))])


def _finding(
    row: Any,
    subject: str,
    when: str,
    identity: str,
    start: pd.Timestamp | None = None,
    share: float = 1.0,
) -> Finding:
    """`share` is that of the machine's current recordings that agree."""
    if row.verdict == UNKNOWN:
        category, what = "unknown_condition", "Neither healthy nor like a known fault"
    else:
        category, what = (
            "machine_fault",
            f"Diagnosed as {row.verdict}, {judging.sureness(row.confidence)} sure",
        )
    return Finding(
        category,
        subject,
        f"{what}: {row.evidence}.{when}",
        f"{row.verdict} {identity}",
        row.confidence * share,
        start,
        start and row.time,
        page_name("machine", row.name),
        row.file,
    )
