"""Posts a notice to a monitor's webhook, once, when a finding opens, worsens or closes."""

import json
import os

import pandas as pd

from pipelines.findings.book import Findings
from pipelines.findings.conditions import UNRATED, Finding
from pipelines.runtime import locks
from pipelines.site.monitor import Monitor

CHECK = "webhook_delivered"
CHECKS = {CHECK: "The webhook took every notice. The next run tries again."}
TIMEOUT_S = 10
POSTED = [
    "id",
    "category",
    "subject",
    "severity",
    "state",
    "start",
    "end",
    "file",
    "sentence",
    "action",
]


def notify(monitor: Monitor) -> tuple[int, str | None]:
    """Returns how many were sent, and why the rest were not."""
    address, book = monitor.settings.webhook, Findings(monitor)
    if address and address.startswith("$") and not (address := os.environ.get(address[1:])):
        return 0, f"the variable {monitor.settings.webhook} is not set"
    with locks.held(monitor.root, f"webhook-{monitor.slug}"):
        findings = book.read()
        news = findings.severity.mask(findings.state == "closed", "closed")
        due = findings.assign(news=news)[findings.told != news]
        due = due[(due.told != UNRATED) | (due.news == "closed")]
        if not address:  # a webhook that is set later hears of what then stands, and no more
            _note(book, due[due.news == "closed"])
            return 0, None
        for count, (_, finding) in enumerate(due.iterrows()):
            if problem := _post(address, _body(monitor, finding)):
                return count, problem
            _note(book, due.iloc[[count]])
    return len(due), None


def _note(book: Findings, sent: pd.DataFrame) -> None:
    if told := dict(zip(sent.id, sent.news, strict=True)):
        with book.editing() as findings:
            for finding in findings:
                finding["told"] = told.get(finding["id"], finding["told"])


def _body(monitor: Monitor, finding: pd.Series) -> Finding:
    body: Finding = json.loads(finding[POSTED].to_json(date_format="iso"))
    if finding.state == "closed":
        event, prefix, body["category"] = "closed", "Closed. ", "ended"
    elif pd.isna(finding.told) or finding.told == "closed":
        event, prefix = "opened", ""
    else:
        event, prefix = "worsened", f"Worse, now {finding.severity}. "
    simulated = monitor.settings.simulated
    source = f"{monitor.name}{' (simulated data)' * simulated}, {finding.subject}"
    text = f"{source}: {prefix}{finding.sentence}"
    return body | {
        "event": event,
        "monitor": monitor.name,
        "simulated": simulated,
        # Chat services show this key, and read what is in angle brackets as links and mentions.
        "text": text.replace("<", "&lt;").replace(">", "&gt;"),
    }


def _post(address: str, body: Finding) -> str | None:
    """The address often holds a secret, so no message repeats it."""
    import requests  # slow to import, and seldom needed

    try:
        answer = requests.post(address, json=body, timeout=TIMEOUT_S, allow_redirects=False)
    except requests.RequestException as error:
        return f"it cannot be reached ({type(error).__name__})"
    return None if 200 <= answer.status_code < 300 else f"it answered {answer.status_code}"
