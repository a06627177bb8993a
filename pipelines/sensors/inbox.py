"""Brings a sensor monitor's files into the lake, and says what came of them."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from data_contracts import tables
from data_contracts.lake.exports import ExportStore
from data_contracts.lake.forgetting import Selection
from data_contracts.lake.history import History
from data_contracts.lake.planning import Layouts
from data_contracts.readers.audit import EMPTY, IN, USED, worded
from data_contracts.sources import filesystem
from data_contracts.sources.arrivals import Ingested
from pipelines.errors import SiteError
from pipelines.findings.conditions import INFO, Condition, absent, set_aside
from pipelines.roles import Inbox, Outcome
from pipelines.sensors.gaps import recent_gaps
from pipelines.sensors.settings import SensorsSettings
from pipelines.sensors.sources import OpcUaSource, sources_of

CHECKS = {
    "readable": "The export is whole, and has valid times and a column per tag.",
    "times_possible": "No row's time is unreadable, in the future, or far from all the others.",
    "audit": "Each of the export's cells is accounted for, and most that are filled are used.",
}
OVERRULED = "its quality codes mean bad in the other exports, so its values are missing"


class SensorsInbox(Inbox):
    settings: SensorsSettings
    asset = "history"
    description = (
        "A row per UTC time and a column per tag, merged onto one interval from all exports that "
        "were ever ingested. A bad or missing value is null."
    )
    checks = CHECKS

    def files(self) -> list[Path]:
        return filesystem.find(self.monitor.root, self.settings.patterns)

    def news(self) -> list[object]:
        return [source.news() for source in sources_of(self.monitor)]

    def listen(self, goes_on: Callable[[float], bool]) -> bool:
        return bool(self.settings.opcua) and OpcUaSource(self.monitor).listen(goes_on)

    def ingest(self) -> Outcome:
        history, sources, faults = History(self.folder), sources_of(self.monitor), dict[str, str]()
        known_to = history.periods["last"].max()
        files = dict.fromkeys(own := self.files(), self.settings.clock())
        for source in sources:
            faults |= source.fetch()
            files |= source.files()
        found = history.exports.ingest(self.monitor.root, files)
        history.update(self.settings.interval, self.settings.find_markers)
        catalogue, away = found.catalogue, self._away(found, bool(own)) | faults
        aside = catalogue.dropna(subset="reason")[["file", "reason"]]
        # Rows that were left out can be mended for as long as their file is there.
        mendable = catalogue.listing.notna() & (
            tables.among(catalogue.file, found.look.present) | bool(away)
        )
        strays = catalogue[mendable].dropna(subset="left_out")[["file", "left_out"]]
        audits = catalogue[mendable].dropna(subset="audit").set_index("file").audit.map(json.loads)
        ranked = history.exports.ranked()
        overruled = Layouts(ranked).overruled() if len(ranked) else ranked.file
        unused = {
            file: worded("cells", a["cells"]) for file, a in audits.items() if _little_used(a)
        }
        unused |= dict.fromkeys(overruled[overruled.isin(audits.index)], OVERRULED)
        thin = pd.DataFrame(unused.items(), columns=["file", "reason"])
        rows = int(history.periods.rows.sum())
        lines = [
            f"{rows} rows of {len(history.tags)} tags from {len(catalogue) - len(aside)} files "
            f"({found.read} newly read), {len(aside)} set aside",
            *(f"set aside {file}: {reason}" for file, reason in aside.to_numpy()),
            *([f"audit of {len(audits)} files: {_total(audits)}"] if found.read else []),
            *(f"little is used of {file}: {reason}" for file, reason in unused.items()),
            *(f"left out of {file}: {named}" for file, named in strays.to_numpy()),
        ]
        conditions = [
            *map(set_aside, aside.file, aside.reason, strict=True),
            *map(_left_out, *strays.to_numpy().T, strict=True),
            *([_thin(unused)] if unused else []),
            *(gaps := recent_gaps(self.monitor, history, known_to) if sources else []),
        ]
        lines += [gap.sentence for gap in gaps]
        return Outcome(
            lines,
            {"dagster/row_count": rows, "newly_read": found.read, "path": history.path},
            {"exports": catalogue[["file", "rows", "tags", "start", "end", "reason"]][::-1]},
            failures={k: v for k, v in zip(CHECKS, (aside, strays, thin), strict=True) if len(v)},
            conditions=conditions + [absent(self.monitor.name, away, bool(faults))] * bool(away),
        )

    def _away(self, found: Ingested, any_file: bool) -> dict[str, str]:
        """Old files may be purged, but each pattern should match some."""
        patterns = self.settings.patterns
        if len(patterns) > 1:
            empty = [each for each in patterns if not filesystem.find(self.monitor.root, each)]
        else:
            empty = [] if any_file else patterns
        return dict.fromkeys(empty, "no file matches") | found.look.missing

    def deliveries(self) -> dict[str, pd.Series]:
        return {self.monitor.name: ExportStore(self.folder).catalogue(["end"]).end}

    def forget(self, selection: Selection, dry_run: bool) -> pd.DataFrame:
        if selection.machine:
            raise SiteError("A sensor monitor has no machines. Name files, or a period.")
        history, (start, end) = History(self.folder), selection.period
        rows = history.exports.selected(selection)
        if len(rows) and not dry_run:
            history.exports.forget(selection)
            history.update(self.settings.interval, self.settings.find_markers)
        return rows[["file"]].assign(
            start=rows.start.clip(lower=start), end=rows.end.clip(upper=end)
        )


def _little_used(audit: dict[str, Any]) -> bool:
    cells = audit["cells"]
    return bool(2 * cells[USED] < cells[IN] - cells["left_out"].get(EMPTY, 0))


def _total(audits: pd.Series) -> str:
    cells = [audit["cells"] for audit in audits]
    causes = sum((Counter(own["left_out"]) for own in cells), Counter[str]())
    return worded(
        "cells", {k: sum(own[k] for own in cells) for k in (IN, USED)} | {"left_out": causes}
    )


def _thin(unused: dict[str, str]) -> Condition:
    file, reason = list(unused.items())[-1]
    sentence = f"Little could be used of {len(unused)} export(s). The latest is {file}: {reason}."
    action = (
        "Check the link to the plant. If the values are sound, set `good_quality` or `decimal`."
    )
    return Condition("set_aside", "little used", file, sentence, action, INFO, file=file)


def _left_out(file: str, named: str) -> Condition:
    sentence, action = f"Rows were left out: {named}.", "Check the logger's clock."
    return Condition("set_aside", f"rows {file}", file, sentence, action, INFO, file=file)
