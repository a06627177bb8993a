"""Keeps a monitor's folder of the report in step with its drafts, writing only what has changed."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from data_contracts import fingerprints, parquet, storage
from pipelines.reports import html
from pipelines.reports.front import MONITORS, SCRIPT, front_path
from pipelines.reports.pages import Draft, Link, Page
from pipelines.site.monitor import Monitor


def publish(monitor: Monitor, drafts: Iterable[Draft]) -> int:
    """Returns how many files were written."""
    folder = front_path(monitor.root).parent / MONITORS / monitor.name
    record = monitor.folder / "pages.parquet"
    before = dict(parquet.read_table(record).to_numpy()) if record.exists() else {}
    style = version("plantwatch"), monitor.settings.simulated
    wanted = {
        draft.name: (fingerprints.fingerprint(draft.key, style), draft.build) for draft in drafts
    }
    keys = {name: key for name, (key, _) in wanted.items()}
    there = storage.names_in(folder)
    due = [name for name in keys if before.get(name) != keys[name] or name not in there]
    if not due and before == keys:
        return 0

    def note(known: dict[str, str]) -> None:
        parquet.write_table(
            pd.DataFrame(known.items(), columns=["name", "key"], dtype="str"), record
        )

    note(before | dict.fromkeys(due, ""))  # should this be cut short, their content is not known
    trail = [Link("What needs attention", "../../index.html"), Link(monitor.name, "index.html")]
    for name in due:
        content = wanted[name][1]()
        if isinstance(content, Page):
            page = replace(content, simulated=monitor.settings.simulated)
            html.write_linked(page, folder / name, f"../../{SCRIPT}", trail)
        else:
            data = {"data": "simulated"} if monitor.settings.simulated else {}
            html.write_csv(content.assign(**data), folder / name)
    storage.remove(folder, before.keys() - keys)
    storage.remove_partial_files(folder)
    note(keys)
    return len(due)
