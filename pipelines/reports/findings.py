"""Findings as a page lists them."""

import pandas as pd

from data_contracts import tables
from pipelines.findings.conditions import CATEGORIES
from pipelines.reports.pages import Badge, Link, Noted

TONES = {"danger": "bad", "alert": "warn", "info": "plain"}
ENDINGS = {
    "evidence": "It has ended.",
    "dismiss": "It was dismissed.",
    "repaired": "It was repaired.",
    "accept": "It was accepted as the new baseline.",
}


def listed(findings: pd.DataFrame) -> pd.DataFrame:
    """Where they have a column `monitor`, each names that."""
    rows = []
    for row in tables.records(findings):
        closed, state, page = row["state"] == "closed", row["state"], row["page"]
        badge = Badge(CATEGORIES[row["category"]], "plain" if closed else TONES[row["severity"]])
        subject = Link(row["subject"], page) if page else row["subject"]
        ending = ENDINGS[row["closed_by"]] if closed else row["action"]
        rows.append(
            {
                "": Noted(badge, [row["severity"] + f", {state}" * (state != "open")]),
                "What": Noted(subject, [row["monitor"]] if "monitor" in row else []),
                "Why": Noted(row["sentence"], [ending]),
                "Since": Noted(f"{row['start']:%Y-%m-%d}", [f"id\N{NO-BREAK SPACE}{row['id']}"]),
            }
        )
    return pd.DataFrame(rows)
