"""Shows a step's outcome in Dagster's UI. Users' text is never read as Markdown."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import dagster as dg
import pandas as pd

from pipelines.registry.version import rounded
from pipelines.roles import Outcome

MOST_ROWS = 200
MOST_LINES = 30
LINKS = ("mlflow_run", "mlflow_version", "report")
VERBATIM = " " * 4  # Markdown shows lines that begin so as they are


def table(name: str, frame: pd.DataFrame) -> dict[str, Any]:
    """Its first rows, which are the newest or the most urgent, and a note if there are more."""
    rows = json.loads(
        frame.head(MOST_ROWS).to_json(orient="records", date_format="iso", double_precision=4)
    )
    types = {"f": "float", "i": "int", "b": "bool"}
    columns = [dg.TableColumn(str(k), types.get(v.kind, "string")) for k, v in frame.dtypes.items()]
    shown = dg.MetadataValue.table([dg.TableRecord(row) for row in rows], dg.TableSchema(columns))
    note = {f"{name}_shown": f"{MOST_ROWS} of {len(frame):,} rows"}
    return {name: shown} | (note if len(frame) > MOST_ROWS else {})


def _entry(name: str, value: Any) -> Any:
    if name == "path":
        return dg.MetadataValue.path(str(value))
    if name in LINKS:
        return dg.MetadataValue.url(value)
    if isinstance(value, str) and "\n" in value:  # as text, it would be shown in one line
        return dg.MetadataValue.md("\n".join(VERBATIM + line for line in value.splitlines()))
    return rounded(value) if isinstance(value, float) else value


def values(entries: Mapping[str, dg.MetadataValue[Any]]) -> dict[str, Any]:
    """As a step gave them."""
    found = {name: entry.value for name, entry in entries.items()}
    for name, text in found.items():
        if isinstance(entries[name], dg.MarkdownMetadataValue):
            found[name] = "\n".join(line.removeprefix(VERBATIM) for line in text.split("\n"))
    return found


def of_outcome(outcome: Outcome, simulated: bool) -> dict[str, Any]:
    lines = outcome.lines[:MOST_LINES]
    if len(outcome.lines) > MOST_LINES:
        where = f", in {outcome.facts['path']}" if "path" in outcome.facts else ""
        lines.append(f"and {len(outcome.lines) - MOST_LINES} more{where}")
    entries: dict[str, Any] = {"summary": "\n".join(lines)} if lines else {}
    if simulated:
        entries["data"] = "simulated"
    entries = {name: _entry(name, value) for name, value in (entries | outcome.facts).items()}
    for name, frame in outcome.tables.items():
        entries |= table(name, frame) if len(frame) else {}
    for name, png in outcome.plots.items():
        image = f"![{name}](data:image/png;base64,{base64.b64encode(png).decode()})"
        entries[f"{name}_plot"] = dg.MetadataValue.md(image)
    return entries


def of_check(name: str, outcome: Outcome) -> dg.AssetCheckResult:
    """A failure is a warning: what failed was set aside, and the rest goes on."""
    failed = outcome.failures.get(name)
    return dg.AssetCheckResult(
        check_name=name,
        passed=failed is None,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"count": 0}
        if failed is None
        else {"count": len(failed), **table("set_aside", failed)},
    )
