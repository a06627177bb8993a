"""What people have said of a machine's baseline: a repair, an acceptance or a dismissal."""

import pandas as pd

from pipelines.findings.book import Findings
from pipelines.findings.journal import Journal
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

COLUMNS = ["deed", "subject", "since", "at", "signals", "start", "cited"]


def renewals(monitor: Monitor) -> pd.DataFrame:
    """Each counts for the data after `since`, and was said `at`. In order of `since`.

    An acceptance may name `signals`. The others have the `start` of the finding that they closed,
    and the recording that it `cited`. A dismissal lapses if its finding is confirmed after all.
    """
    accepted = Baselines(monitor.folder).read()
    parts = [accepted.assign(deed="accept", since=accepted.until, at=accepted.accepted_at)]
    said = Journal(monitor.folder).read().dropna(subset="since")
    if len(said := said[said.deed.isin(["repaired", "dismiss"])]):
        findings = Findings(monitor).read().set_index("id").reindex(said.finding)
        findings = findings.set_axis(said.index)
        said = said.assign(
            subject=findings.owner.fillna(said.subject),
            start=findings.start,
            cited=findings.recording,
        )
        stands = (said.deed == "repaired") | (
            (findings.closed_by == "dismiss") & said.cited.notna()
        )
        parts.append(said[stands].sort_values("start").drop_duplicates(["deed", "subject", "at"]))
    table = pd.concat([part for part in parts if len(part)] or parts[:1]).reindex(columns=COLUMNS)
    return table.sort_values(["since", "at"], kind="stable", ignore_index=True)
