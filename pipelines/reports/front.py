"""The report's first page: what needs attention across the site, most urgent first."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from filelock import FileLock

from data_contracts import lake
from pipelines.monitors.base import Monitor
from pipelines.reports import findings, html
from pipelines.reports.pages import Block, Heading, Link, Page, Table, Text
from pipelines.site import Site

MOST_LISTED = 100
MONITORS = "monitors"
SCRIPT = "plotly.min.js"


def front_path(root: Path) -> Path:
    return root / "reports" / "index.html"


def findings_path(monitor: Monitor) -> Path:
    return monitor.folder / "findings.parquet"


def write_front(site: Site) -> Path:
    path = front_path(site.root)
    with FileLock(site.state / "locks" / "report.lock"):  # or an older page could be written last
        html.write_script(path.with_name(SCRIPT))
        html.write_linked(_page(site), path, SCRIPT)
    return path


def _page(site: Site) -> Page:
    monitors = site.monitors.values()
    found = {m.name: _found(m) for m in monitors}
    everything = findings.ranked(pd.concat(found.values(), ignore_index=True))
    shown = everything.head(MOST_LISTED)
    listed = findings.listed(shown)
    listed.insert(2, "Monitor", shown.monitor)
    blocks: list[Block] = [
        Text(f"{site.root.name}, at {pd.Timestamp.now('UTC'):%Y-%m-%d %H:%M}. All times are UTC."),
        Table(listed) if len(listed) else Text("Nothing needs attention."),
    ]
    if more := len(everything) - len(shown):
        blocks.append(Text(f"{more} less urgent findings are on the monitors' pages."))
    rows = [_row(monitor, found[monitor.name]) for monitor in monitors]
    blocks += [Heading("Monitors"), Table(pd.DataFrame(rows).dropna(axis=1, how="all"))]
    return Page("What needs attention", blocks, all(m.settings.simulated for m in monitors))


def _name(monitor: Monitor) -> str:
    return monitor.name + " (simulated)" * monitor.settings.simulated


def _found(monitor: Monitor) -> pd.DataFrame:
    if findings_path(monitor).exists():
        table = lake.read_table(findings_path(monitor))
        table["page"] = table.page.mask(
            table.page != "", f"{MONITORS}/{monitor.name}/" + table.page
        )
    else:
        sentence = f"It has not been run yet: plantwatch run {monitor.name}"
        table = findings.table_of([findings.Finding("failed", monitor.name, sentence, "", page="")])
    return table.assign(monitor=_name(monitor))


def _row(monitor: Monitor, found: pd.DataFrame) -> dict[str, object]:
    def link(text: str, names: Iterable[str]) -> Link | None:
        to = "/".join(names)
        return Link(text, to) if front_path(monitor.root).parent.joinpath(to).exists() else None

    return {
        "Monitor": link(_name(monitor), (MONITORS, monitor.name, "index.html")) or _name(monitor),
        "Kind": monitor.settings.kind,
        "Findings": len(found),
        "Model": link("model", (MONITORS, monitor.name, "model.html")),
        "Study": link("study", ("studies", f"{monitor.name}.html")),
    }
