"""What people have said of a machine's baseline: a repair, an acceptance or a dismissal."""

import pandas as pd

from pipelines.findings.book import Findings
from pipelines.findings.journal import Journal
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

COLUMNS = ["deed", "subject", "since", "at", "signals", "start", "cited"]


def renewals(monitor: Monitor, dismissals: bool = True) -> pd.DataFrame:
    """Each counts for the data after `since`, and was said `at`. In order of `since`.

    An acceptance may name `signals`. A dismissal has its finding's `start`, and the recording
    that was `cited`.
    """
    journal, accepted = Journal(monitor.folder), Baselines(monitor.folder).read()
    accepted = accepted.assign(deed="accept", since=accepted.until, at=accepted.accepted_at)
    parts = [journal.repairs().assign(deed="repaired"), accepted]
    if dismissals and len(said := journal.read().query("deed == 'dismiss'").dropna(subset="since")):
        findings = Findings(monitor).read().query("closed_by == 'dismiss'").set_index("id")
        said = said[said.finding.isin(findings.dropna(subset="recording").index)]
        cited = findings.loc[said.finding.tolist(), ["owner", "start", "recording"]]
        parts.append(
            said.assign(
                subject=cited.owner.array, start=cited.start.array, cited=cited.recording.array
            )
        )
    table = pd.concat(
        [part.reindex(columns=COLUMNS) for part in parts if len(part)]
        or [accepted.reindex(columns=COLUMNS)]
    )
    return table.sort_values(["since", "at"], kind="stable", ignore_index=True)
