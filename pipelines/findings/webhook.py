"""Posts each new finding to a monitor's webhook, once."""

import json
import os

import pandas as pd

from data_contracts import fingerprints, parquet
from pipelines.runtime import locks
from pipelines.site.monitor import Monitor

CHECK = "webhook_delivered"
CHECKS = {CHECK: "The webhook, if one is set, took every new finding. The next run tries again."}
TIMEOUT_S = 10
KEPT = ["identity", "category", "start", "end"]
POSTED = ["category", "subject", "start", "end", "file"]


def notify(monitor: Monitor, findings: pd.DataFrame) -> tuple[int, str | None]:
    """Returns how many were sent, and why the rest were not. `findings` are all that stand."""
    if not (address := monitor.settings.webhook):
        return 0, None
    if address.startswith("$") and not (address := os.environ.get(address[1:])):
        return 0, f"the variable {monitor.settings.webhook} is not set"
    path = monitor.folder / "notified.parquet"
    with locks.held(monitor.root, f"webhook-{monitor.slug}"):
        known = parquet.read_table(path) if path.exists() else findings[KEPT][:0]
        new = _new(findings, known)
        # What has no times is forgotten once it is gone, so that its return is news.
        spans = pd.concat([known.dropna(subset="start"), findings.loc[~new, KEPT]])
        known = spans.sort_values("end").drop_duplicates(["identity", "start"], keep="last")
        parquet.write_table(known, path)
        for count, index in enumerate(findings.index[new]):
            if problem := _post(address, monitor, findings.loc[index]):
                return count, problem
            known = pd.concat([known, findings.loc[[index], KEPT]])
            parquet.write_table(known, path)
    return int(new.sum()), None


def _new(findings: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """An alarm's onset moves as more is seen of it, so any overlap makes it the same."""
    pairs = findings.reset_index().merge(known, on="identity", suffixes=("", "_known"))
    apart = (pairs.start > pairs.end_known) | (pairs.end < pairs.start_known)
    return pd.Series(~findings.index.isin(pairs["index"][~apart]), findings.index)


def _post(address: str, monitor: Monitor, finding: pd.Series) -> str | None:
    """The address often holds a secret, so no message repeats it."""
    import requests

    simulated = monitor.settings.simulated
    text = f"{monitor.name}{' (simulated data)' * simulated}, {finding.subject}: {finding.sentence}"
    body = json.loads(finding[POSTED].to_json(date_format="iso")) | {
        "id": fingerprints.fingerprint(monitor.name, finding.identity, finding.start),
        "monitor": monitor.name,
        "simulated": simulated,
        "sentence": finding.sentence,
        # Chat services show this key, and read what is in angle brackets as links and mentions.
        "text": text.replace("<", "&lt;").replace(">", "&gt;"),
    }
    try:
        answer = requests.post(address, json=body, timeout=TIMEOUT_S, allow_redirects=False)
    except requests.RequestException as error:
        return f"it cannot be reached ({type(error).__name__})"
    return None if 200 <= answer.status_code < 300 else f"it answered {answer.status_code}"
