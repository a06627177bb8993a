"""The report's first page: what needs attention across the site, most urgent first."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from data_contracts import storage
from data_contracts.lake import migration
from data_contracts.tables import FINDINGS
from pipelines.findings.book import Findings
from pipelines.findings.conditions import ranked
from pipelines.reports import html
from pipelines.reports.findings import listed
from pipelines.reports.pages import Block, Heading, Link, Page, Table, Text
from pipelines.runtime import locks
from pipelines.site.monitor import Monitor, SiteConfig

MOST_LISTED = 100
MONITORS = "monitors"
SCRIPT = "plotly.min.js"


def front_path(root: Path) -> Path:
    return root / "reports" / "index.html"


def write_front(site: SiteConfig) -> Path:
    path = front_path(site.root)
    with locks.held(site.root, "report"):  # or an older page could be written last
        storage.remove_partial_files(path.parent)
        html.write_script(path.with_name(SCRIPT))
        html.write(html.render(_page(site), site.zone), path)
    return path


def _page(site: SiteConfig) -> Page:
    monitors = site.monitors.values()
    with ThreadPoolExecutor(16) as threads:  # on an object store, each read is a wait
        found = list(threads.map(_found, monitors))
    waiting = [
        m.name for m, own in zip(monitors, found, strict=True) if own is None or not m.has_run
    ]
    standing = [own for own in found if own is not None]
    everything = ranked(pd.concat(standing or [FINDINGS.of().assign(monitor="")]))
    shown = everything.head(MOST_LISTED)
    table = listed(shown, site.zone)
    blocks: list[Block] = [
        Text(f"{site.root.name}, at {pd.Timestamp.now(site.zone):%Y-%m-%d %H:%M %Z}."),
        *(Text(f"{name} is not watched yet: plantwatch run {name}") for name in waiting),
    ]
    if len(table) or not waiting:
        blocks.append(Table(table) if len(table) else Text("Nothing needs attention."))
    if more := len(everything) - len(shown):
        blocks.append(Text(f"{more} less urgent findings are on the monitors' pages."))
    folders = (front_path(site.root).with_name(name) for name in (MONITORS, "studies"))
    written = set().union(*map(storage.names_in, folders))
    rows = [_row(m, own, written) for m, own in zip(monitors, found, strict=True)]
    blocks += [Heading("Monitors"), Table(pd.DataFrame(rows).dropna(axis=1, how="all"))]
    return Page("What needs attention", blocks, all(m.settings.simulated for m in monitors))


def titled(monitor: Monitor) -> str:
    return monitor.name + " (simulated)" * monitor.settings.simulated


def _found(monitor: Monitor) -> pd.DataFrame | None:
    """What stands, if the monitor has been run. Pages are linked once they are there."""
    book, folder = Findings(monitor), f"{MONITORS}/{monitor.name}"
    if not migration.is_current(monitor.folder) or not book.table.names():
        return None
    table = book.standing()
    written = table.page.isin(storage.names_in(front_path(monitor.root).parent / folder))
    return table.assign(page=(f"{folder}/" + table.page).where(written), monitor=titled(monitor))


def _row(monitor: Monitor, findings: pd.DataFrame | None, written: set[str]) -> dict[str, object]:
    name, folder, study = titled(monitor), f"{MONITORS}/{monitor.name}", f"{monitor.name}.html"
    return {
        "Monitor": Link(name, f"{folder}/index.html") if monitor.name in written else name,
        "Kind": monitor.settings.kind,
        "Findings": None if findings is None else len(findings),
        "Model": Link("model", f"{folder}/model.html") if monitor.name in written else None,
        "Study": Link("study", f"studies/{study}") if study in written else None,
    }
