"""What a step reports, in one form for all kinds of monitor. Only `life` makes findings of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from data_contracts.errors import listing
from data_contracts.tables import SEVERITIES

# In the order of their rank within a severity, with the words for each.
CATEGORIES = {
    "machine_fault": "machine fault",
    "unknown_condition": "novelty",
    "equipment_warning": "equipment warning",
    "sensor_or_equipment": "sensor or equipment",
    "sensor_fault": "sensor fault",
    "process_change": "process change",
    "failed": "not up to date",
    "source_absent": "source absent",
    "quiet_feed": "feed quiet",
    "set_aside": "not judged",
    "model": "model",
}
INFO, ALERT, DANGER = SEVERITIES
SOURCE_CHECK = "source_present"
SOURCE_CHECKS = {SOURCE_CHECK: "The manifest, the latest files and any server can be reached."}

Finding = dict[str, Any]
"""A row of `tables.FINDINGS`."""


@dataclass(frozen=True)
class Condition:
    """`identity` says what it is about, such as one tag. The fields are those of a finding.

    One with times may have ended. One without lasts for as long as it is reported.
    """

    category: str
    identity: str
    subject: str
    sentence: str
    action: str
    severity: str = ALERT
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None
    ongoing: bool = True
    weight: float = 0.0
    page: str | None = "index.html"
    owner: str | None = None
    fault: str | None = None
    file: str | None = None
    recording: str | None = None


def set_aside(file: str, reason: str) -> Condition:
    action = "Correct the file or its settings, or remove it."
    return Condition(
        "set_aside", f"aside {file}", file, f"It was set aside: {reason}.", action, file=file
    )


def absent(monitor: str, causes: Mapping[str, str], is_server: bool = False) -> Condition:
    """One for all that cannot be reached, by name with its cause."""
    named = listing((f"{name} ({cause})" for name, cause in causes.items()), 5)
    return Condition(
        "source_absent",
        "absent",
        monitor,
        f"Its source cannot be reached: {named}. What was ingested is kept.",
        f"Check the server and the link to it: plantwatch inspect {monitor}"
        if is_server
        else "Check the share, the logger and the manifest.",
    )


def ranked(findings: pd.DataFrame) -> pd.DataFrame:
    """The most urgent first, and the closed last, with the latest of those first."""
    closed = (findings.state == "closed").to_numpy()
    keys = [
        closed,
        -findings.closed_at.array.asi8 * closed,
        -pd.Index(SEVERITIES).get_indexer(findings.severity),
        pd.Index(list(CATEGORIES)).get_indexer(findings.category),
        -findings.weight.to_numpy(float),
    ]
    return findings.iloc[np.lexsort(keys[::-1])].reset_index(drop=True)
