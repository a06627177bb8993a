"""Takes up what people have done to a monitor's aliases in MLflow, before they are relied on."""

from pipelines.findings.book import Findings
from pipelines.registry import succession
from pipelines.registry.store import Store
from pipelines.site.monitor import Monitor


def follow_aliases(store: Store, monitor: Monitor) -> list[str]:
    """Returns a line if the champion has changed, which the journal then has too."""
    if succession.is_settled(store, monitor.name):  # then judging need not wait for the gate
        return []
    with monitor.lock("alias"):
        if not (change := succession.follow(store, monitor.name)):
            return []
        entry = {"subject": f"version {change[0]}", "note": change[1]}
        Findings(monitor).record("promote", "MLflow", lambda _: False, **entry)
    return [change[1]]
