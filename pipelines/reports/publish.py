"""Keeps a monitor's folder of the report in step with its drafts, writing only what has changed."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from data_contracts import storage, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.stored import Single
from pipelines.reports import html
from pipelines.reports.front import MONITORS, SCRIPT, front_path
from pipelines.reports.pages import Draft, Link, Page
from pipelines.site.monitor import Monitor

NOTICES = "notices.js"


def folder_of(monitor: Monitor) -> Path:
    return front_path(monitor.root).parent / MONITORS / monitor.name


def rendered(monitor: Monitor, content: Page | pd.DataFrame) -> bytes:
    simulated = monitor.settings.simulated
    if isinstance(content, pd.DataFrame):
        return html.as_csv(content.assign(data="simulated") if simulated else content)
    trail = [Link("What needs attention", "../../index.html"), Link(monitor.name, "index.html")]
    page = replace(content, simulated=simulated)
    return html.render(page, monitor.zone, script=f"../../{SCRIPT}", trail=trail, notices=NOTICES)


def republish(monitor: Monitor, name: str, build: Callable[[], Page]) -> None:
    """One page that is there already, until the next run writes it again."""
    if (path := folder_of(monitor) / name).exists():
        html.write(rendered(monitor, build()), path)


def publish(monitor: Monitor, drafts: Iterable[Draft]) -> int:
    """Returns how many files were written."""
    folder, record = folder_of(monitor), Single(monitor.folder, tables.PAGES)
    before, there = dict(record.read().to_numpy()), storage.names_in(folder)
    style = version("plantwatch"), html.style(), monitor.settings.simulated, monitor.zone
    wanted = {draft.name: draft for draft in drafts}
    keys = {name: fingerprint(draft.key, style) for name, draft in wanted.items()}
    due = [name for name in keys if before.get(name) != keys[name] or name not in there]
    storage.remove_partial_files(folder)
    if not due and before == keys:
        return 0

    # Should this be cut short, their content is not known.
    record.write(tables.PAGES.of((before | dict.fromkeys(due, "")).items()))
    for name in due:
        content = rendered(monitor, wanted[name].build())
        try:
            html.write(content, folder / name)
        except PermissionError:
            if name not in there or not os.access(folder, os.W_OK):
                raise
            keys[name] = ""  # on Windows, Excel holds it open; the next run tries again
    storage.remove(folder, before.keys() - keys)
    record.write(tables.PAGES.of(keys.items()))
    return sum(bool(keys[name]) for name in due)
