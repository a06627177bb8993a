"""Notices a feed that has gone quiet."""

import pandas as pd

from pipelines.reports.findings import Finding
from pipelines.site.monitor import Monitor, Reporter

CHECK = "feed_alive"
CHECKS = {CHECK: "Each machine, or the historian, has sent data within `quiet_after`."}
MISSED = 3  # deliveries
LEAST_PATIENCE = pd.Timedelta(days=1)
WITHOUT_HABIT = pd.Timedelta(days=35)


def quiet(monitor: Monitor, reporter: Reporter) -> list[Finding]:
    setting, now, found = monitor.settings.quiet_after, pd.Timestamp.now("UTC"), []
    for name, times in ({} if setting == "never" else reporter.feeds()).items():
        last = times.max()
        if now - last <= pd.Timedelta(setting or LEAST_PATIENCE) or pd.isna(last):
            continue
        if setting or now - last > _patience(times):
            sentence = (
                f"No new data since {last:%Y-%m-%d %H:%M} UTC, so its state now is not known."
            )
            found.append(Finding("quiet_feed", name, sentence, f"quiet {name}", 0, last, last))
    return found


def _patience(times: pd.Series) -> pd.Timedelta:
    """From the feed's own habit. What came within one hour is one delivery."""
    gaps = times.dt.floor("h").drop_duplicates().sort_values().diff().dropna()
    return MISSED * gaps.quantile(0.75) if len(gaps) > 1 else WITHOUT_HABIT
