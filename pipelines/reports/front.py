"""The report's first page: what needs attention across the site, most urgent first."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from data_contracts import parquet, storage
from pipelines.reports import findings, html
from pipelines.reports.pages import Block, Heading, Link, Page, Table, Text
from pipelines.runtime import locks
from pipelines.site.file import Site
from pipelines.site.monitor import Monitor

MOST_LISTED = 100
MONITORS = "monitors"
SCRIPT = "plotly.min.js"


def front_path(root: Path) -> Path:
    return root / "reports" / "index.html"


def findings_path(monitor: Monitor) -> Path:
    return monitor.folder / "findings.parquet"


def write_front(site: Site) -> Path:
    path = front_path(site.root)
    with locks.held(site.root, "report"):  # or an older page could be written last
        storage.remove_partial_files(path.parent)
        html.write_script(path.with_name(SCRIPT))
        html.write_linked(_page(site), path, SCRIPT)
    return path


def _page(site: Site) -> Page:
    monitors = site.monitors.values()
    with ThreadPoolExecutor(16) as threads:  # on an object store, each read is a wait
        found = list(threads.map(_found, monitors))
    everything = findings.ranked(pd.concat(found))
    shown = everything.head(MOST_LISTED)
    listed = findings.listed(shown)
    listed.insert(2, "Monitor", shown.monitor)
    blocks: list[Block] = [
        Text(f"{site.root.name}, at {pd.Timestamp.now('UTC'):%Y-%m-%d %H:%M}. All times are UTC."),
        Table(listed) if len(listed) else Text("Nothing needs attention."),
    ]
    if more := len(everything) - len(shown):
        blocks.append(Text(f"{more} less urgent findings are on the monitors' pages."))
    folders = (front_path(site.root).with_name(name) for name in (MONITORS, "studies"))
    written = set().union(*map(storage.names_in, folders))
    rows = [_row(m, len(own), written) for m, own in zip(monitors, found, strict=True)]
    blocks += [Heading("Monitors"), Table(pd.DataFrame(rows).dropna(axis=1, how="all"))]
    return Page("What needs attention", blocks, all(m.settings.simulated for m in monitors))


def _name(monitor: Monitor) -> str:
    return monitor.name + " (simulated)" * monitor.settings.simulated


def _found(monitor: Monitor) -> pd.DataFrame:
    if findings_path(monitor).exists():
        table = parquet.read_table(findings_path(monitor))
        table["page"] = table.page.mask(
            table.page != "", f"{MONITORS}/{monitor.name}/" + table.page
        )
    else:
        sentence = f"It has not been run yet: plantwatch run {monitor.name}"
        table = findings.table_of([findings.Finding("failed", monitor.name, sentence, "", page="")])
    return table.assign(monitor=_name(monitor))


def _row(monitor: Monitor, findings: int, written: set[str]) -> dict[str, object]:
    name, folder, study = _name(monitor), f"{MONITORS}/{monitor.name}", f"{monitor.name}.html"
    return {
        "Monitor": Link(name, f"{folder}/index.html") if monitor.name in written else name,
        "Kind": monitor.settings.kind,
        "Findings": findings,
        "Model": Link("model", f"{folder}/model.html") if monitor.name in written else None,
        "Study": Link("study", f"studies/{study}") if study in written else None,
    }
