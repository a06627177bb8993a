"""Findings as a page lists them."""

import pandas as pd

from pipelines.findings.conditions import CATEGORIES
from pipelines.reports.pages import Badge, Link

TONES = {"danger": "bad", "alert": "warn", "info": "plain"}


def listed(findings: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in findings.itertuples():
        state = row.severity if row.state == "open" else f"{row.severity}, {row.state}"
        tone = "plain" if row.state == "closed" else TONES[row.severity]
        ending = f"Closed by {row.closed_by}." if row.state == "closed" else row.action
        rows.append(
            {
                "": Badge(state, tone),
                "Finding": CATEGORIES[row.category],
                "What": Link(row.subject, row.page) if pd.notna(row.page) else row.subject,
                "Why": f"{row.sentence} {ending}",
                "Since": row.start,
                "Id": row.id,
            }
        )
    return pd.DataFrame(rows)
