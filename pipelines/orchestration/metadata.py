"""Shows a step's outcome in Dagster's UI. Users' text goes in tables, never into Markdown."""

import base64
import json
from typing import Any

import dagster as dg
import pandas as pd

from pipelines.roles import Outcome

MOST_ROWS = 200
MOST_LINES = 30


def table(frame: pd.DataFrame) -> dg.MetadataValue[Any]:
    rows = json.loads(
        frame.head(MOST_ROWS).to_json(orient="records", date_format="iso", double_precision=4)
    )
    types = {"f": "float", "i": "int", "b": "bool"}
    columns = [dg.TableColumn(str(k), types.get(v.kind, "string")) for k, v in frame.dtypes.items()]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], dg.TableSchema(columns))


def of_outcome(outcome: Outcome, simulated: bool) -> dict[str, Any]:
    lines = outcome.lines[:MOST_LINES]
    if len(outcome.lines) > MOST_LINES:
        lines.append(f"and {len(outcome.lines) - MOST_LINES} more, in {outcome.facts.get('path')}")
    entries: dict[str, Any] = {"summary": "\n".join(lines)} if lines else {}
    if simulated:
        entries["data"] = "simulated"
    entries |= {k: float(v) if isinstance(v, float) else v for k, v in outcome.facts.items()}
    if "path" in entries:
        entries["path"] = dg.MetadataValue.path(str(entries["path"]))
    entries |= {name: table(frame) for name, frame in outcome.tables.items() if len(frame)}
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
        else {"count": len(failed), "set_aside": table(failed)},
    )
